"""A night over a restart of the machine, which ends the hub and all of its workers at once."""

import os
import signal

import psutil
import pytest

from crewline.git import commits
from crewline.workers.tree import SUPERVISOR
from tests.support.nights import CHECK, Nightshop
from tests.support.puppets import Theatre, until
from tests.support.waiting import eventually
from tests.support.world import is_running

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(crew):
    return Nightshop(crew)


async def reboot(crew, how=signal.SIGKILL):
    def end_supervisors():
        supervisors = crew.world.running(SUPERVISOR)
        assert supervisors
        for each in supervisors:
            each.send_signal(how)
        eventually(lambda: not any(map(is_running, supervisors)))

    await crew.restart(end_supervisors)


def slow_once(world):
    """A command that hangs the first time that it sees src/c.py, and the sign that it does."""
    mark = world.root / "hangs"
    return f"if [ -e src/c.py -a ! -e {mark} ]; then : > {mark}; sleep 600; fi", mark


@pytest.mark.parametrize(("what", "how"), [("setup", signal.SIGTERM), ("check", signal.SIGKILL)])
async def test_a_setup_or_check_that_was_cut_off_runs_again(shop, crew, world, what, how):
    command, mark = slow_once(world)
    if what == "setup":
        await shop.set_project(setup=command)
    await shop.add("One")
    await shop.work(checks=[f"{command}; {CHECK}" if what == "check" else CHECK])
    await (await shop.hand("One")).write("src/c.py", "C = 1\n").complete()
    await until(crew, mark.exists)

    await reboot(crew, how)

    assert (await shop.job("One", "landed")).rounds == 0


async def test_a_check_that_kills_its_own_supervisor_is_not_run_for_ever(shop):
    await shop.add("One")
    await shop.work(checks=[f"if [ -e src/c.py ]; then kill -9 $PPID; sleep 600; fi; {CHECK}"])

    await (await shop.hand("One")).write("src/c.py", "C = 1\n").complete()

    assert "Its supervisor was killed" in (await shop.job("One", "held")).detail


async def test_a_worker_that_was_cut_off_uses_up_no_attempt(shop, crew):
    """Not even one that had yet to check in, which would rule its host out."""
    theatre = Theatre(crew)
    shop.save("personas/dev.yml", "prompt: Work.")
    task = await shop.add("One")
    await shop.work(hosts=["claude"])
    await until(crew, lambda: any((crew.world.root / "puppets").glob("*/heard")))
    first = crew.hub.jobs.job(task).worker_id

    await reboot(crew)

    await until(crew, lambda: crew.hub.workers.get(first).state == "ended")
    assert crew.hub.jobs.job(task).failures == ()
    await theatre.next(task)


async def test_a_question_outlives_its_worker_and_the_next_begins_with_the_answer(shop, crew):
    theatre = Theatre(crew)
    shop.save("personas/dev.yml", "prompt: Work.")
    task = await shop.add("One")
    await shop.work(hosts=["claude"])
    await until(crew, lambda: crew.hub.jobs.job(task))
    asker = await theatre.next(task)
    await asker.ok("ask_human", questions=["Which?"], wait_seconds=0)
    await asker.end_turn()

    await asker.crash()

    await until(crew, lambda: crew.hub.board.tasks[task].state == "queued")
    await crew.briefs(1)
    (need,) = (await shop.rest()).needs
    assert (need.task_id, await shop.states()) == (task, {"One": "asking"})
    await crew.operator("answer", id=need.id, answers=["The blue one."])
    assert "The blue one." in (await theatre.next(task)).prompts[0]


async def test_a_lock_of_gits_is_removed_only_if_it_is_from_before_the_boot(shop, monkeypatch):
    monkeypatch.setattr(commits, "_LOCK_SECONDS", 0)
    await shop.add("One")
    await shop.work()
    hand = (await shop.hand("One")).write("src/c.py", "C = 1\n")
    lock = shop.world.project / ".git/worktrees" / hand.folder.name / "index.lock"
    lock.touch()

    await hand.complete()
    assert "index.lock" in (await shop.job("One", "held")).detail
    os.utime(lock, (psutil.boot_time() - 60,) * 2)
    await shop.do("resume")

    await shop.job("One", "landed")
