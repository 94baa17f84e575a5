"""A full context on the real Codex: it compacts, and the same agent goes on from a brief."""

import threading
import time

import pytest

from crewline.hosts.host import Capability
from tests.support.codex import Codex
from tests.support.model import Reply, ToolUse, calls
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

BRIEF = "<crewline-brief"
LIMIT = 100_000
FIRST_REQUEST = "Add discounts to the cart, see #12"
FIRST_SUMMARY = """**Current progress**
- Wrote cart.py; 73,519 lines so far.
### Key decisions made
- Prices stay in whole cents.
## Risks
- Rounding.
## What remains
- Run the tests."""

crew, shell = Codex.crew, Codex.shell


def test_the_same_agent_goes_on_after_a_compaction(world, watcher):
    world.write_settings("wake.retry_seconds = 3600\nhandoff.threshold = 50000")
    (world.state / "templates").mkdir()
    (world.state / "templates/narrative.md").write_text("## Progress\n## Risks\n## Next step")
    Codex.install(world)
    config = world.home / ".codex/config.toml"
    config.write_text(f"model_auto_compact_token_limit = {LIMIT}\n{config.read_text()}")
    bob = Codex(world).ready()

    # Starting it takes seconds, so these are the links of one chain.
    it_compacts_mid_turn_with_lease_task_and_mail(world, watcher, bob)
    it_gets_the_facts_when_the_summary_is_shapeless(watcher, bob)
    it_compacts_when_one_result_fills_the_context(world, watcher, bob)
    it_gets_a_long_brief_whole_after_the_operator_compacts(watcher, bob)
    it_gets_the_brief_at_the_next_prompt_when_the_summary_fails(watcher, bob)

    briefs = [each for each in world.json("briefs") if each["reason"] == "compaction"]
    del briefs[4]  # that of the compaction that failed
    assert [each["previous"] for each in briefs] == [None, *(each["id"] for each in briefs[:4])]
    fifth = bob.model.turns[-1].text
    assert fifth.count(BRIEF) == 1
    assert FIRST_REQUEST in fifth.partition(f'{BRIEF} id="{briefs[4]["id"]}"')[2]
    assert "Prices stay in whole cents." in fifth
    a_usage_limit_parks_a_brief_with_its_reset_time(world, watcher, bob)


def it_compacts_mid_turn_with_lease_task_and_mail(world, watcher, bob):
    assert Capability.HANDOFF_IN_PLACE in Codex.profile.lacks
    task = watcher.client.task("create", title="Discounts").id
    mail_is_sent = threading.Event()
    bob.model.narratives.append(Reply(text=FIRST_SUMMARY, gate=mail_is_sent))
    bob.model.script(
        calls(crew("status", name="bob"), crew("task", action="claim", id=task)),
        calls(crew("lease", resources=["src/"], ttl_seconds=999), input_tokens=60_000),
        calls(bob.write(world.project / "src/cart.py", "cents = True\n"), shell("ls no-such-file")),
        calls(ToolUse("no_such_tool")),
        calls(crew("peers"), input_tokens=LIMIT),
        Reply(text="went on", when=BRIEF),
    )

    bob.submit(FIRST_REQUEST)
    asked = eventually(lambda: next((r for r in bob.model.requests if r.is_for_brief), None), 45)
    bob_id = watcher.peer("bob").id
    sent = watcher.client.send("bob", "Use tabs.")
    mail_is_sent.set()

    after = bob.model.wait_for(BRIEF)
    assert len(bob.model.turns) == 6, "its own limit decides, not handoff.threshold"
    assert "use the Markdown headings Progress, Risks and Next step." in asked.text
    assert "Leased src/**" not in after.text, "the old conversation is gone"
    for fact in (
        "you are bob",
        "You hold leases on src/**",
        f"You are working on {task}",
        "Use tabs.",
        f"last request (not yet answered):\n> {FIRST_REQUEST}",
        "src/cart.py: added",
        "$ ls no-such-file\n> ls: cannot access",
        "no_such_tool",
        "## Next step\n- Run the tests.",
        "73,519 (unverified) lines",
        "## Risks\n- Rounding.",
    ):
        assert fact in after.text
    assert "Use tabs." not in after.user_text
    assert BRIEF not in after.user_text
    bob.terminal.wait_for("went on")
    watcher.wait_for_state("bob", "idle")
    peer, (brief,) = watcher.peer("bob"), world.json("briefs")
    assert (peer.id, peer.leases, peer.tasks) == (bob_id, ["src/**"], [task])
    assert watcher.state_of(sent.id) == "read"
    assert brief["tokens_before"] >= LIMIT
    bob.shows(f"{brief['id']}.md")


def it_gets_the_facts_when_the_summary_is_shapeless(watcher, bob):
    bob.model.narratives.append(Reply(text="I have nothing to say."))

    _, after = turn(watcher, bob, calls(shell("ls"), input_tokens=LIMIT))

    assert "This brief has facts only" in after.text
    bob.shows("facts only")


def it_compacts_when_one_result_fills_the_context(world, watcher, bob):
    (world.project / "big.txt").write_text("a line of filler text\n" * 700)

    _, after = turn(watcher, bob, calls(bob.read("big.txt"), input_tokens=LIMIT - 1000))

    assert "big.txt" in after.text.partition(BRIEF)[2]
    assert "filler" not in after.text, "no turn was sent with the full context"


def it_gets_a_long_brief_whole_after_the_operator_compacts(watcher, bob):
    words = "\u4ef7\u683c" * 5500
    turn(watcher, bob, calls(crew("handoff", to="fresh", text=words)))

    bob.compact()
    (after,) = turn(watcher, bob)

    assert words in after.newest_text
    assert "last request (answered)" in after.newest_text
    assert "more characters" not in after.newest_text


def it_gets_the_brief_at_the_next_prompt_when_the_summary_fails(watcher, bob):
    assert Capability.FAILED_SUMMARY in Codex.profile.lacks
    bob.model.narratives.append(Reply(status=400, text="no summary today"))
    bob.model.script(calls(shell("ls"), input_tokens=LIMIT))
    bob.submit("left unanswered")
    bob.shows("no summary today")
    watcher.wait_for_state("bob", "idle")

    (after,) = turn(watcher, bob)

    assert "last request (interrupted):\n> left unanswered" in after.text


def a_usage_limit_parks_a_brief_with_its_reset_time(world, watcher, bob):
    for hours, tells_limits in ((2, False), (3, True)):
        reset = int(time.time()) + hours * 3600
        bob.model.tells_limits = tells_limits
        bob.model.script(Reply(limited_until=reset))

        bob.submit(f"over the limit for {hours} hours")

        near = pytest.approx(reset, abs=0 if tells_limits else 60)  # its notice has no seconds
        eventually(lambda near=near: world.json("briefs")[-1]["resume_at"] == near, 30)
        watcher.wait_for_state("bob", "limited")


def test_a_summary_that_openai_encrypts_is_no_cause_for_a_warning(world, watcher):
    Codex.install_on_openai(world)
    bob = Codex(world).ready()
    bob.turn()
    turn(watcher, bob, calls(crew("status", name="bob")))

    bob.compact()
    (after,) = turn(watcher, bob)

    assert "compaction" in [item["type"] for item in after.items]
    assert BRIEF in after.newest_text
    assert "facts only" not in after.text + bob.terminal.text
    assert [each["warnings"] for each in world.json("briefs")] == [[]]


def test_a_killed_run_leaves_a_brief_with_its_steps(world, watcher):
    Codex.install(world)
    never = threading.Event()
    world.codex_model.script(calls(shell("ls no-such-file")), Reply(gate=never))
    run = Codex.headless(world, FIRST_REQUEST)
    world.codex_model.wait_for("No such file")

    run.kill()

    (brief,) = eventually(lambda: world.json("briefs"), 30)
    eventually(lambda: "$ ls no-such-file" in world.cli("briefs", brief["id"]))
    never.set()


def turn(watcher, bob, *replies):
    requests = bob.turn(*replies)
    watcher.wait_for_state("bob", "idle")
    return requests
