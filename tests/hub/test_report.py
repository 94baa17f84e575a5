"""The report is true: it is held against git, the board and what the hosts have told."""

import pytest

from crewline.cli import report as command
from crewline.core.budgets import Limits
from crewline.core.errors import Refusal
from crewline.core.views import Entry
from crewline.hub.base import Call
from crewline.report.views import Cost
from tests.support.nights import Nightshop
from tests.support.puppets import Theatre, until
from tests.support.runs import Shop

pytestmark = pytest.mark.slow

HOUR, DAY = 3600, 86400


@pytest.fixture
def shop(crew):
    return Nightshop(crew)


@pytest.fixture
def printed(crew, monkeypatch, capsys):
    async def show(**arguments):
        found = await crew.operator("report", **arguments)
        monkeypatch.setattr(command, "call", lambda *_, **__: found)
        command.report()
        return capsys.readouterr().out

    return show


async def only_work(crew, **arguments):
    (project,) = (await crew.operator("report", **arguments)).projects
    (work,) = project.work
    return work


def states(items):
    return {each.title: each.state for each in items}


async def test_a_night_is_told_as_git_and_the_board_have_it(shop, crew, world, printed):
    for title in ("Early", "Late", "Empty"):
        await shop.add(title)
    broken = await shop.add("Broken")
    await shop.add("Curious")
    await shop.add("Dependent", after=[broken])
    await shop.add("Foreign", assignee="role:designer")
    await shop.work()
    await shop.land("Early", c="C = 1\n")
    await crew.clock.advance(1)
    between = crew.clock.now()
    await shop.land("Late", d="D = 1\n")
    await crew.clock.advance(1)
    await shop.land("Empty")
    hand = await shop.hand("Broken")
    await hand.write("src/e.py", "raise ValueError\n").complete()
    hand = await shop.hand("Broken")
    work = await only_work(crew)
    assert crew.hub.board.tasks[broken].state == "active"
    assert states(work.under_way).keys() == {"Broken", "Curious", "Dependent"}
    assert work.held == []
    await hand.member.do("fail", broken, "It can't be done.")
    hand = await shop.hand("Curious")
    await hand.member.ok("ask_human", questions=[{"text": "Which \x1b[2Jway?"}], task_id=hand.task)
    await shop.rest()
    await crew.restart()

    (project,) = (await crew.operator("report", folder="../tmp")).projects
    (work,) = project.work

    commits = world.git("rev-list", "--first-parent", "--reverse", f"main..{shop.branch}").split()
    assert [(each.title, each.commit, each.checked) for each in work.landed] == [
        ("Early", commits[0], True),
        ("Late", commits[1], True),
        ("Empty", None, True),
    ]
    assert len(commits) == 2
    assert states(work.held) == {"Broken": "held", "Curious": "asking", "Dependent": "waiting"}
    why = [each.detail for each in work.held]
    assert "It can't be done." in why[0]
    assert "way?" in why[1]
    assert why[2] == f"waits for {broken} to land"
    assert [(each.title, "role:designer" in each.detail) for each in work.not_taken] == [
        ("Foreign", True)
    ]
    assert (work.kind, work.state, work.branch) == ("night", "at rest", shop.branch)
    assert project.needs == (await crew.operator("needs.all"))[0].needs != []
    assert work.spent == Cost(None, None, None, 0, 5)
    assert len(crew.hub.places.project_ids()) == 1

    later = await only_work(crew, since=between)
    assert ([each.title for each in later.landed], later.landed_before) == (["Late", "Empty"], 1)
    text = await printed(since=between)
    assert "2 landed, 3 held, 1 not taken. 4 things need you." in text
    assert "Spent since it began, before this period: time unknown, tokens and cost unknown" in text
    assert f"cd {world.project} && crewline answer m-" in text
    assert "\x1b" not in text


async def test_the_usual_period_takes_in_the_latest_night_for_a_week(shop, crew):
    await shop.add("Friday's")
    began = (await shop.work()).created_at
    await shop.land("Friday's", c="C = 1\n")
    await shop.ends()
    assert (await crew.operator("report")).since == crew.clock.now() - DAY

    await crew.clock.advance(3 * DAY)
    assert (await crew.operator("report")).since == began
    assert len((await only_work(crew)).landed) == 1

    await crew.clock.advance(4 * DAY + 1)
    report = await crew.operator("report")
    assert (report.since, report.projects, report.warnings) == (crew.clock.now() - DAY, [], [])
    assert "may be forgotten" in (await crew.operator("report", since=0)).warnings[0]


async def test_what_a_later_night_has_landed_is_not_held_in_an_earlier_one(shop, crew):
    task = await shop.add("Twice")
    await shop.work()
    await shop.hand("Twice")
    await shop.do("stop")
    assert states((await only_work(crew)).held) == {"Twice": "stopped"}

    await shop.work(tasks=[task])
    await shop.land("Twice", c="C = 1\n")

    first, second = (await crew.operator("report")).projects[0].work
    assert (first.held, first.landed, len(second.landed)) == ([], [], 1)
    assert first.warnings[-1].startswith("Its spending leaves out 1 task")


async def test_a_pipeline_does_not_pass_unchecked_work_for_checked(crew, world):
    shop = Shop(crew)
    stages = ["id: draft, persona: dev", "id: build, persona: dev, check: true"]
    await shop.start([*stages, "id: sign, human: true"], checks=["sleep 0"])
    await (await shop.take("draft", "dev")).write("a.txt", "a").complete()
    await (await shop.take("build", "dev")).write("src/c.py", "C = 1\n").complete()
    await shop.job("sign", "in review")

    work = await only_work(crew)

    draft, build = work.landed
    assert (draft.checked, draft.detail) == (False, "Its stage has no check.")
    assert (build.checked, "unverified" in build.detail) == (False, True)
    world.git("merge-base", "--is-ancestor", draft.commit, shop.branch)
    assert build.commit == world.git("rev-parse", shop.branch).strip()
    assert (work.kind, states(work.held)) == ("run", {"sign": "in review"})


async def test_single_jobs_with_their_time_tokens_and_cost(crew, printed):
    theatre = Theatre(crew)
    done = await theatre.staff("Priced")
    worker = await theatre.next(done)
    await crew.clock.advance(60)
    await worker.spend(700)
    await worker.do("complete", done, "It works.")
    await worker.end_turn(dollars=0.5)
    await worker.ends()
    worker = await theatre.next(await theatre.staff("Greedy", limits=Limits(tokens=100)))
    await worker.spend(300)
    await until(crew, lambda: crew.hub.ledger.served_by(worker.worker).paused_for)

    report = await crew.operator("report")

    priced, greedy = report.projects[0].work
    assert [(each.state, each.detail) for each in priced.done] == [("done", "It works.")]
    assert (priced.landed, priced.spent) == ([], Cost(60, 700, 0.5, 0, 0))
    assert greedy.held[0].detail.startswith("It reached its limit of 100 tokens.")
    assert (greedy.spent.tokens, greedy.spent.dollars) == (300, None)
    text = await printed()
    assert "Priced (not checked or merged by Crewline)" in text
    assert "In all: 1m of work, 1,000 tokens, $0.50 and an unknown amount." in text
    await crew.clock.advance(1)
    assert (await only_work(crew, since=crew.clock.now())).title == "Greedy"
    assert "0 landed, 1 done, 1 held. " in text
    await crew.operator("task", action="cancel", id=greedy.id, text="Too dear.")
    assert "0 landed, 1 done, 1 canceled. " in await printed()
    canceled = await only_work(crew, since=crew.clock.now())
    assert (canceled.held, [each.detail for each in canceled.canceled]) == ([], ["Too dear."])


async def test_a_limit_and_the_change_of_host_outlast_the_limit_and_the_hub(crew, world, printed):
    world.write_settings('watch.fallback = ["gemini"]')
    theatre, began = Theatre(crew), crew.clock.now()
    task = await theatre.staff()
    await (await theatre.next(task)).run_into_limit(int(began + HOUR))
    await until(crew, lambda: len(theatre.workers) == 2 and theatre.workers[1].state == "ended")
    assert "claude's usage limit still holds, until" in await printed()
    project_id = crew.hub.board.tasks[task].project_id
    await crew.operator("job.stop", id=task)
    await crew.clock.advance(HOUR + 3)

    def bury():
        for _ in range(11_000):
            crew.hub.history.add(project_id, Entry(crew.clock.now(), "lease", "ann", "leased"))

    await crew.hub.transactions.commit(bury)
    await crew.restart()
    report = await crew.operator("report")

    assert [(each.at, each.kind, each.subject) for each in report.incidents] == [
        (began, "limit", "claude"),
        (began, "host", task),
    ]
    assert report.incidents[1].text == "On gemini, in place of claude."
    assert report.limited == []
    assert (await crew.operator("report", since=began + 1)).incidents == []


async def test_every_project_is_in_it_and_no_agent_may_read_it(crew, world):
    agents = [await crew.join("ann"), await crew.join("bob", cwd=world.repository("other"))]
    await crew.join("cy", cwd=world.repository("quiet"))
    for each in agents:
        await each.ok("ask_human", questions=[{"text": "May I?"}])

    report = await crew.operator("report")

    assert [(each.folder, each.needs[0].agent) for each in report.projects] == [
        (str(world.root / "other"), "bob"),
        (str(world.project), "ann"),
    ]
    with pytest.raises(Refusal, match="for the operator"):
        crew.hub.dispatcher.admit(Call(agents[0].link, 9), "report", {})


@pytest.mark.slow
def test_the_command_works_from_any_folder(world):
    outside = world.root / "tmp"

    said = world.cli("report", "--since", "8h", cwd=outside)

    assert "the last 8h\nNo night, run or job. Nothing needs you." in said
    assert world.json("report", cwd=outside)["projects"] == []
