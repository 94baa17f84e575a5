"""What is pushed, and when. Here the sender is a stand-in; test_services.py has the real one."""

import asyncio
import re
from types import SimpleNamespace

import pytest

from crewline.core.views import Need
from crewline.notify import delivery, pushing
from crewline.notify.pushing import GATHER_SECONDS
from tests.support.nights import Nightshop
from tests.support.puppets import Theatre, until
from tests.support.runs import Shop

PHONE, CHAT = "ntfy://127.0.0.1:1/hush-hush", "json://127.0.0.1:1/hush-hush"
TOKEN = "ghp_" + "a1B2" * 9
READING_FILES = ("crewline.notify.pushing", "crewline.project.approvals")


class Phone:
    def __init__(self, crew):
        self.crew, self.got, self.problems, self.tries = crew, [], {}, []
        self.held = set()

    async def send(self, service, notification, _):
        self.tries.append(service.url)
        if service.url in self.held:
            await asyncio.Future()
        if not (problem := self.problems.get(service.url, "")):
            told = {name: getattr(notification, name) for name in ("title", "body", "link")}
            self.got.append(SimpleNamespace(url=service.url, **told))
        return problem

    async def after(self, seconds=180):
        """What arrives in that time."""
        for _ in range(seconds // GATHER_SECONDS):
            await self.crew.clock.advance(GATHER_SECONDS)
        got, self.got = self.got, []
        return got


@pytest.fixture
async def phone(crew, monkeypatch):
    phone, to_thread = Phone(crew), asyncio.to_thread

    async def in_step_with_the_clock(work, *arguments, **named):
        if getattr(work, "__module__", "") in READING_FILES:
            return work(*arguments, **named)
        return await to_thread(work, *arguments, **named)

    monkeypatch.setattr(delivery, "send", phone.send)
    monkeypatch.setattr(pushing, "_LONGEST_REST", GATHER_SECONDS)  # however slow this machine is
    monkeypatch.setattr(asyncio, "to_thread", in_step_with_the_clock)
    await crew.operator("settings.set", key="notify.urls", value=PHONE)
    return phone


async def base_of(crew):
    url = (await crew.operator("dashboard.open", url="https://crew.example"))["url"]
    return f"https://crew.example/?project={re.search('project=([^&]+)', url)[1]}#"


async def test_a_question_is_pushed_once_with_its_project_and_card_and_no_secret(crew, phone):
    ann, base = await crew.join("ann"), await base_of(crew)
    await ann.send("human", "Just so you know.")
    await ann.ok("ask_human", questions=[{"text": f"Use {TOKEN}?", "options": ["Yes", "No"]}])
    ((_, question),) = await crew.needs()

    (told,) = await phone.after(2 * GATHER_SECONDS)
    assert told.title == "project: Question from ann"
    assert told.body == f"│ Use [redacted]?\n│   1) Yes\n│   2) No\n{base}/needs/{question}"

    await ann.ok("status", summary="Still here")
    await crew.restart()
    assert await phone.after(900) == []


async def test_each_need_is_pushed_once_though_mail_announces_it_too(crew, phone, world):
    world.write_settings(f'guard.exchanges = 2\nnotify.urls = ["{PHONE}"]')
    ann, bob = await crew.join("ann"), await crew.join("bob")

    async def titles():
        return [each.title.removeprefix("project: ") for each in await phone.after()]

    task = (await crew.operator("task.create", action="create", title="Add", review=True)).id
    await ann.do("claim", task)
    await ann.do("complete", task, "Added.")
    assert await titles() == ["Work to review from ann"]
    await crew.operator("task", action="send_back", id=task, text="Again.")
    await ann.do("claim", task)
    await ann.do("complete", task, "Added again.")  # before the hub has seen the review gone
    assert len(await titles()) == 1
    await crew.operator("task.move", id=task, state="done")
    assert await titles() == []

    await ann.create("Sign it", assignee="human")
    assert await titles() == ["A task for you from ann"]
    for sender, to in [(ann, "bob"), (bob, "ann")] * 3:
        await sender.call("send", to=to, text="And you?")
    assert await titles() == ["A conversation is paused"]

    eve = await crew.claude("eve")
    await eve.prompt()
    await eve.hook("StopFailure", error="authentication_failed", last_assistant_message="401")
    assert await titles() == ["A login has failed (eve)"]


async def test_a_need_of_which_no_mail_tells_is_pushed_whatever_its_kind(crew, phone, world):
    await crew.join("ann")
    await phone.after()
    (world.project / ".crewline").mkdir()
    (world.project / ".crewline/project.yml").write_text("check: make test")
    (told,) = await phone.after(330)
    assert (told.title, told.link) == ("project: A file needs your approval", "")

    crew.hub.events.needs.subscribe(lambda _: [Need("new_kind", "x", "crewline", "Look.", "")])
    assert [each.title for each in await phone.after(330)] == ["project: New kind"]


async def test_what_is_settled_at_the_desk_in_time_is_not_pushed(crew, phone):
    ann = await crew.join("ann")
    await ann.ok("ask_human", questions="Now?")
    task = await ann.create("Sign it", assignee="human")
    await crew.operator("answer", id=(await crew.needs())[0][1], answers=["Yes"])
    await crew.operator("task", action="cancel", id=task)
    assert await phone.after() == []


async def test_a_burst_in_two_projects_is_one_notification_also_across_a_restart(
    crew, phone, world
):
    ann, bob = await crew.join("ann"), await crew.join("bob", world.repository("z/project"))
    await ann.send("human", "The build is red.", level="error")
    for number in range(4):
        await ann.ok("ask_human", questions=f"Ann {number}?")
    await crew.restart()
    for number in range(4):
        await bob.ok("ask_human", questions=f"Bob {number}?")

    (told,) = await phone.after()
    assert told.title == f"{world.root.name}/project, z/project: 8 things need you, and 1 update"
    assert "z/project: Question from bob\n│ Bob 1?" in told.body
    assert (told.body.count("Question from"), "\n\nAnd 3 more." in told.body) == (6, True)


async def test_a_steady_stream_slows_down_and_loses_nothing(crew, phone):
    ann, got = await crew.join("ann"), []
    for number in range(100):
        await ann.send("human", f"Warning {number}", level="warn")
        got += await phone.after(GATHER_SECONDS)
    got += await phone.after()
    counts = [int(re.match(r"project: (\d+)?", each.title)[1] or 1) for each in got]
    assert (sum(counts), len(got) < 10) == (100, True)
    assert crew.hub.agenda.after(0) == []


async def test_the_text_can_be_left_out_for_one_project(crew, phone, world):
    await crew.operator("settings.set", key="notify.text", value="off", project=True)
    ann, bob = await crew.join("ann"), await crew.join("bob", world.repository("open"))
    base = await base_of(crew)
    task = (await crew.operator("task.create", action="create", title="Private title")).id
    await ann.do("claim", task)
    await ann.do("fail", task, "Private cause")
    (told,) = await phone.after()
    assert (told.title, told.body) == ("project: A task has failed", f"{base}/board/{task}")

    await ann.ok("ask_human", questions="Private question")
    await bob.ok("ask_human", questions="Open question")
    (told,) = await phone.after()
    assert ("Private" in told.body, "Open question" in told.body) == (False, True)


async def test_a_failing_or_hanging_service_holds_up_no_other_and_gets_what_still_waits(
    crew, phone
):
    hanging = "form://127.0.0.1:1/hush-hush"
    await crew.operator("settings.set", key="notify.urls", value=f"{hanging},{CHAT} {PHONE}")
    phone.held, phone.problems = {hanging}, {CHAT: "it answers 500"}
    ann = await crew.join("ann")
    for text in ("First?", "Second?"):
        await ann.ok("ask_human", questions=text)
        assert [(each.url, each.body) for each in await phone.after()] == [(PHONE, f"│ {text}")]
    assert (phone.tries.count(hanging), phone.tries.count(CHAT)) == (1, 4)

    await crew.operator("answer", id=(await crew.needs())[0][1], answers=["Yes"])
    await crew.restart()
    (problem,) = crew.hub.events.problems()
    assert "URL 2 (json) of notify.urls fail: it answers 500" in problem
    phone.held, phone.problems = set(), {}
    got = {each.url: each.body for each in await phone.after()}
    assert got == {hanging: "│ Second?", CHAT: "│ Second?"}
    assert crew.hub.events.problems() == []


async def test_without_a_url_nothing_is_kept_and_a_new_url_gets_what_waits(crew, phone):
    ann = await crew.join("ann")
    await ann.ok("ask_human", questions="Now?")
    assert len(await phone.after()) == 1
    await crew.operator("settings.set", key="notify.urls")
    await ann.send("human", "Unheard.", level="warn")
    assert await phone.after() == []
    assert crew.database.read("SELECT * FROM notifications") == []

    await crew.operator("settings.set", key="notify.urls", value=CHAT)
    assert [(each.url, each.body) for each in await phone.after()] == [(CHAT, "│ Now?")]


async def test_only_the_operators_own_tasks_are_told_as_done(crew, phone):
    ann, bob = await crew.join("ann"), await crew.join("bob")
    own = (await crew.operator("task.create", action="create", title="Add up")).id
    for task in (await ann.create("Among agents"), own):
        await bob.do("claim", task)
        await bob.do("complete", task, "It adds up.")
    (told,) = await phone.after()
    assert (told.title, told.body) == ("project: A task is done", "│ Add up\n│ It adds up.")


@pytest.mark.slow
async def test_a_night_is_told_at_its_end_and_not_task_by_task(crew, phone):
    shop, base = Nightshop(crew), await base_of(crew)
    await shop.add("Early")
    await shop.work()
    await shop.land("Early", c="C = 1\n")
    await shop.ends()
    (told,) = await phone.after()
    assert (told.title, told.link) == ("project: A night has ended", f"{base}/runs/{shop.id}")
    assert f"1 task landed on {shop.branch}." in told.body


@pytest.mark.slow
async def test_a_change_of_host_is_told(crew, phone, world):
    await crew.operator("settings.set", key="watch.fallback", value="gemini")
    theatre = Theatre(crew)
    task = await theatre.staff()
    await (await theatre.next(task)).run_into_limit(int(crew.clock.now() + 3600))
    await until(crew, lambda: len(theatre.workers) == 2)
    (told,) = await phone.after(GATHER_SECONDS * 2)
    assert "Work has moved to another host" in told.title + told.body
    assert "On gemini, in place of claude." in told.body


@pytest.mark.slow
async def test_a_workers_permission_and_its_pause_are_each_told_once(crew, phone):
    await crew.operator("settings.set", key="workers.max_tokens", value="1000")
    theatre = Theatre(crew)
    worker = await theatre.next(await theatre.staff())
    request = {"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "make"}}
    worker.say(type="control_request", request_id="1", request=request)
    await until(crew, lambda: crew.hub.asks.open)
    (told,) = await phone.after(30)
    assert "asks for permission" in told.body

    await crew.operator("answer", id=(await crew.needs())[0][1], answers=["Allow"])
    await worker.spend(5000)
    await crew.clock.advance(5)
    await worker.ends()
    assert [each.title for each in await phone.after()] == [
        f"project: A worker is paused ({crew.hub.roster.get(worker.worker.order.agent_id).name})"
    ]


@pytest.mark.slow
async def test_a_runs_sign_off_and_its_end_are_each_told_once(crew, phone):
    shop = Shop(crew)
    await shop.start(["id: me, human: true"])
    need = await shop.need()
    (told,) = await phone.after()
    assert told.title.startswith("project: Work to review")
    await crew.operator("task.move", id=need.id, state="done")
    await shop.ends()
    assert [each.title for each in await phone.after()] == ["project: A run has ended"]
