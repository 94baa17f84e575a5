"""A board that loses its latest entries, and devices that order them again."""

from random import Random

import pytest

from crewline.core.errors import Refusal
from crewline.core.shared.mending import Mender, lost_steps
from crewline.core.shared.tasks import Act, SharedBoard, TaskOrder
from crewline.core.tasks import TaskMove

DEVICES = [each * 64 for each in "abc"]
AGENTS = {device: f"a-{device[:12]}" for device in DEVICES}


def play(board, device, by, command, at):
    """Whether the rules took it."""
    names = {f"{AGENTS[device]}:{device}": "agent", f"human:{device}": "human"}
    order = {"id": "o-" + "0" * 12, "by": by, "names": names, "command": command}
    try:
        board.play(TaskOrder.read(order), device, at)
    except Refusal:
        return False
    return True


def history(random):
    """Each task is shared by one device, and perhaps claimed, reported on and done by another."""
    entries = []
    for number in range(4):
        task, (asker, doer) = f"t-{number:012}", random.choices(DEVICES, k=2)
        terms = {"id": task, "title": "Work", "requester_id": f"{AGENTS[asker]}:{asker}"}
        created = [{"at": 0, "actor": "agent", "move": "created", "text": "Do it"}]
        steps = [(asker, {"op": "share", "task": terms, "history": created})]
        for move in (TaskMove.CLAIM, TaskMove.REPORT, TaskMove.COMPLETE)[: random.randrange(4)]:
            text = "" if move is TaskMove.CLAIM else f"{move} {number}"
            steps.append((doer, Act(task_id=task, move=move, text=text)))
        entries.append(steps)
    while entries := [each for each in entries if each]:
        yield random.choice(entries).pop(0)


def board_after(entries):
    board = SharedBoard()
    for at, (device, command) in enumerate(entries):
        assert play(board, device, AGENTS[device], command, at)
    return board


def orders(device, known, logged):
    mender = Mender(device, {"agent": AGENTS[device], "human": "human"}.__getitem__, str.upper)
    return list(mender.orders(known.rows, logged.rows, 100))


@pytest.mark.parametrize("seed", range(40))
def test_once_all_have_recovered_in_any_order_the_board_is_as_it_was(seed):
    random = Random(seed)
    entries = list(history(random))
    whole, logged = board_after(entries), board_after(entries[: random.randrange(len(entries))])

    for device in random.sample(DEVICES, 3):
        for _, by, command in orders(device, whole, logged):
            assert play(logged, device, by, command, 100), command
        for task_id, card in whole.rows.items():  # from the first on, nobody else can take it
            taken = card.task.holder_id or card.task.author_id
            now = logged.rows[task_id].task
            assert not taken or now.state != "queued" or now.assignee == taken

    for task_id, card in whole.rows.items():
        now = logged.rows[task_id]
        assert (now.task.state, now.task.holder_id) == (card.task.state, card.task.holder_id)
        assert lost_steps(card, now) == []
    assert [orders(device, whole, logged) for device in DEVICES] == [[]] * 3


@pytest.mark.parametrize("seed", range(10))
def test_a_device_that_is_only_behind_orders_nothing(seed):
    random = Random(seed)
    entries = list(history(random))
    behind = board_after(entries[: random.randrange(len(entries))])
    assert [orders(device, behind, board_after(entries)) for device in DEVICES] == [[]] * 3
