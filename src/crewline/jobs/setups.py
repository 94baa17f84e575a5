"""A project's setup and teardown, in the worktrees of jobs, runs and checks alike.

Each command is a worker, so it is bounded and outlives the hub. Whoever needs a worktree `order`s
its setup, and asks `see_to` again whenever `settled` is published.
"""

import asyncio
import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import partial

from pydantic import TypeAdapter

from crewline.core.board import Change
from crewline.core.errors import Refusal
from crewline.core.tasks import ENDED
from crewline.core.text import duration, quoted, token
from crewline.core.workers import COMMAND, OUT_OF_TIME, Worker, WorkerSpec, WorkerState
from crewline.git import holdings, removing, worktrees
from crewline.git.checkouts import Checkout
from crewline.hub.base import Event, HubPart, KeyedTasks
from crewline.hub.mail import Mailboxes
from crewline.jobs.ports import Ports
from crewline.project.recipe import Recipe
from crewline.store.facts import FactStore
from crewline.workers.service import Workers

_KEY = "setups"
_SHOWN_CHARACTERS = 1500
_RETRY_SECONDS, _PATIENCE = 10, 3600


class Phase(StrEnum):
    UNREADY = auto()
    DUE = auto()
    """What the worktree holds beforehand has yet to be noted."""
    SETTING_UP = auto()
    READY = auto()
    TEARING_DOWN = auto()


_UNDER_WAY = (Phase.DUE, Phase.SETTING_UP, Phase.TEARING_DOWN)


@dataclass(frozen=True, slots=True)
class Setup:
    """Of one worktree. It is stored."""

    folder: str
    project_id: str
    owner: str
    """The id of the run or task, whose environment the commands get."""
    recipe: Recipe
    phase: Phase = Phase.UNREADY
    birth: int = 0
    """Tells the worktree that was set up from a later one in its place."""
    todo: tuple[str, ...] = ()
    worker_id: str = ""
    """That of the first of `todo`."""
    failure: str = ""
    is_stopped: bool = False


_CODEC = TypeAdapter(dict[str, Setup])


class Setups(HubPart):
    """Every worktree with a setup or a teardown."""

    _facts: FactStore
    _mailboxes: Mailboxes
    _workers: Workers
    _ports: Ports

    def __post_init__(self) -> None:
        self.settled = Event[[str]]()
        """With the owner of a setup that has ended, well or not."""
        self._due: set[str] = set()
        self._driving: KeyedTasks[None] = KeyedTasks(self._clock, _RETRY_SECONDS)

    def order(self, folder: str, project_id: str, owner: str, recipe: Recipe) -> None:
        """A worktree that is ready by the same recipe stays so."""
        known = self._all().get(folder)
        if known and known.recipe == recipe:
            self._put(replace(known, owner=owner))
        elif recipe.setup or recipe.teardown:
            self.stop(folder)
            setup = self._all().get(folder) or Setup(folder, project_id, owner, recipe)
            self._put(replace(setup, owner=owner, recipe=recipe, birth=0, failure=""))
        elif known:
            self.stop(folder)
            self._drop(folder)

    def see_to(self, folder: str) -> bool:
        """Whether it is ready. A failure is raised once, and the next call tries again."""
        setup = self._all().get(folder)
        if setup is None or (setup.phase is Phase.READY and setup.birth == _birth(folder)):
            return True
        if setup.phase not in _UNDER_WAY:
            if setup.failure:
                self._put(replace(setup, failure=""))
                raise Refusal("invalid", setup.failure)
            todo, birth = setup.recipe.setup, _birth(folder)
            self._put(replace(setup, phase=Phase.DUE, todo=todo, birth=birth, is_stopped=False))
            self._nudge(folder)
        return False

    def expire(self, folder: str) -> None:
        """Its files have been replaced, so the setup must run again."""
        self.stop(folder)
        if setup := self._all().get(folder):
            self._put(replace(setup, birth=0, failure=""))

    def stop(self, folder: str) -> None:
        setup = self._all().get(folder)
        if setup and setup.phase in (Phase.DUE, Phase.SETTING_UP):
            self._put(replace(setup, is_stopped=True))
            if self._workers.get(setup.worker_id):
                self._workers.stop(setup.worker_id, "Its worktree is no longer needed.")

    def folders_of(self, owner: str) -> list[str]:
        return [each.folder for each in self._all().values() if each.owner == owner]

    def under_way(self, owner: str) -> list[str]:
        busy = (each for each in self._all().values() if each.phase in _UNDER_WAY)
        return [each.folder for each in busy if each.owner == owner]

    async def tear_down(self, folder: str, *, force: bool) -> None:
        """Outside a step, before a worktree is removed. One that holds work is left as it is."""
        commit = self._transactions.commit
        if (setup := (await commit(self._all)).get(folder)) is None:
            return
        root = self._places.root(setup.project_id)
        await commit(partial(self.stop, folder))
        await self._driving.run(folder, partial(self._drive, folder))
        if force or not await asyncio.to_thread(removing.why_worktree_stays, root, folder):
            await commit(partial(self._begin_teardown, folder))
            await self._driving.run(folder, partial(self._drive, folder))

    def start(self) -> None:
        for setup in self._all().values():
            if setup.phase in _UNDER_WAY:
                self._nudge(setup.folder)

    def task_changed(self, change: Change) -> None:
        for folder in self.folders_of(change.task.id) if change.task.state in ENDED else ():
            self.stop(folder)

    def tidy(self, _: float) -> None:
        for setup in self._all().values():
            if setup.phase not in _UNDER_WAY and not os.path.isdir(setup.folder):
                self._drop(setup.folder)

    def _nudge(self, folder: str) -> None:
        self._due.add(folder)
        self._driving.start(folder, partial(self._drive, folder))

    async def _drive(self, folder: str) -> None:
        """The setup may be ordered again while its last look waits for the disk."""
        self._due.add(folder)
        while folder in self._due:
            self._due.discard(folder)
            await self._carry_through(folder)

    async def _carry_through(self, folder: str) -> None:
        commit = self._transactions.commit
        while (setup := (await commit(self._all)).get(folder)) and setup.phase in _UNDER_WAY:
            if setup.phase is Phase.DUE:
                trouble = await asyncio.to_thread(_in_git, holdings.before_setup, folder)
                await commit(partial(self._begin, folder, trouble))
            elif setup.todo:
                if worker_id := await commit(partial(self._advance, folder)):
                    await self._workers.ended(worker_id, _PATIENCE)
            elif setup.phase is Phase.SETTING_UP:
                trouble = await asyncio.to_thread(_in_git, holdings.after_setup, folder)
                await commit(partial(self._end, folder, trouble))
            else:
                await commit(partial(self._end, folder, ""))

    def _begin(self, folder: str, trouble: str) -> None:
        if setup := self._all().get(folder):
            phase = Phase.UNREADY if trouble else Phase.SETTING_UP
            self._put(replace(setup, phase=phase, failure=trouble))
            if trouble:
                self.settled(setup.owner)

    def _begin_teardown(self, folder: str) -> None:
        setup = self._all().get(folder)
        if setup and setup.phase not in _UNDER_WAY:
            todo = setup.recipe.teardown if os.path.isdir(folder) else ()
            fresh = Setup(folder, setup.project_id, setup.owner, setup.recipe)
            self._put(replace(fresh, phase=Phase.TEARING_DOWN, todo=todo))

    def _advance(self, folder: str) -> str:
        """Takes a result, or starts the next command. Returns the worker to wait for, if any."""
        if (setup := self._all().get(folder)) is None:
            return ""
        worker = self._workers.get(setup.worker_id)
        if worker and worker.state is not WorkerState.ENDED:
            return worker.id
        if setup.is_stopped:
            setup = replace(setup, todo=(), worker_id="")
        elif worker and worker.exit_code == 0:
            setup = replace(setup, todo=setup.todo[1:], worker_id="")
        elif worker and not worker.is_cut_off:
            setup = replace(setup, todo=(), worker_id="", failure=self._failure(setup, worker))
        else:
            try:
                setup = replace(setup, worker_id=self._launch(setup).id)
            except Refusal as refusal:
                setup = replace(setup, todo=(), failure=refusal.reason)
        self._put(setup)
        return setup.worker_id

    def _launch(self, setup: Setup) -> Worker:
        spec = WorkerSpec(
            setup.project_id,
            COMMAND,
            setup.folder,
            "",
            f"setup:{setup.owner}",
            setup.recipe.setup_minutes * 60,
            setup.todo[0],
            scope=setup.owner,
            port=self._ports.first_of(setup.folder),
        )
        return self._workers.launch(spec)

    def _failure(self, setup: Setup, worker: Worker) -> str:
        what = "setup" if setup.phase is Phase.SETTING_UP else "teardown"
        how = f"failed with exit code {worker.exit_code}."
        if worker.exit_code == OUT_OF_TIME:
            how = f"did not end within {duration(worker.order.max_seconds)} (setup_minutes)."
        elif worker.exit_code is None:
            how = f"could not be run. {worker.cause}"
        end = self._workers.end_of_output(worker, _SHOWN_CHARACTERS)
        said = f"Its output ends:\n{end}" if end else "It printed nothing."
        if setup.phase is Phase.SETTING_UP:
            said += "\nResuming tries it again. A change to project.yml holds for new work only."
        return f"In {token(setup.folder)}, the {what} {quoted(setup.todo[0], 200)} {how} {said}"

    def _end(self, folder: str, trouble: str) -> None:
        if (setup := self._all().get(folder)) is None:
            return
        failure = "" if setup.is_stopped else setup.failure or trouble
        if setup.phase is Phase.TEARING_DOWN:
            self._drop(folder)
            if setup.failure:
                self._mailboxes.tell_operator(setup.project_id, setup.failure, "warn")
        else:
            phase = Phase.UNREADY if failure or setup.is_stopped else Phase.READY
            self._put(replace(setup, phase=phase, failure=failure))
        self.settled(setup.owner)

    def _all(self) -> dict[str, Setup]:
        return _CODEC.validate_json(self._facts.get(_KEY) or "{}")

    def _put(self, setup: Setup) -> None:
        if (known := self._all()).get(setup.folder) != setup:
            self._facts.put(_KEY, _CODEC.dump_json(known | {setup.folder: setup}).decode())

    def _drop(self, folder: str) -> None:
        rest = {path: each for path, each in self._all().items() if path != folder}
        self._facts.put(_KEY, _CODEC.dump_json(rest).decode())


def _birth(folder: str) -> int:
    with contextlib.suppress(OSError):
        return os.lstat(os.path.join(folder, ".git")).st_mtime_ns
    return 0


def _in_git(work: Callable[[Checkout], None], folder: str) -> str:
    """Returns what went wrong, if anything."""
    try:
        if (worktree := worktrees.at(folder)) is None:
            return f"The worktree {token(folder)} has gone."
        work(worktree)
    except Refusal as refusal:
        return refusal.reason
    except OSError as error:
        return f"The worktree {token(folder)} can't be used: {error}."
    return ""
