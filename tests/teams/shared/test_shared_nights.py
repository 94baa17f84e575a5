"""A night that takes a task from a team's board."""

from tests.support.nights import Nightshop
from tests.support.sharing import agreed
from tests.support.team import until


async def test_a_teammates_send_back_starts_no_worker_and_the_boards_agree(desk, laptop, ann, bob):
    shop = Nightshop(desk)
    task = await shop.add("One", shared=True)
    await agreed(desk, laptop)
    await shop.work()
    await shop.land("One", c="C = 1\n")
    await shop.ends()
    await agreed(desk, laptop)

    await laptop.operator("task", action="send_back", id=task, text="Again.")

    await until(lambda: desk.hub.board.tasks[task].state == "backlog")
    await agreed(desk, laptop)
    assert [(await c.task(task)).state for c in (desk, laptop)] == ["backlog"] * 2
    assert (await shop.do("show")).state == "done"
