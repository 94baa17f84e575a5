"""What becomes of a night's tasks once it has ended, and when another night follows."""

import pytest

from tests.support.nights import Nightshop


@pytest.fixture
def shop(crew):
    return Nightshop(crew)


async def test_a_finished_night_takes_no_new_task_when_one_is_sent_back(shop, crew):
    task = await shop.add("One")
    await shop.work()
    await shop.land("One", c="C = 1\n")
    await shop.ends()
    await shop.add("Next week's")

    await crew.operator("task", action="send_back", id=task, text="Make it 2.")

    await shop.hand("One")
    assert list(await shop.states()) == ["One"]
