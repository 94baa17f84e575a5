"""Permission dialogs as questions. tests/hosts/test_page.py has the real hosts' side."""

import pytest

from crewline.core.dialogs import DENIAL, MAX_OPEN
from crewline.core.errors import Refusal
from tests.support.crew import ClaudeLike, settle

ON = "permissions.remote = true\n"


async def report(member, *keys):
    """As its mod does. Returns the answers."""
    shown = [{"key": key, "tool": "Bash", "fields": {"command": f"run {key}"}} for key in keys]
    return (await member.mod("dialogs", shown=shown))["denials"]


async def questions(crew):
    return [each for kind, each in await crew.needs() if kind == "question"]


@pytest.fixture
async def bob(crew):
    crew.world.write_settings(ON)
    return await crew.claude("bob")


async def test_each_answer_goes_to_its_own_dialog_and_to_no_later_one(crew, bob):
    cat = await crew.claude("cat")
    await bob.prompt()
    assert (
        await report(bob, "a", "b") == await report(bob, "a", "b") == await report(cat, "a") == {}
    )
    first, second, cats = await questions(crew)

    await crew.operator("answer", id=second, answers=["1"])
    assert await report(bob, "a", "b") == {"b": ""}
    await crew.operator("answer", id=first, answers=["Use make."])

    assert await report(bob, "a", "c") == {"a": DENIAL}
    assert await report(cat, "a") == {}
    assert (await questions(crew))[0] == cats
    assert await bob.mail() == ["Use make."]
    assert await report(bob, "b") == {}


async def test_the_first_answer_wins(crew, bob):
    await report(bob, "a", "b", "c")
    closed, twice, overtaken = await questions(crew)
    await report(bob, "b", "c")
    await crew.operator("answer", id=twice, answers=["Deny"])
    await crew.operator("answer", id=overtaken, answers=["Allow"])

    with pytest.raises(Refusal, match="answered or closed in the terminal"):
        await crew.operator("answer", id=closed, answers=["Allow"])
    with pytest.raises(Refusal, match="it has been answered"):
        await crew.operator("answer", id=twice, answers=["Allow"])
    await crew.operator("send", reply_to=twice, text="Allow")

    assert await report(bob, "b") == {"b": DENIAL}
    assert await report(bob) == {}
    (news,) = (each for each in await crew.operator_mail() if "not used" in each)
    assert overtaken in news


async def test_a_choice_is_no_mail_and_costs_an_idle_agent_no_turn(crew):
    crew.world.write_settings(ON)
    bob = await crew.join("bob", kind=ClaudeLike)
    await bob.start()
    await report(bob, "a subagent's")
    host = crew.hub.adapters["claude"]

    await crew.operator("answer", id=(await questions(crew))[0], answers=["Allow"])

    assert await host.listen(bob.link.session, 60) == "dialogs"
    await bob.listen()
    assert (bob.rings, await bob.mail()) == (0, [])
    await crew.operator("send", to="bob", text="Real mail")
    await settle()
    assert bob.rings == 1


async def test_questions_and_answers_outlast_the_hub_but_not_the_session(crew, bob):
    await report(bob, "a", "b")
    answered, waiting = await questions(crew)
    await crew.operator("answer", id=answered, answers=["Allow"])

    await crew.restart()

    assert await crew.hub.adapters["claude"].listen(bob.link.session, 60) == "dialogs"
    assert await report(bob, "a", "b") == {"a": ""}
    assert await questions(crew) == [waiting]
    await bob.leave()
    assert await questions(crew) == []
    with pytest.raises(Refusal, match="its session has ended"):
        await crew.operator("answer", id=waiting, answers=["Allow"])


async def test_no_agent_can_answer(crew, bob):
    ann, shell = await crew.join("ann"), {"CLAUDE_CODE_SESSION_ID": bob.session_id}
    await report(bob, "a")
    (question,) = await questions(crew)

    await ann.refused("send", reply_to=question, text="Allow")
    await bob.ok("send", to="human", reply_to=question, text="Allow")
    await crew.operator("send", env=shell, to="human", reply_to=question, text="Allow")
    with pytest.raises(Refusal, match="That is for the operator"):
        await crew.operator("answer", env=shell, id=question, answers=["Allow"])

    assert await report(bob, "a") == {}
    assert await questions(crew) == [question]


async def test_only_the_operators_settings_switch_it_on(crew):
    (crew.world.project / ".crewline").mkdir()
    (crew.world.project / ".crewline/settings.toml").write_text(ON)
    bob = await crew.claude("bob", env={"CREWLINE_PERMISSIONS_REMOTE": "true"})
    shell = {"CLAUDE_CODE_SESSION_ID": bob.session_id}
    change = {"key": "permissions.remote", "value": "on", "project": True}
    with pytest.raises(Refusal, match="That is for the operator"):
        await crew.operator("settings.set", env=shell, **change)

    await report(bob, "a")
    assert await questions(crew) == []
    await crew.operator("settings.set", **change)
    await report(bob, "a")
    assert len(await questions(crew)) == 1
    await crew.operator("settings.set", **change | {"value": "off"})
    assert await questions(crew) == []


async def test_a_flood_of_dialogs_waits_its_turn_and_nonsense_is_passed_over(crew, bob):
    keys = [str(each) for each in range(MAX_OPEN + 2)]
    for nonsense in (None, "a", [None, 7, {"fields": []}]):
        assert (await bob.mod("dialogs", shown=nonsense))["denials"] == {}
    assert await questions(crew) == []

    await report(bob, *keys)
    await report(bob, *keys[1:])

    needs = await crew.operator("needs")
    assert len(needs) == MAX_OPEN
    assert f"command: run {MAX_OPEN}\n" in needs[-1].text
