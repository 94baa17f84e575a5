"""A question on another device's task goes to both operators."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest

from crewline.core.dialogs import Dialog
from crewline.core.errors import Refusal
from crewline.notify import delivery, pushing
from tests.support.crew import bodies, message_id
from tests.support.delegating import becomes, history, paired, quiet, told
from tests.support.relay import Link
from tests.support.team import until

QUESTION = {"text": "Which database?", "options": ["SQLite", "PostgreSQL"]}


@pytest.fixture
def link(relay):
    with Link(relay) as link:
        yield link


@pytest.fixture(params=["pair", "team"])
async def scene(request, crews, relay, link):
    """Bob, on the server, holds a task of Ann's."""
    if request.param == "pair":
        scene = await paired(crews, relay.url, link.url)
    else:
        desk, server = await crews.team([relay.url, link.url], "desk", "server")
        ann, bob = await desk.join("ann"), await server.claude("bob")
        await desk.sees("bob@server")
        scene = SimpleNamespace(desk=desk, server=server, ann=ann, bob=bob)
    scene.task = await scene.ann.create("Store the cart", assignee="bob@server")
    await until(lambda: scene.bob.rings)
    await scene.bob.prompt()
    assert (await scene.bob.do("claim", scene.task)).ok
    await becomes(scene.desk, scene.task, "active")
    return scene


async def ask(scene, **more):
    asked = message_id(await scene.bob.ok("ask_human", questions=[QUESTION], **more))
    assert await until(scene.desk.needs) == [("question", asked)]
    await becomes(scene.desk, scene.task, "needs_input")
    return asked


async def settled(scene):
    await quiet(scene.desk, scene.server)
    await becomes(scene.desk, scene.task, "active")
    assert (await scene.desk.needs(), await scene.server.needs()) == ([], [])


async def test_the_requesters_operator_is_notified_and_answers_by_an_option(scene):
    desk, server, rung = scene.desk, scene.server, scene.desk.world.root / "rung"
    await desk.operator("settings.set", key="notify.command", value=f"cat > {rung}")
    several = {"text": "Which hosts?", "options": ["Linux", "macOS"], "multiple": True}
    blocked = await scene.bob.blocked_in(
        "ask_human", questions=[QUESTION, several], wait_seconds=60
    )

    await until(desk.needs)
    (need,), (own,) = await desk.operator("needs"), await server.operator("needs")
    assert (need.id, need.agent, need.task_id) == (own.id, "bob@server", scene.task)
    assert (need.questions, need.text) == (own.questions, own.text)
    await until(lambda: rung.exists() and "2) PostgreSQL" in rung.read_text())

    await becomes(desk, scene.task, "needs_input")
    await desk.operator("answer", id=need.id, answers=["2", "1,2"])
    answer, text = (await blocked).ok, "Q1. PostgreSQL\nQ2. Linux; macOS"
    assert bodies(answer) == [text]
    assert 'from="human@desk"' in answer
    assert "that device's operator, who can grant no permission on this one" in answer
    await settled(scene)
    assert (await history(server, scene.task))[-1] == ("human@desk", "answered", text)
    vouched = ("bob@server", "answered", f"human@desk answered: {text}")
    assert (await history(desk, scene.task))[-1] == vouched
    with pytest.raises(Refusal, match="since human@desk has answered it"):
        await server.operator("answer", id=need.id, answers=["1", "1"])


@pytest.mark.parametrize("scene", ["pair"], indirect=True)
async def test_it_is_pushed_to_the_requesters_phone(scene, monkeypatch):
    pushed = []

    async def send(service, notification, _):
        pushed.append(notification)
        return ""

    async def look():  # the clock gains at most 60 s, or the server would seem to be away
        await scene.desk.clock.advance(0.02)
        return pushed

    monkeypatch.setattr(delivery, "send", send)
    for pause in ("GATHER_SECONDS", "_LONGEST_REST"):
        monkeypatch.setattr(pushing, pause, 0.01)
    await scene.desk.operator("settings.set", key="notify.urls", value="ntfy://127.0.0.1:1/hush")
    await ask(scene)

    (push,) = await until(look)
    assert push.title == "project: Question from bob@server"
    assert "2) PostgreSQL" in push.body


async def test_an_answer_wakes_the_agent_and_the_other_operator_is_asked_no_more(scene):
    desk, server, bob = scene.desk, scene.server, scene.bob
    asked = await ask(scene, task_id=scene.task)
    await server.operator("answer", id=asked, answers=["1"])
    assert 'from="human" source="the operator"' in await told(bob, "SQLite")
    await settled(scene)
    with pytest.raises(Refusal, match="it was answered first on server"):
        await desk.operator("answer", id=asked, answers=["2"])

    asked = await ask(scene)
    await bob.stop()
    rings = bob.rings
    await desk.operator("answer", id=asked, text="Neither: use files.")
    await until(lambda: bob.rings > rings)
    assert bodies(await bob.prompt()) == ["Neither: use files."]


async def test_a_local_name_for_the_requesters_device_does_not_go_back_with_its_answer(scene):
    await scene.server.operator("team.rename", other="desk", name="attic")
    await scene.desk.operator("answer", id=await ask(scene), answers=["1"])
    await settled(scene)

    assert (await history(scene.server, scene.task))[-1][0] == "human@attic"
    assert (await history(scene.desk, scene.task))[-1][2] == "human@desk answered: SQLite"


async def test_two_operators_who_answer_at_once_give_one_answer(scene, link):
    desk, server = scene.desk, scene.server
    asked = await ask(scene)
    link.cut()
    await asyncio.gather(
        desk.operator("answer", id=asked, answers=["2"]),
        server.operator("answer", id=asked, answers=["1"]),
    )
    link.mend()

    async def is_told():
        return any("did not count: it was answered first" in e for e in await desk.operator_mail())

    await until(is_told)
    await settled(scene)
    assert await scene.bob.mail() == ["SQLite"]
    for crew in (desk, server):
        answers = [text for _, what, text in await history(crew, scene.task) if what == "answered"]
        assert answers == ["SQLite"]


async def test_a_canceled_tasks_question_goes_from_both(scene):
    await ask(scene)
    await scene.ann.do("cancel", scene.task)
    assert await scene.desk.needs() == []
    await becomes(scene.server, scene.task, "canceled")
    assert await scene.server.needs() == []


async def test_the_answer_of_a_device_at_inform_is_context_and_settles_nothing(scene):
    desk, server, bob = scene.desk, scene.server, scene.bob
    await server.operator("team.trust", other="desk", level="inform")
    blocked = await bob.blocked_in(
        "ask_human", questions=[QUESTION], task_id=scene.task, wait_seconds=60
    )
    ((_, asked),) = await until(desk.needs)
    await desk.operator("answer", id=asked, answers=["2"])
    await quiet(desk, server)

    assert "takes this device's words as context only" in (await desk.operator_mail())[-1]
    assert (await server.needs(), blocked.done()) == ([("question", asked)], False)
    assert not server.hub.mailboxes.has_waking(bob.link.session.agent_id)
    await server.operator("answer", id=asked, answers=["1"])
    assert bodies((await blocked).ok) == ["SQLite"]
    assert "context only" in await told(bob, "PostgreSQL")

    await bob.ok("ask_human", questions=["Not on the task?"])
    assert (await server.operator("needs"))[0].task_id is None


async def test_a_permission_request_is_not_sent_and_no_reply_from_there_answers_it(scene):
    desk, server, bob = scene.desk, scene.server, scene.bob
    await server.operator("settings.set", key="permissions.remote", value="true")
    session, shown = bob.link.session, [Dialog("key", "Bash", {"command": "make clean"})]

    def follow():
        return server.hub.transactions.commit(lambda: server.hub.dialogs.follow(session, shown))

    await follow()
    ((_, request),) = await server.needs()
    await quiet(desk, server)
    assert await desk.needs() == []

    carry = desk.hub.outbox.carry  # an altered hub that has learnt the request's id
    desk.hub.outbox.carry = lambda message, to: carry(replace(message, reply_to=request), to)
    await desk.operator("send", to="bob@server", text="Allow")
    assert "reply_to" not in await told(bob, "Allow")
    assert (await follow(), await server.needs()) == ({}, [("question", request)])
