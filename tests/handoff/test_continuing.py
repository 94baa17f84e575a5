"""The operator moves work: `continue`, `sessions` and `handoff`, with hosts played by hand."""

import uuid

import pytest

from crewline.core.briefs import CONTINUES
from crewline.core.errors import Refusal
from crewline.core.limits import AFTER_RESET
from crewline.hub.base import Call
from crewline.hub.base.sessions import Hello
from tests.support.stored_session import StoredSession


async def operate(crew, operation, terminal=(), **arguments):
    """From a terminal whose hosts keep their files in the world's home."""
    link = await crew.hub.links.attach(
        Hello(role="operator", link=uuid.uuid4().hex, cwd=str(crew.world.project))
    )
    arguments["env"] = {"HOME": str(crew.world.home), **dict(terminal)}
    return await crew.hub.dispatcher.perform(Call(link, 1), operation, arguments)


async def go_on(crew, what, **options):
    """A new session, and all that it is told with its first prompt."""
    departure = await operate(crew, "continue.begin", what=what, host="claude", **options)
    heir = await crew.claude(env={CONTINUES: departure.brief.id})
    return heir, f"{heir.briefing}\n{await heir.prompt(departure.prompt)}"


@pytest.fixture
async def eve(talk):
    eve = await talk("eve")
    await eve.turn("Never touch legacy.py")
    return eve


async def test_every_name_of_parked_work_leads_to_it(crew, eve):
    brief = await eve.hit_limit("Add coupon codes")

    for what in ("", "eve", "EVE", brief.id[:8], brief.tasks[0], eve.stored.id[:8]):
        (work,) = await operate(crew, "continue.find", what=what)
        assert (work.id, work.state, work.title) == (brief.id, "parked", "Add coupon codes")
    assert [need.command for need in await crew.operator("needs")] == [
        f"crewline continue {brief.tasks[0]}"
    ]


async def test_at_a_limit_the_next_host_is_only_one_that_the_operator_listed(crew, world, eve):
    await eve.hit_limit("Add coupon codes")
    assert (await operate(crew, "continue.find"))[0].next_host is None

    world.write_settings('watch.fallback = ["opencode"]')
    assert (await operate(crew, "continue.find"))[0].next_host == "opencode"

    await crew.clock.advance(7201 + AFTER_RESET)
    assert (await operate(crew, "continue.find"))[0].next_host == "claude"


async def test_the_successor_is_the_same_agent_with_its_task_leases_and_mail(crew, ann, eve):
    await eve.member.ok("lease", resources=["src/"], ttl_seconds=999)
    brief, was = await eve.hit_limit("Add coupon codes"), await crew.peer("eve")
    await ann.send("eve", "Use tabs")

    heir, told = await go_on(crew, "eve")

    for fact in ("you are eve", "> Never touch legacy.py", "> Add coupon codes", "Use tabs"):
        assert fact in told
    now = await crew.peer("eve")
    assert (now.id, now.tasks, now.leases) == (was.id, brief.tasks, ["src/**"])
    assert await crew.needs() == []
    assert "held by eve" in await eve.member.prompt("Go on")
    assert (await heir.do("complete", brief.tasks[0], "Coupons are in.")).ok


async def test_a_session_at_work_is_never_doubled(crew, world, eve):
    await eve.ask("Add coupon codes")
    (work,) = await operate(crew, "continue.find", what="eve")
    assert work.state == "working"
    with pytest.raises(Refusal, match="has begun to work"):
        await go_on(crew, "eve")

    heir, told = await go_on(crew, "eve", may_interrupt=True)

    assert "(not yet answered):\n> Add coupon codes" in told
    is_allowed, why = await eve.member.edit(world.project / "src/a.py")
    assert (is_allowed, "has moved this work" in why) == (False, True)
    assert (await heir.edit(world.project / "src/a.py"))[0]


@pytest.mark.parametrize("is_parked", [True, False])
async def test_of_two_terminals_only_one_gets_the_work(crew, world, eve, is_parked):
    stored = StoredSession(world).prompt("Add coupons").reply("Half done.", 170_000)
    what = (await eve.hit_limit("Add coupons")).id if is_parked else stored.id
    slow = await operate(crew, "continue.begin", what=what, host="claude")
    assert (await operate(crew, "continue.find", what=what))[0].state == "opening"
    heir, told = await go_on(crew, what, may_interrupt=True)

    late = await crew.claude(env={CONTINUES: slow.brief.id})

    assert "> Add coupons" in told
    assert "crewline-brief" not in late.briefing
    assert "has gone on in another session" in await late.prompt(slow.prompt)
    assert [(await each.edit(world.project / "a"))[0] for each in (heir, late)] == [True, False]


async def test_the_old_terminal_keeps_work_that_the_operator_goes_on_with_there(crew, eve):
    slow = await operate(crew, "continue.begin", what="eve", host="claude")
    await eve.turn("Use tabs after all")

    late = await crew.claude(env={CONTINUES: slow.brief.id})

    assert "has gone on in another session" in await late.prompt(slow.prompt)
    assert "> Use tabs after all" in (await go_on(crew, slow.brief.id))[1]


async def test_a_turn_that_no_request_began_is_stopped_too(crew, world, eve):
    await eve.member.prompt("<task-notification>")

    await go_on(crew, "eve", may_interrupt=True)

    assert not (await eve.member.edit(world.project / "src/a.py"))[0]


async def test_a_session_out_of_reach_is_still_asked_about_after_printing(crew, world):
    stored = StoredSession(world, now=crew.clock.now).prompt("Add coupons")
    await operate(crew, "continue.begin", what=stored.id)

    assert (await operate(crew, "continue.find"))[0].state == "unseen"


async def test_older_parked_work_is_among_the_choices(crew, talk, eve):
    brief = await eve.hit_limit("Add coupon codes")
    await crew.clock.advance(900)
    await (await talk("dan")).turn("What time is it")

    assert [work.agent for work in await operate(crew, "continue.find")] == ["dan", brief.agent]


async def test_work_that_has_moved_on_is_not_handed_over_again(crew, ann, eve):
    await eve.ask("Add coupon codes")
    await ann.do("claim", (await crew.operator("handoff.move", agent="eve", to="ann")).tasks[0])

    with pytest.raises(Refusal, match="has moved on"):
        await crew.operator("handoff.move", agent="eve", to="queue")


async def test_printing_moves_nothing(crew, world, eve):
    await eve.ask("Add coupon codes")

    departure = await operate(crew, "continue.begin", what="eve")

    assert "> Never touch legacy.py" in departure.brief.text
    assert await crew.operator("tasks") == []
    assert (await eve.member.edit(world.project / "src/a.py"))[0]


async def test_sessions_lists_this_projects_alone_with_its_worktrees(crew, world):
    here = StoredSession(world).prompt("Add coupons with sk-ant-" + "a1B2" * 8)
    beside = StoredSession(world, cwd=world.worktree("second")).prompt("Fix the tax").reply("Ok")
    StoredSession(world, cwd=world.repository("project-two")).prompt("Another project")

    found = await operate(crew, "sessions")

    assert [(each.id, each.host, each.title) for each in found] == [
        (beside.id, "claude", "Fix the tax"),
        (here.id, "claude", "Add coupons with [redacted]"),
    ]
    departure = await operate(crew, "continue.begin", what=beside.id, host="codex")
    assert departure.cwd == str(world.root / "second")


@pytest.mark.parametrize(("tokens", "is_resumed"), [(50_000, True), (170_000, False)])
async def test_on_its_own_host_it_is_resumed_unless_nearly_full(crew, world, tokens, is_resumed):
    stored = StoredSession(world).prompt("Add coupons").reply("Half done.", tokens)

    departure = await operate(crew, "continue.begin", what=stored.id, host="claude")

    assert departure.resumed == (stored.id if is_resumed else None)


async def test_an_old_session_leads_to_where_its_work_has_gone_on(crew, world):
    stored = StoredSession(world).prompt("Add coupons").reply("Half done.", 170_000)
    heir, _ = await go_on(crew, stored.id)
    await heir.stop()
    await heir.prompt("Use tabs")
    await heir.stop()

    text = (await operate(crew, "continue.begin", what=stored.id)).brief.text

    assert text.index("> Add coupons") < text.index("> Use tabs")


async def test_the_operator_hands_work_over_and_no_model_is_asked(crew, world, ann, eve):
    await eve.ask("Add coupon codes")

    brief = await crew.operator("handoff.move", agent="eve", to="ann")

    assert (await crew.task(brief.tasks[0])).assignee == "ann"
    assert "> Never touch legacy.py" in (await ann.do("claim", brief.tasks[0])).ok
    assert not (await eve.member.edit(world.project / "src/a.py"))[0]
    await eve.ask("Something else")
    assert (await eve.member.edit(world.project / "src/a.py"))[0]


async def test_parked_work_is_sent_on_with_the_brief_that_it_has(crew, ann, eve):
    parked = await eve.hit_limit("Add coupon codes")

    brief = await crew.operator("handoff.move", agent="eve", to="ann")

    assert (brief.id, (await crew.task(brief.tasks[0])).assignee) == (parked.id, "ann")


@pytest.mark.parametrize(
    ("agent", "to", "answer"),
    [
        ("eve", "codex", "crewline continue eve --in codex"),
        ("eve", "eve", "has it already"),
        ("eve", "team", "has no team"),
        ("ann", "queue", "has no work in hand"),
        ("ann", "fresh", "can't open a fresh session"),
    ],
)
async def test_a_handoff_that_cannot_be_says_why(crew, ann, eve, agent, to, answer):
    with pytest.raises(Refusal, match=answer):
        await crew.operator("handoff.move", agent=agent, to=to)


async def test_work_comes_back_while_its_first_terminal_is_still_open(crew, eve):
    (task,) = (await eve.hit_limit("Add coupon codes")).tasks
    heir, _ = await go_on(crew, "eve")
    await crew.clock.advance(1)
    await heir.prompt("Use tabs")
    await heir.stop()
    await heir.leave()
    await crew.briefs(2)
    await crew.clock.advance(7201)

    last, told = await go_on(crew, task)

    assert told.index("> Add coupon codes") < told.index("> Use tabs")
    assert crew.hub.board.tasks[task].holder_id == last.link.session.agent_id


async def test_the_first_terminal_learns_with_its_next_prompt_what_was_said_meanwhile(crew, eve):
    await eve.hit_limit("Add coupon codes")
    heir, _ = await go_on(crew, "eve")
    await heir.prompt("Use tabs")
    await heir.stop()
    await heir.leave()
    await crew.briefs(2)
    await crew.clock.advance(7201)

    assert "> Use tabs" in await eve.ask("Carry on")
    assert "crewline-brief" not in await eve.ask("And the tests")


async def test_hosts_at_a_limit_are_told_with_their_times(crew, eve):
    brief = await eve.hit_limit("Add coupon codes")

    assert (await operate(crew, "continue.find"))[0].limited_until == {"claude": brief.resume_at}


@pytest.mark.parametrize(("typed", "hint"), [("codex", "--in codex"), ("evee", "Did you mean eve")])
async def test_a_slip_gets_a_hint(crew, eve, typed, hint):
    with pytest.raises(Refusal, match=hint):
        await operate(crew, "continue.find", what=typed)
