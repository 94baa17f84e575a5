"""The watcher's workers are jobs: they obey the same budgets and stops."""

import asyncio

import pytest

from crewline.core.briefs import CONTINUES
from crewline.core.errors import Refusal
from tests.support.crew import task_id
from tests.support.puppets import until

pytestmark = pytest.mark.slow

HOUR = 3600
WATCHING = 'watch.auto_resume = true\nwatch.fallback = ["claude"]\n'


async def parked(crew, author, settings=""):
    """A task that the watcher has taken up."""
    crew.world.write_settings(WATCHING + settings)
    task = task_id(await author.ok("handoff", to="queue", title="Discounts"))
    await until(crew, lambda: crew.hub.jobs.job(task))
    return task


async def at_work_on_two(crew, theatre, ann, settings=""):
    tasks = [await ann.create(title) for title in ("One", "Two")]
    for each in tasks:
        await ann.do("claim", each)
    await parked(crew, ann, settings)
    worker = await theatre.next(tasks[0])
    return tasks, worker


async def stays_without_workers(crew, theatre):
    count = len(theatre.workers)
    await crew.clock.advance(2 * HOUR)
    await crew.operator("watch.start")
    await crew.restart()
    await crew.clock.advance(2 * HOUR)
    assert [each.state for each in theatre.workers] == ["ended"] * count


async def commands_needed(crew):
    return [need.command for need in await crew.operator("needs")]


async def test_it_is_paused_at_the_limit_in_tokens_and_goes_on_when_resumed(crew, theatre, ann):
    task = await parked(crew, ann, "workers.max_tokens = 1000")
    worker = await theatre.next(task)

    await worker.spend(5_000_000)
    await crew.clock.advance(5)

    assert (await worker.ends()).startswith("It reached its limit of 1,000 tokens.")
    await crew.briefs(2)
    await stays_without_workers(crew, theatre)
    assert await commands_needed(crew) == [f"crewline worker resume {task}"]
    await crew.operator("job.resume", id=task)
    await (await theatre.next(task)).do("complete", task, "Done.")
    assert (await crew.task(task)).state == "done"


async def test_it_is_paused_when_it_goes_in_circles(crew, theatre, ann):
    worker = await theatre.next(await parked(crew, ann))

    for _ in range(3):
        await worker.use("Bash", fails=True, command="make")
    await crew.clock.advance(5)

    assert (await worker.ends()).startswith("It seems stuck")


@pytest.mark.parametrize("how", ["job.stop", "agent.stop"])
async def test_it_stays_stopped_and_so_does_what_was_parked_with_it(crew, theatre, ann, how):
    tasks, worker = await at_work_on_two(crew, theatre, ann)

    await crew.operator(how, **({"id": tasks[0]} if how == "job.stop" else {"agent": worker.name}))
    await crew.clock.advance(5)

    await worker.ends()
    await crew.briefs(2)
    await stays_without_workers(crew, theatre)
    assert [(await crew.task(each)).state for each in tasks] == ["queued"] * 2
    assert await commands_needed(crew) == [f"crewline worker resume {tasks[0]}"] * 2


async def test_it_goes_on_with_the_rest_when_its_first_task_is_done(crew, theatre, ann):
    tasks, worker = await at_work_on_two(crew, theatre, ann)

    await worker.do("complete", tasks[0], "Done.")
    await crew.clock.advance(600)
    assert (worker.worker.state, (await crew.task(tasks[1])).holder) == ("working", worker.name)

    await worker.do("complete", tasks[1], "Done.")
    await worker.end_turn()
    assert await worker.ends() == "Its work has ended."


@pytest.mark.parametrize("how", ["stop", "spend"])
async def test_stops_and_budgets_follow_it_to_its_second_task(crew, theatre, ann, how):
    (one, two), worker = await at_work_on_two(crew, theatre, ann, "workers.max_tokens = 1000")
    await worker.spend(600)
    await worker.do("complete", one, "Done.")
    (listed,) = await crew.operator("job.list")
    assert (listed.task_id, listed.state, listed.spent.tokens) == (two, "working", 600)

    await (crew.operator("job.stop", id=worker.name) if how == "stop" else worker.spend(600))
    await crew.clock.advance(5)

    await worker.ends()
    await crew.briefs(2)
    await stays_without_workers(crew, theatre)
    assert await commands_needed(crew) == [f"crewline worker resume {two}"]


async def test_it_may_give_one_task_back_and_go_on_with_the_other(crew, theatre, ann):
    (one, two), worker = await at_work_on_two(crew, theatre, ann)

    await worker.do("release", one)
    await crew.clock.advance(600)

    assert (worker.worker.state, (await crew.task(two)).holder) == ("working", worker.name)


async def test_it_is_not_listed_once_an_agent_has_the_work(crew, theatre, ann):
    task = await parked(crew, ann)
    await (await theatre.next(task)).crash()
    await crew.briefs(2)
    assert [each.task_id for each in await crew.operator("job.list")] == [task]

    await (await crew.join("bob")).do("claim", task)

    assert await crew.operator("job.list") == []


async def test_the_branch_of_an_earlier_job_is_not_taken_for_its_folder(crew, world, theatre, ann):
    task = (await crew.operator("job.start", text="Discounts", branch="side")).id
    spawned = await theatre.next(task)
    await crew.operator("task", action="update", id=task, assignee="ann")
    await spawned.ends()
    await ann.do("claim", task)
    await parked(crew, ann)
    (world.project / "private-notes.txt").write_text("Mine.")
    worker = await theatre.next(task)

    await worker.do("complete", task, "Done.")
    await worker.end_turn()
    await worker.ends()
    await crew.operator("job.remove", id=task)

    assert world.git("status", "--short").strip() == "?? private-notes.txt"
    assert len(world.git("worktree", "list").splitlines()) == 1


async def given_up(crew, theatre, ann):
    crew.world.write_settings('watch.command = "true"\nwatch.fallback = ["command"]')
    task = task_id(await ann.ok("handoff", to="queue", title="Discounts"))
    await crew.operator("watch.start")
    for count in (1, 2, 3):
        await until(crew, lambda n=count: len(crew.hub.jobs.job(task).failures) == n)
        await crew.clock.advance(HOUR)
    assert len(theatre.workers) == 3
    return task


async def test_its_attempts_outlast_the_records_of_its_workers(crew, theatre, ann):
    task = await given_up(crew, theatre, ann)

    await crew.hub.transactions.commit(lambda: crew.hub.workers.tidy(crew.clock.now()))
    await crew.restart()
    await crew.clock.advance(10 * HOUR)

    assert theatre.workers == []
    assert await crew.needs() == [("parked", task)]


async def as_release_0_1_left_it(crew):
    await crew.hub.transactions.commit(lambda: crew.database.write("DELETE FROM jobs"))
    await crew.restart()


async def test_the_attempts_of_a_release_that_kept_no_job_still_count(crew, theatre, ann):
    await given_up(crew, theatre, ann)

    await as_release_0_1_left_it(crew)
    await crew.clock.advance(10 * HOUR)

    (prospect,) = (await crew.operator("watch.status")).work
    assert (len(theatre.workers), len(prospect.failures)) == (3, 3)


async def test_a_live_worker_of_a_release_that_kept_no_job_is_adopted(crew, theatre, ann):
    task = await parked(crew, ann, "workers.max_tokens = 1000")
    worker = await theatre.next(task)

    await as_release_0_1_left_it(crew)
    await crew.clock.advance(600)
    assert [each.state for each in theatre.workers] == ["working"]

    await worker.spend(2000)
    await crew.clock.advance(5)
    assert (await worker.ends()).startswith("It reached its limit of 1,000 tokens.")


async def test_a_successor_finds_an_author_who_has_since_adopted_another_name(crew, theatre, ann):
    await (await crew.join("zoe")).leave()
    task = task_id(await ann.ok("handoff", to="queue", title="Discounts"))
    await ann.ok("status", name="zoe")
    await ann.leave()
    await crew.restart()

    crew.world.write_settings(WATCHING)
    await crew.operator("watch.start")
    worker = await theatre.next(task)

    assert (worker.name, (await crew.task(task)).holder) == ("zoe", "zoe")


async def test_a_successor_keeps_its_own_name_if_the_author_is_forgotten(crew, theatre, ann):
    task = task_id(await ann.ok("handoff", to="queue", title="Discounts"))
    author = crew.hub.roster.get(ann.link.session.agent_id)
    await ann.leave()
    await crew.hub.transactions.commit(lambda: crew.hub.roster.delete(author))
    with pytest.raises(Refusal, match="no longer known"):
        crew.hub.roster.get(author.id)

    crew.world.write_settings(WATCHING)
    await crew.operator("watch.start")
    worker = await theatre.next(task)

    assert (await crew.task(task)).holder == worker.name
    assert (await worker.do("complete", task, "Done.")).ok


async def test_the_operator_takes_over_from_a_worker_and_no_other_is_started(crew, theatre, ann):
    task = await parked(crew, ann)
    worker = await theatre.next(task)
    asked = {"what": worker.worker_id, "host": "claude", "may_interrupt": True}

    beginning = asyncio.create_task(crew.operator("continue.begin", **asked))
    await worker.ends()
    await until(crew, beginning.done)
    await crew.restart()
    await crew.clock.advance(300)
    heir = await crew.claude(env={CONTINUES: beginning.result().brief.id})
    await heir.prompt(beginning.result().prompt)
    await crew.clock.advance(2 * HOUR)

    assert "Discounts" in heir.briefing
    assert crew.hub.board.tasks[task].holder_id == heir.link.session.agent_id
    assert [each.state for each in theatre.workers] == ["ended"]
