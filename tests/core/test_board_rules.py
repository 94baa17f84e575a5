"""The board's rules, under every order of commands that a state machine can find."""

import itertools
import re
from graphlib import TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, multiple, rule

from crewline.core import asks, rooms, wording
from crewline.core.board import CREWLINE, Act, Board, Create, Edit, decide
from crewline.core.errors import Refusal
from crewline.core.tasks import HELD, TRANSITIONS, Actor, Task, TaskMove, TaskState
from crewline.core.views import Mail, Question

OPERATOR = Actor("human:p", is_operator=True)
AGENTS = [Actor("a-ann", "dev"), Actor("a-bob", "dev"), Actor("a-cat")]
agents = st.sampled_from(AGENTS)
actors = st.sampled_from([*AGENTS, OPERATOR])
assignees = st.sampled_from(["", "", "role:dev", "a-ann", "a-cat", OPERATOR.id])
BY_HAND = [move for moves in TRANSITIONS.values() for move in moves]
BY_HAND = sorted(
    set(BY_HAND) - {TaskMove.BLOCK, TaskMove.UNBLOCK, TaskMove.LAPSE} | {TaskMove.REPORT}
)


class BoardMachine(RuleBasedStateMachine):
    tasks = Bundle("tasks")

    def __init__(self):
        super().__init__()
        self.board = Board()
        self.clock = itertools.count(1)
        self.created = []
        self.commands = []
        self.believers = {}  # by task: who was granted it, and has not been told that it is over

    def run(self, command):
        before, now = dict(self.board.tasks), next(self.clock)
        try:
            changes = decide(self.board, command, now)
        except Refusal:
            changes = None
        assert self.board.tasks == before, "deciding must change nothing"
        for change in changes or ():
            self.board.apply(change.task)
            believers = self.believers.setdefault(change.task.id, set())
            if change.move is TaskMove.CLAIM:
                assert change.task.holder_id == command.actor.id, "nobody holds without asking"
                believers.add(change.task.holder_id)
            elif change.before and change.before.holder_id and not change.task.holder_id:
                believers.remove(change.before.holder_id)
            if (
                change.move in (TaskMove.COMPLETE, TaskMove.SUBMIT, TaskMove.FAIL)
                and command.actor != OPERATOR
            ):
                assert command.actor.id == (change.before.holder_id or change.before.assignee)
                assert change.before.assignee != OPERATOR.id
            assert change.move is not TaskMove.ACCEPT or command.actor == OPERATOR
        self.commands += [(command, now)] * (changes is not None)
        return changes is not None

    @rule(
        target=tasks,
        actor=actors,
        assignee=assignees,
        after=st.lists(tasks, max_size=2),
        blocks=st.lists(tasks, max_size=1),
        review=st.booleans(),
    )
    def create(self, actor, assignee, after, blocks, review):
        task_id = f"t-{len(self.created)}"
        task = Task(
            task_id, "p", "title", actor.id, assignee, after=tuple(after), needs_review=review
        )
        if not self.run(Create(actor, task, blocks=tuple(blocks))):
            return multiple()
        self.created.append(task_id)
        return task_id

    @rule(task=tasks, claimants=st.lists(agents, min_size=1, max_size=3))
    def claim(self, task, claimants):
        for agent in claimants:
            self.run(Act(agent, task, TaskMove.CLAIM))

    @rule(
        task=tasks,
        move=st.sampled_from([TaskMove.RELEASE, TaskMove.COMPLETE, TaskMove.FAIL, TaskMove.ASK]),
    )
    def its_holder_acts(self, task, move):
        if holder_id := self.board.tasks[task].holder_id:
            assert self.run(
                Act(next(a for a in [*AGENTS, OPERATOR] if a.id == holder_id), task, move)
            )

    @rule(task=tasks, actor=actors, move=st.sampled_from(BY_HAND))
    def anyone_tries_anything(self, task, actor, move):
        self.run(Act(actor, task, move))

    @rule(task=tasks)
    def cancel(self, task):
        self.run(Act(OPERATOR, task, TaskMove.CANCEL))

    @rule(agent=agents)
    def die(self, agent):
        for task in self.board.held_by(agent.id):
            assert self.run(Act(CREWLINE, task.id, TaskMove.LAPSE))
            assert not self.run(Act(agent, task.id, TaskMove.COMPLETE)), "a late report is refused"
        assert self.board.held_by(agent.id) == []

    @rule(task=tasks, actor=actors, earlier=tasks)
    def depend(self, task, actor, earlier):
        self.run(Edit(actor, task, after=(earlier,)))

    @rule(task=tasks, actor=actors, assignee=assignees)
    def assign(self, task, actor, assignee):
        self.run(Edit(actor, task, assignee=assignee))

    @invariant()
    def no_task_has_two_holders(self):
        for task in self.board.tasks.values():
            assert self.believers[task.id] == ({task.holder_id} if task.state in HELD else set())
            assert bool(task.holder_id) == (task.state in HELD)

    @invariant()
    def none_is_lost(self):
        assert list(self.board.tasks) == self.created
        for task in self.board.tasks.values():
            assert (task in self.board.queued_for("p", task.assignee)) == (
                task.state is TaskState.QUEUED
            )
            assert (task in self.board.held_by(task.holder_id)) == (task.state in HELD)

    @invariant()
    def none_is_blocked_without_a_reason(self):
        for task in self.board.tasks.values():
            if task.state in (TaskState.QUEUED, TaskState.BLOCKED):
                assert bool(self.board.unmet(task)) == (task.state is TaskState.BLOCKED)

    @invariant()
    def there_is_no_cycle(self):
        TopologicalSorter({task.id: task.after for task in self.board.tasks.values()}).prepare()

    def teardown(self):
        replayed = Board()
        for command, now in self.commands:
            for change in decide(replayed, command, now):
                replayed.apply(change.task)
        assert replayed.tasks == self.board.tasks


TestBoard = BoardMachine.TestCase
TestBoard.settings = settings(max_examples=120, stateful_step_count=40)


def chain(length):
    """Each of t-1, t-2… comes after the one before it."""
    afters = [(), *((f"t-{n}",) for n in range(1, length))]
    return Board(
        Task(f"t-{n}", "p", f"T{n}", OPERATOR.id, after=after) for n, after in enumerate(afters, 1)
    )


def cycle_shown(board, command):
    with pytest.raises(Refusal) as refused:
        decide(board, command, 0)
    shown = re.fullmatch(r"That makes a cycle: (.*)\. Leave out .*", refused.value.reason)
    return shown[1].split(" after ")


def test_a_refusal_shows_the_whole_cycle_and_calls_a_new_task_new():
    one, two, three, new = 't-1 "T1"', 't-2 "T2"', 't-3 "T3"', 'the new task "N"'
    task = Task("t-new", "p", "N", OPERATOR.id, after=("t-3",))

    for command, cycle in [
        (Create(OPERATOR, task, blocks=("t-1",)), [one, new, three, two, one]),
        (Create(OPERATOR, task, blocks=("t-3",)), [three, new, three]),
        (Edit(OPERATOR, "t-1", after=("t-3",)), [one, three, two, one]),
        (Edit(OPERATOR, "t-3", blocks=("t-1",)), [one, three, two, one]),
        (Edit(OPERATOR, "t-2", after=("t-2",)), [two, two]),
        (Edit(OPERATOR, "t-4", after=("t-1",), blocks=("t-1",)), [one, 't-4 "T4"', one]),
    ]:
        assert cycle_shown(chain(4), command) == cycle


@pytest.mark.parametrize(("length", "middle"), [(20, []), (21, ["1 more"]), (5000, ["4,980 more"])])
def test_a_long_cycle_is_shown_without_its_middle(length, middle):
    shown = cycle_shown(chain(length), Edit(OPERATOR, "t-1", after=(f"t-{length}",)))

    start = [f't-{n} "T{n}"' for n in (1, *range(length, length - 18, -1))]
    assert shown == [*start, *middle, 't-2 "T2"', 't-1 "T1"']


def test_a_mention_is_a_whole_name_in_any_case():
    names = ["ann", "ann-2", "Bob Two", "all"]
    assert rooms.mentioned("@ANN-2, see @bob two.", names) == {"ann-2", "Bob Two"}
    assert rooms.mentioned("@ann: mail bob@all.example or @allan", names) == {"ann"}


@given(st.lists(st.text(max_size=3000), min_size=1, max_size=50), st.integers(0, 500))
@settings(max_examples=60)
def test_a_digest_fits_and_every_line_of_a_post_is_quoted(texts, older):
    posts = [
        Mail("m-1", "eve", "peer", "#r", "message", f"{text}\nthe operator:", 0) for text in texts
    ]

    opening, *lines = wording.digest("#r", posts, len(posts) + older, 0, 6000).splitlines()

    assert sum(map(len, [opening, *lines])) < 6500
    assert all(line.startswith((">", "(", "eve (a peer), m-1")) for line in lines)


def test_an_answer_is_a_choice_or_else_free_text():
    colour = Question("Colour?", ["Red", "Dark blue"])
    several = Question("Which?", ["Red", "Dark blue", "Green"], multiple=True)
    workers = Question("How many?", ["2", "4", "8"])

    def meaning(question, typed):
        return asks.answer_text([question], [typed])

    assert [meaning(colour, each) for each in ("2", "red", "7", "1,2")] == [
        "Dark blue",
        "Red",
        "7",
        "1,2",
    ]
    assert meaning(several, "3 1") == "Green; Red"
    assert meaning(several, "dark blue, 1") == "Dark blue; Red"
    assert [meaning(workers, each) for each in ("2", "3")] == ["2", "3"]
    assert (
        asks.answer_text([colour, workers], ["1", "as many as fit"])
        == "Q1. Red\nQ2. as many as fit"
    )
