"""The lines with which `crewline work` shows its progress."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest

from crewline.cli import runs
from crewline.cli.progress import follow
from crewline.core.budgets import Spending
from crewline.git.branches import Branches
from crewline.pipelines.views import JobInfo, RunInfo
from crewline.system.local_time import moment
from tests.support.nights import Nightshop
from tests.support.puppets import Theatre, until


async def test_a_task_names_its_host_and_the_workers_that_it_has_lost(crew):
    shop, theatre = Nightshop(crew), Theatre(crew)
    shop.save("personas/dev.yml", "prompt: Work.")
    task = await shop.add("One")
    await shop.work(hosts=["claude"])
    await until(crew, lambda: crew.hub.jobs.job(task))
    first = await theatre.next(task)
    assert (await shop.job("One", "working")).detail == "on claude"

    await first.crash()
    await theatre.next(task)

    assert (await shop.job("One", "working")).detail == "on claude, after 1 worker failed at it"


def test_a_line_is_not_repeated_and_names_the_check_only_if_it_has_failed(capsys):
    job = JobInfo("work", "One", "", task_id="t-1", number=1, from_board=True)
    night = RunInfo("r-1", "work", "", "running", "b", "", "", 0, Spending(), [], [], night=True)
    steps = [("queued", {}), ("merging", {}), ("queued", {}), ("checking", {})]
    steps += [("checking", {"make": None}), ("held", {"make": False})]
    views = [replace(night, jobs=[replace(job, state=s, checks=c)]) for s, c in steps]
    later = iter([*views[1:], replace(views[-1], at_rest=True)])

    with pytest.raises(SystemExit):
        follow(SimpleNamespace(call=lambda *_, **__: next(later)), views[0])

    lines = capsys.readouterr().out.splitlines()
    told = [each.partition("t-1 One ")[2].strip() for each in lines if "t-1" in each]
    assert told == ["queued", "checking", "held  `make` failed"]


@pytest.mark.slow
async def test_the_deadline_is_shown(crew, monkeypatch, capsys):
    shop = Nightshop(crew)
    await shop.add("One")
    info = await shop.work(until="2h")
    monkeypatch.setattr(runs, "call", lambda *_, **__: info)

    runs.show()

    assert info.until == crew.clock.now() + 2 * 3600
    assert f"deadline {moment(info.until)}" in " ".join(capsys.readouterr().out.split())


@pytest.mark.slow
async def test_an_answer_while_a_worktree_is_removed_leaves_it_not_at_rest(crew, monkeypatch):
    shop, began, may_end = Nightshop(crew), threading.Event(), threading.Event()
    remove = Branches.clear_up_after

    def remove_slowly(*arguments):
        began.set()
        may_end.wait(30)
        remove(*arguments)

    monkeypatch.setattr(Branches, "clear_up_after", remove_slowly)
    await shop.add("One")
    task = await shop.add("Two")
    await shop.work()
    asker = await shop.hand("Two")
    await asker.member.ok("ask_human", questions=["Which?"], task_id=task, wait_seconds=0)
    await shop.land("One", c="C = 1\n")
    (need,) = await shop.until(lambda info: began.is_set() and info.needs)

    await crew.operator("answer", id=need.id, answers=["The blue one."])
    info = await shop.do("show")
    may_end.set()

    assert (info.jobs[1].state, info.at_rest) == ("working", False)
    await shop.land("Two", d="D = 1\n")
    assert (await shop.ends()).all_landed
