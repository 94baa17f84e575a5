"""Devices that replay one log reach one state, whatever is in it and wherever they start."""

import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crewline.core.errors import Refusal
from crewline.core.leases import Scope
from crewline.core.shared import rooms, tasks
from crewline.core.shared.leases import Held, LeaseOrder, SharedLeases
from crewline.core.shared.notes import NoteOrder, Page, SharedNotes
from crewline.core.shared.orders import device_of
from crewline.core.shared.rooms import Kept, RoomOrder, SharedRooms
from crewline.core.shared.tasks import Card, SharedBoard, TaskOrder
from crewline.core.tasks import TaskMove, TaskState

HERE, THERE, THIRD = DEVICES = [each * 64 for each in "abc"]
ANN, BOB = AGENTS = ["a-" + each * 12 for each in "12"]
PEOPLE = [f"{who}:{device}" for who in (*AGENTS, "human") for device in DEVICES]
T1, T2, *_ = TASKS = [f"t-{each:012}" for each in range(1, 6)]
LEASES = [f"l-{each:012}" for each in range(12)]
RESOURCES = [("file", "src/a.py"), ("folder", "src"), ("glob", "**/*.py"), ("name", "db:main")]


def share(task_id, device, **terms):
    task = {"id": task_id, "title": "Work", "requester_id": f"{ANN}:{device}", **terms}
    return {"op": "share", "task": task, "history": [{"at": 0, "actor": "ann", "move": "created"}]}


def act(task_id, move, **fields):
    return {"op": "act", "task_id": task_id, "move": move, **fields}


def parcel(device):
    return {"brief_id": "b-" + "0" * 12, "device": device, "brief": "blob"}


def task_command(random, device):
    pick = random.choice
    task, some = pick(TASKS), random.sample(TASKS, random.randrange(2))
    assignee = pick(["", "", "role:qa", pick(PEOPLE)])
    return pick(
        [
            share(task, pick([device, HERE]), after=some, assignee=assignee),
            act(task, TaskMove.CLAIM),
            act(task, TaskMove.CLAIM),
            act(task, pick(list(TaskMove)), text="said", holder=pick([None, None, pick(PEOPLE)])),
            act(
                task,
                pick([TaskMove.COMPLETE, TaskMove.RELEASE, TaskMove.LAPSE, TaskMove.SEND_BACK]),
            ),
            {"op": "edit", "task_id": task, "assignee": assignee, pick(["after", "blocks"]): some},
            {"op": "park", "task_id": task, "parcel_follows": pick([True, False])},
            {"op": "attach", "task_id": task, "parcel": parcel(device)},
            {"op": "transfer", "agent_id": ANN, "heir_id": BOB},
            {"op": "tidy"},
        ]
    )


def lease_command(random, device):
    def wanted(scope):
        some = random.sample(RESOURCES, random.randint(1, 2))
        return [
            {"id": random.choice(LEASES), "shape": shape, "text": text, "scope": scope, "ttl": 60}
            for shape, text in some
        ]

    return random.choice(
        [
            {"op": "acquire", "wanted": wanted("team"), "force": random.random() < 0.2},
            {"op": "acquire", "wanted": wanted("team")},
            {"op": "announce", "wanted": wanted(random.choice(["worktree", "team"]))},
            {"op": random.choice(["renew", "release"]), "lease_ids": random.sample(LEASES, 3)},
            {"op": "transfer", "heir_id": random.choice(AGENTS)},
        ]
    )


def room_command(random, device):
    op = random.choice(["open", "open", "leave", "close", "post", "post"])
    post = {"id": f"m-{random.randrange(50):012}", "text": "said"}
    return {"op": op, "room": random.choice("xy"), "members": random.sample(PEOPLE, 2), **post}


def note_command(random, device):
    note = {
        "topic": random.choice(["API", "api", "b"]),
        "text": str(random.random()),
        "author": "a",
    }
    return {"op": random.choice(["write", "delete"]), "only_if_new": random.random() < 0.3, **note}


KINDS = {
    "task": (SharedBoard, Card, TaskOrder, task_command),
    "lease": (SharedLeases, Held, LeaseOrder, lease_command),
    "room": (SharedRooms, Kept, RoomOrder, room_command),
    "note": (SharedNotes, Page, NoteOrder, note_command),
}


def order(command, by=ANN):
    return {"id": "o-" + "0" * 12, "by": by, "role": "qa", "command": command}


def log_of(kind, seed):
    random, at = Random(seed), 0
    for _ in range(150):
        at += random.choice([0, 1, 1, 20, 20, 40 * 86400 * (random.random() < 0.1)])
        device, by = random.choice(DEVICES), random.choice([*AGENTS, *AGENTS, "human", "crewline"])
        yield order(KINDS[kind][3](random, device), by), device, at


def outcome(kind, state, body, device, at):
    before = dict(state.rows)
    try:
        state.play(KINDS[kind][2].read(json.loads(json.dumps(body))), device, at)
    except Refusal as refusal:
        assert state.rows == before
        return refusal.code
    return None


def stored(state):
    return [(key, row.model_dump_json()) for key, row in state.rows.items()]


def from_snapshot(kind, state):
    rules, row, *_ = KINDS[kind]
    copy = rules((key, row.model_validate_json(value)) for key, value in stored(state))
    copy.check()
    return copy


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25)
@given(st.integers())
def test_a_device_that_keeps_starting_from_snapshots_agrees_with_one_that_never_does(kind, seed):
    steady, restless, accepted = KINDS[kind][0](), KINDS[kind][0](), 0
    for number, entry in enumerate(log_of(kind, seed)):
        if number % 3 == 0:
            restless = from_snapshot(kind, restless)
        result = outcome(kind, steady, *entry)
        assert outcome(kind, restless, *entry) == result
        accepted += result is None
    assert stored(steady) == stored(restless)
    assert accepted > 20


@settings(max_examples=25)
@given(st.integers())
def test_a_task_is_only_ever_taken_by_the_device_that_asks_and_never_from_a_holder(seed):
    board = SharedBoard()
    for body, device, at in log_of("task", seed):
        before = {key: task.holder_id for key, task in board.table.tasks.items()}
        outcome("task", board, body, device, at)
        for key, task in board.table.tasks.items():
            if task.holder_id not in ("", before.get(key)):
                assert device_of(task.holder_id) == device
                assert not before.get(key) or body["command"]["op"] == "transfer"


@settings(max_examples=25)
@given(st.integers())
def test_team_leases_of_two_holders_never_overlap(seed):
    state = SharedLeases()
    for entry in log_of("lease", seed):
        outcome("lease", state, *entry)
        held = [each for each in state.leases.values() if each.scope is Scope.TEAM]
        for one in held:
            rivals = (each for each in held if each.holder_id != one.holder_id)
            assert not any(one.resource.overlaps(each.resource) for each in rivals)


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40)
@given(st.integers(), JUNK)
def test_a_damaged_order_is_refused_or_leaves_a_state_that_can_be_stored(kind, seed, junk):
    state, random = KINDS[kind][0](), Random(seed)
    for body, device, at in list(log_of(kind, seed))[:40]:
        command = body["command"]
        target = random.choice([{"none": 0}, body, command, command.get("task", command)])
        target = random.choice([target, *command.get("wanted", [])])
        target[random.choice(list(target))] = junk
        outcome(kind, state, body, device, at)
    assert stored(from_snapshot(kind, state)) == stored(state)


def board_after(*entries):
    board = SharedBoard()
    for body, device in entries:
        assert outcome("task", board, body, device, 1) is None
    return board


def test_a_device_cannot_speak_for_the_people_of_another():
    board = board_after((order(share(T1, HERE)), HERE), (order(act(T1, TaskMove.CLAIM)), HERE))
    for body in (
        order(act(T1, TaskMove.COMPLETE)),  # the same agent's id, from another device
        order(act(T1, TaskMove.LAPSE), "crewline"),
        order(share(T2, HERE)),
        order(share(T2, THERE, state="active", holder_id=f"{ANN}:{HERE}")),
        order({**share(T2, THERE), "parcel": parcel(HERE)}),
    ):
        assert outcome("task", board, body, THERE, 2) == "not_yours"


def test_a_reclaim_that_was_delayed_spares_a_new_holder():
    board = board_after((order(share(T1, HERE)), HERE), (order(act(T1, TaskMove.CLAIM)), THIRD))
    stale = order(act(T1, TaskMove.RELEASE, holder=f"{ANN}:{THERE}"), "human")
    assert outcome("task", board, stale, HERE, 2) == "conflict"


def test_parked_work_waits_a_minute_for_its_brief():
    board = board_after(
        (order(share(T1, HERE)), HERE),
        (order(act(T1, TaskMove.CLAIM)), HERE),
        (order({"op": "park", "task_id": T1, "parcel_follows": True}), HERE),
    )
    claim = order(act(T1, TaskMove.CLAIM))
    assert outcome("task", board, claim, THERE, 60) == "conflict"
    assert outcome("task", from_snapshot("task", board), claim, THERE, 61) is None
    attach = order({"op": "attach", "task_id": T1, "parcel": parcel(HERE)})
    assert [outcome("task", board, attach, HERE, 2), outcome("task", board, claim, THERE, 3)] == [
        None,
        None,
    ]


def test_ended_tasks_go_after_30_days_unless_something_comes_after_them():
    board = board_after(
        (order(share(T1, HERE, state="done")), HERE),
        (order(share(T2, HERE, state="done")), HERE),
        (order(share(TASKS[2], HERE, after=[T2], state="blocked")), HERE),
    )
    assert board.table.tasks[TASKS[2]].state is TaskState.QUEUED
    for at, left in ((tasks.KEEP_ENDED_SECONDS, 3), (tasks.KEEP_ENDED_SECONDS + 2, 2)):
        outcome("task", board, order({"op": "tidy"}), THERE, at)
        assert len(board.rows) == left
    assert T1 not in board.rows


@pytest.mark.parametrize(
    ("shape", "text"),
    [
        ("file", "../x"),
        ("folder", "/etc"),
        ("name", "port:80"),
        ("name", "a b"),
        ("glob", "*" * 300),
    ],
)
def test_a_lease_from_another_device_lies_within_the_project(shape, text):
    wanted = [{"id": LEASES[0], "shape": shape, "text": text, "scope": "team", "ttl": 1}]
    body = order({"op": "acquire", "wanted": wanted})
    assert outcome("lease", SharedLeases(), body, THERE, 0) in ("invalid", "too_large")


def test_only_the_latest_posts_are_kept_for_catching_up(monkeypatch):
    monkeypatch.setattr(rooms, "MAX_POSTS", 3)
    state = SharedRooms()
    outcome("room", state, order({"op": "open", "room": "x"}), HERE, 0)
    for number in range(5):
        post = {"op": "post", "room": "x", "id": f"m-{number:012}", "text": str(number)}
        assert outcome("room", state, order(post, "human"), HERE, 0) is None
    assert [each.post.text for each in state.posts()] == ["2", "3", "4"]
