"""What `status` tells an agent of its place, of who started it, and of its parked work."""

from tests.support.crew import task_id
from tests.support.puppets import until


async def test_it_names_the_worktree_and_no_team_where_there_is_none(crew):
    worktree = crew.world.worktree("other")
    cat = await crew.join("cat", cwd=worktree / "src")

    shown = await cat.ok("status")

    assert f"\nWorktree: {worktree}\nStarted by: the operator\n" in shown
    assert "Team" not in shown
    assert "Worktree" not in await cat.ok("status", summary="Short, when it only changes it")


async def test_a_worker_is_told_who_started_it(crew, theatre, ann):
    crew.world.write_settings('policy.spawn = "on"')
    child = await theatre.next(task_id(await ann.ok("spawn", text="Do it.")))
    hired = await theatre.next((await crew.operator("job.start", text="Do that.")).id)

    assert "Started by: ann (a peer)\n" in await child.ok("status")
    assert "is parked: it stays with its job" in await child.ok("status")
    assert "Started by: the operator, as a worker\n" in await hired.ok("status")
    crew.hub.ledger.change(crew.hub.ledger.playing(hired.link.session.agent_id), group="r-1")
    assert "Started by: the run r-1\n" in await hired.ok("status")


async def test_it_says_what_the_watcher_will_do_with_its_parked_work(crew, theatre, ann):
    bob = await crew.join("bob")
    task = task_id(await ann.ok("handoff", to="queue", title="Discounts", resume_at="in 1h"))
    given = task_id(await ann.ok("handoff", to="bob", title="Totals"))

    shown = await ann.ok("status")
    assert "If your work is parked: the watcher is off, so it waits for an agent" in shown
    assert f"Parked {task}: It waits for an agent to claim it, or for the watcher." in shown
    assert f"Parked {given}: It is queued, for bob. The watcher leaves it alone." in shown
    assert "Parked t-" not in await bob.ok("status")

    crew.world.write_settings('watch.auto_resume = true\nwatch.fallback = ["claude"]\n')
    shown = await ann.ok("status")
    assert "a worker go on with it once its host is free, or sooner on claude" in shown
    assert f"Parked {task}: It goes on with claude at " in shown

    await until(crew, lambda: crew.hub.jobs.job(task))
    await crew.clock.advance(3601)
    shown = await (await theatre.next(task)).ok("status")
    assert "Started by: the watcher\n" in shown
    assert f"Parked {task}" not in await ann.ok("status")
