"""A step that is refused leaves nothing behind in what a team's parts have cached."""

import pytest

from crewline.core.errors import Refusal
from tests.support.sharing import agreed


async def undone(crew, change):
    def step():
        change()
        raise Refusal("conflict", "On second thoughts, no.")

    with pytest.raises(Refusal, match="second thoughts"):
        await crew.hub.transactions.commit(step)


async def test_a_refused_step_restores_devices_and_teams(desk, laptop):
    await undone(desk, lambda: desk.hub.devices.update(laptop.id, name="renamed"))
    assert desk.hub.devices[laptop.id].name == "laptop"

    await undone(desk, lambda: desk.hub.teams.update(desk.team.id, name="renamed"))
    assert desk.team.name == "crew"


async def test_a_team_that_was_not_left_after_all_keeps_what_it_shares(desk, laptop, ann):
    await ann.create("Shared", shared=True)
    await ann.ok("lease", resources=["src"], scope="team")
    await agreed(desk, laptop)

    await undone(desk, lambda: desk.hub.replay.forget(desk.team))

    assert [each.resource.text for each in desk.hub.leasing.current()] == ["src"]
    assert len(desk.hub.task_replica.state(desk.team).rows) == 1
