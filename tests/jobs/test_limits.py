"""Each limit pauses the work and tells the operator."""

import pytest

from crewline.core.budgets import Limits
from crewline.core.errors import Refusal
from crewline.core.personas import Engine, Persona
from tests.support.puppets import until

pytestmark = pytest.mark.slow


async def paused(crew, theatre, name, *workers):
    """Why, once the operator has been told and no process is left."""
    why = await until(crew, lambda: theatre.staffing.why_paused(name))
    await crew.clock.advance(5)
    for worker in workers:
        assert await worker.ends() == why
    command = f"crewline {'runs' if name.startswith('r-') else 'worker'} resume {name}"
    assert f"{why} `{command}`" in (await crew.operator_mail())[-1]
    assert [(need.id, need.command) for need in await crew.operator("needs")] == [(name, command)]
    await until(crew, lambda: not crew.world.processes())
    return why


async def test_minutes_count_only_work_and_add_up_across_workers(crew, theatre):
    task = await theatre.staff(limits=Limits(minutes=10))
    first = await theatre.next(task)
    await crew.clock.advance(400)
    await first.crash()
    await crew.restart()
    second = await theatre.next(task)
    request = {"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "make"}}
    second.say(type="control_request", request_id="1", request=request)
    (need,) = await crew.until(bool, "needs")
    await crew.clock.advance(3600)
    await crew.operator("answer", id=need.id, answers=["Allow"])

    await crew.clock.advance(199)
    assert not theatre.staffing.why_paused(task)
    await crew.clock.advance(1)

    assert (await paused(crew, theatre, task, second)).startswith("It reached its limit of 10m.")


async def test_tokens_add_up_across_a_handoff_and_resuming_grants_as_many_again(crew, theatre):
    task = await theatre.staff(limits=Limits(tokens=1000))
    first = await theatre.next(task)
    await first.spend(600)
    assert await first.is_due(190_000)
    assert "Be brief." in await first.hand_off()
    first.say(type="system", subtype="init", session_id=first.session_id)
    await first.spend(399)
    await crew.clock.advance(0)
    assert not theatre.staffing.why_paused(task)

    await first.spend(1)

    why = await paused(crew, theatre, task, first)
    assert why == "It reached its limit of 1,000 tokens. So far: 0s, 1,000 tokens, price unknown."
    await crew.restart()
    await crew.clock.advance(3600)
    assert len(theatre.workers) == 1
    await crew.operator("job.resume", id=task)
    second = await theatre.next(task)
    await second.spend(1000)
    assert "So far: 5s, 2,000 tokens" in await paused(crew, theatre, task, second)


async def test_dollars_add_up_and_the_host_is_told_what_is_left(crew, theatre):
    task = await theatre.staff(limits=Limits(dollars=2))
    first = await theatre.next(task)
    await first.spend(10)
    await first.end_turn(dollars=1.25)
    await first.take_prompt(2)
    await first.spend(5)
    await first.crash()
    assert theatre.staffing.spent(task).price == "$1.25 and an unknown amount"

    second = await theatre.next(task)
    assert "--max-budget-usd 0.750000" in second.arguments
    await second.end_turn(dollars=0.75, subtype="error_max_budget_usd", is_error=True)

    assert (await paused(crew, theatre, task, second)).startswith("It reached its limit of $2.00.")


async def test_the_operator_hears_that_a_host_without_prices_has_no_limit_in_dollars(crew, theatre):
    await theatre.staff(persona=Persona(engine=Engine("codex")), limits=Limits(dollars=2))
    await crew.clock.advance(0)

    assert (await crew.operator_mail())[0].startswith("codex tells no prices")


async def test_the_settings_limit_a_task_that_has_no_limit_of_its_own(crew, world, theatre):
    world.write_settings("workers.max_tokens = 50")
    task = await theatre.staff()
    worker = await theatre.next(task)

    await worker.spend(50)

    assert "limit of 50 tokens" in await paused(crew, theatre, task, worker)


async def test_a_groups_limit_pauses_all_of_its_work_and_no_other(crew, theatre):
    await theatre.do("limit", "r-1", Limits(tokens=1000))
    tasks = [await theatre.staff(group="r-1") for _ in range(2)]
    workers = [await theatre.next(each) for each in tasks]

    for worker in workers:
        await worker.spend(500)

    await paused(crew, theatre, "r-1", *workers)
    late, other = await theatre.staff(group="r-1"), await theatre.staff()
    await theatre.next(other)
    assert not theatre.staffing.is_running("r-1")
    with pytest.raises(Refusal, match="All of r-1 is paused"):
        await crew.operator("job.resume", id=late)
    await crew.operator("job.resume", id="r-1")
    await until(crew, lambda: all(job.shift for job in theatre.staffing.jobs("r-1")))


async def repeat(worker):
    for command in ("make", "ls", "make", "pwd", "make"):
        await worker.use("Bash", command=command)


async def fail(worker):
    for number in range(5):
        await worker.use("Read", fails=True, file_path=f"{number}.py")


async def burn(worker):
    await worker.spend(250_000)


@pytest.mark.parametrize(
    ("circle", "sign"),
    [(repeat, "same call 3 times in 6"), (fail, "5 calls in a row failed"), (burn, "with no edit")],
)
async def test_a_stuck_worker_is_paused_but_one_at_honest_work_is_not(
    crew, world, theatre, circle, sign
):
    task = await theatre.staff()
    worker = await theatre.next(task)
    for attempt in range(3):
        await worker.spend(1_000_000, cached=800_000)
        await worker.use("Bash", fails=True, command="pytest")
        await worker.use("mcp__plugin_crewline_crew__inbox")
        await worker.edit(world.project / "a.py")
        await worker.use("Edit", file_path="a.py", new_string=str(attempt))
    assert not theatre.staffing.why_paused(task)

    await circle(worker)

    assert sign in await paused(crew, theatre, task, worker)


@pytest.mark.parametrize("seconds", [8 * 3600, -8 * 3600])
async def test_minutes_count_neither_a_sleep_nor_a_step_of_the_clock(crew, theatre, seconds):
    task = await theatre.staff(limits=Limits(minutes=10))
    worker = await theatre.next(task)
    await crew.clock.advance(400)

    crew.clock.step(seconds)

    await crew.clock.advance(199)
    assert not theatre.staffing.why_paused(task)
    await crew.clock.advance(1)
    assert (await paused(crew, theatre, task, worker)).startswith("It reached its limit of 10m.")
