"""What a device orders again, once the team's log has lost entries that it had applied.

They are ordinary orders under the ordinary rules, so every release can follow them, and what the
log has granted since stands. A device repeats only its own people's moves. For another's lost work
it reserves the task, until that device repeats them itself.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from crewline.core.names import OPERATOR, SYSTEM
from crewline.core.shared.orders import device_of, person
from crewline.core.shared.tasks import (
    KEEP_ENDED_SECONDS,
    MAX_TEXT,
    Act,
    Card,
    Command,
    Edit,
    Park,
    Share,
    Step,
    abridged,
)
from crewline.core.tasks import ENDED, HELD, TaskMove, TaskState

_COMPARED = 1000
"""Characters of a step's text. Its end may have made way for the name of its device."""
_ORIGIN = "(First recorded on "
_NOT_REPEATED = (TaskMove.CREATE, TaskMove.PLACE, TaskMove.BLOCK, TaskMove.UNBLOCK)
_WORKED = (TaskState.DONE, TaskState.REVIEW)


class Again(NamedTuple):
    task_id: str
    by: str
    """An agent's id, `human` or `crewline`."""
    command: Command


class Mender(NamedTuple):
    device: str
    agent_named: Callable[[str], str]
    """The id of this device's agent of that name, or else `human`."""
    device_name: Callable[[str], str]

    def orders(
        self, known: Mapping[str, Card], logged: Mapping[str, Card], now: float
    ) -> Iterator[Again]:
        """`known` is the board as this device had it, and `logged` as the log has it now."""
        kept = {
            task_id: card
            for task_id, card in known.items()
            if task_id in logged
            or card.task.state not in ENDED
            or card.task.changed_at > now - KEEP_ENDED_SECONDS
        }
        earlier = {key: [e for e in card.task.after if e in kept] for key, card in kept.items()}
        for task_id in TopologicalSorter(earlier).static_order():
            if task_id in logged:
                moves = self._repeated(kept[task_id], logged[task_id])
            else:
                moves = [(SYSTEM, self._shared(kept[task_id], earlier[task_id]))]
            yield from (Again(task_id, *each) for each in moves)

    def _shared(self, card: Card, earlier: list[str]) -> Share:
        """The rules let a device share only what is its own, so its operator stands in."""
        task, changes = card.task, dict[str, object](after=tuple(earlier))
        if not self._is_own(task.requester_id):
            changes["requester_id"] = person(OPERATOR, self.device)
        if not self._is_own(task.author_id):
            changes["author_id"] = ""
        if task.state in HELD and not self._is_own(task.holder_id):
            changes |= {"state": TaskState.QUEUED, "holder_id": "", "assignee": task.holder_id}
        history = abridged(map(self._attributed, card.history))
        return Share(task=task.model_copy(update=changes), history=history)

    def _attributed(self, step: Step) -> Step:
        if step.device in (None, self.device):
            return step
        origin = f"\n{_ORIGIN}{self.device_name(step.device)}.)"
        text = step.text[: MAX_TEXT - len(origin)] + origin if step.text else origin.lstrip()
        return step.model_copy(update={"text": text})

    def _repeated(self, known: Card, logged: Card) -> list[tuple[str, Command]]:
        was, now = known.task, logged.task
        lost = lost_steps(known, logged)
        own = [e for e in lost if e.device == self.device and e.move not in _NOT_REPEATED]
        moves = [self._move(known, each) for each in own]
        worker = was.holder_id or was.author_id
        if now.state is not TaskState.QUEUED or not worker:
            return moves
        if not self._is_own(worker):
            is_taken = bool(was.holder_id) or was.state in _WORKED
            if is_taken and len(lost) > len(own) and now.assignee != worker:
                moves.append((OPERATOR, Edit(task_id=was.id, assignee=worker)))
            return moves
        by = worker.partition(":")[0]
        claim = by, Act(task_id=was.id, move=TaskMove.CLAIM)
        is_reserved = now.assignee == worker and bool(was.holder_id or own)
        if is_reserved and all(each.move is not TaskMove.CLAIM for each in own):
            return [claim, *moves]
        if known.parcel and not (own or logged.parcel or now.author_id):
            # Only the device that had a task last may give it its parked work again.
            return [claim, (by, Park(task_id=was.id, assignee=now.assignee, parcel_follows=True))]
        return moves

    def _move(self, card: Card, step: Step) -> tuple[str, Command]:
        task, by = card.task, self.agent_named(step.actor)
        match step.move:
            case TaskMove.EDIT:
                terms = task.model_dump(include={"title", "assignee", "criteria", "files", "after"})
                return by, Edit(task_id=task.id, **terms)
            case TaskMove.PARK:
                return by, Park(task_id=task.id, text=step.text, parcel_follows=bool(card.parcel))
            case TaskMove.LAPSE | TaskMove.ANSWER if by != OPERATOR:
                by = SYSTEM
        move = TaskMove.COMPLETE if step.move is TaskMove.SUBMIT else step.move
        return by, Act(task_id=task.id, move=move, text=step.text)

    def _is_own(self, who: str) -> bool:
        return device_of(who) == self.device


def lost_steps(known: Card, logged: Card) -> list[Step]:
    """Those that the log's card lacks, and has not merely left out for its length."""
    is_abridged = logged.steps > len(logged.history) > 1
    since = logged.history[1].at if is_abridged else 0
    return [each for each in _lacking(known.history, logged.history) if each.at >= since]


def _lacking(steps: Iterable[Step], among: Sequence[Step]) -> Iterator[Step]:
    rest = list(among)
    for step in steps:
        same = (each for each in rest if _is_same(step, each))
        if found := next(same, None):
            rest.remove(found)
        else:
            yield step


def _is_same(step: Step, other: Step) -> bool:
    """A step that was repeated has a new time, and one that was shared again a new device."""
    if (step.move, step.actor) != (other.move, other.actor):
        return False
    if step.device == other.device or step.device is None:
        return step.text == other.text
    return is_attributed(other.text, step.text) or is_attributed(step.text, other.text)


def is_attributed(text: str, original: str) -> bool:
    """Whether it is that text, as another device has put it back."""
    said, marker, _ = text.rpartition(_ORIGIN)
    return bool(marker) and said.rstrip("\n")[:_COMPARED] == original.rstrip("\n")[:_COMPARED]
