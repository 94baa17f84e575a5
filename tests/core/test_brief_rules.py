"""The pure rules of briefs, thresholds and the watcher."""

from collections import namedtuple
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core import context, narrative, transcript
from crewline.core.briefs import Brief, ConversationLog, InHand, Parked, Reason
from crewline.core.context import Gauge
from crewline.core.errors import Refusal
from crewline.core.jobs import PATIENT, Failure, engines_for_parked, next_opening
from crewline.core.limits import Block, Trouble
from crewline.core.narrative import Narrative
from crewline.core.personas import Engine
from crewline.core.transcript import TranscriptEntry
from crewline.handoff.templating import default_template

sizes = st.integers(1000, 2_000_000)
lines = st.lists(st.text(max_size=20), max_size=30).map(tuple)


@pytest.mark.parametrize(
    ("typed", "read"),
    [("80%", "80%"), ("80 %", "80%"), ("150,000", "150000"), ("150k", "150000"), ("1m", "1000000")],
)
def test_a_threshold_is_read_as_people_type_it(typed, read):
    assert context.read_threshold(typed) == read


@pytest.mark.parametrize("typed", ["0.8", "80", "0%", "101%", "", "-5%", "lots"])
def test_a_doubtful_threshold_is_refused(typed):
    with pytest.raises(Refusal, match="such as 80%"):
        context.read_threshold(typed)


@given(st.integers(1, 100), sizes, st.floats(0.3, 1), st.none() | sizes)
def test_the_threshold_is_always_below_the_hosts_compaction(share, window, at, fresh):
    gauge = Gauge(0, window, int(window * at))
    usual = context.threshold(f"{share}%", gauge)
    assert usual <= context.threshold(f"{share}%", gauge, fresh) < gauge.compacts_at


@pytest.mark.parametrize(
    "reply",
    [
        "## Progress\n- Half.\n## Dead ends\nnone\n## Next step\n1. Test.",
        "Sure!\n```\n**Progress:** Half.\n**Dead Ends**\n- N/A\n### Next steps:\n* Test.\n```",
        "1. PROGRESS\r\nHalf.\r\n5. Next step: Test.",
    ],
)
def test_a_narrative_is_read_as_models_write_it(reply):
    assert narrative.parsed(reply) == Narrative(progress=("Half.",), next_step=("Test.",))


@given(st.lists(st.sampled_from(["## Progress\n", "Decisions:", "\n- "]) | st.text()).map("".join))
def test_any_reply_gives_bounded_lines_or_nothing(reply):
    told = narrative.parsed(reply) or Narrative()
    for items in asdict(told).values():
        assert len(items) <= 12
        assert all(len(each) <= 600 and len(each.splitlines()) == 1 for each in items)


def test_only_figures_without_evidence_are_marked():
    told = Narrative(progress=("1,200 rows in 3.5s, 41 tests, 97% of utf8 in v2/a1.py",))
    checked = narrative.checked(told, "wrote 1200 rows, took 3.5 s; 141 passed in 41ac9e-c97")
    assert checked.progress == (
        "1,200 rows in 3.5s, 41 (unverified) tests, 97% (unverified) of utf8 in v2/a1.py",
    )


@given(st.lists(lines, max_size=8))
def test_the_first_and_the_last_decision_survive_any_chain(later):
    chain = Narrative(decisions=("the first",))
    for decisions in [*later, ("the very last of all these",)]:
        chain = narrative.following(chain, Narrative(decisions=decisions))
    assert (chain.decisions[0], chain.decisions[-1]) == ("the first", "the very last of all these")
    assert len(chain.decisions) <= 40


def test_a_command_that_has_since_passed_is_not_listed_as_failing():
    def run(command, has_failed):
        return TranscriptEntry("tool", command, "Bash", "out", is_shell=True, has_failed=has_failed)

    runs = [run("make", True), run("lint", True), run("make", False)]
    found = transcript.findings(runs, ["Fix #12 and a/b#3 in UTF-8, colour #000, see OPS-4"])
    assert [each.command for each in found.failures] == ["lint"]
    assert found.references == ("#12", "a/b#3", "OPS-4")


@given(st.lists(st.text(max_size=3000), max_size=60), st.integers(1000, 20_000))
def test_an_excerpt_keeps_the_end_within_its_room(texts, room):
    said = [TranscriptEntry("prompt", each) for each in [*texts, "the end"]]
    excerpt = transcript.excerpt(said, room)
    assert excerpt.endswith("the end")
    assert len(excerpt) <= room + 2 * len(said) + 30


Attempt = namedtuple("Attempt", "host at")


def plan(reason=Reason.CRASH, failed=(), fallback=(), limited=None, has_command=False, **parked):
    work = Parked(**{"own_host": "claude", **parked})
    brief = Brief(
        "b",
        "p",
        "a",
        "bob",
        "claude",
        "/",
        reason,
        100,
        "",
        ConversationLog(),
        {},
        InHand(),
        parked=work,
    )
    own, others = Engine("command" if has_command else work.own_host), map(Engine, fallback)
    limits = (limited or {}).items()
    blocks = {Engine(host): Block(Trouble.LIMIT, 0, until, True) for host, until in limits}
    runnable = ("claude", "codex", "gemini", *(["command"] if has_command else []))
    engines = engines_for_parked(brief, own, list(others), settle=300)
    engines = {engine: at for engine, at in engines.items() if engine.host in runnable}
    failures = [Failure(Engine(each.host), each.at, "", is_lasting=True) for each in failed]
    opening = next_opening(engines, PATIENT, failures, blocks, {}, now=100)
    return opening and Attempt(opening.engine.host, opening.at)


@pytest.mark.parametrize(
    ("case", "attempt"),
    [
        ({}, Attempt("claude", 400)),
        ({"reason": Reason.LIMIT}, Attempt("claude", 100)),  # it has been lifted
        ({"resume_at": 9000, "limited": {"claude": 9000}}, Attempt("claude", 9003)),
        ({"fallback": ["claude", "codex"], "limited": {"claude": 9000}}, Attempt("codex", 100)),
        ({"fallback": ["codex", "gemini"], "limited": {"codex": 500}}, Attempt("gemini", 100)),
        ({"fallback": ["codex"], "limited": {"claude": 900, "codex": 700}}, Attempt("codex", 703)),
        (
            {"reason": Reason.HANDED, "resume_at": 800, "fallback": ["codex"]},
            Attempt("claude", 800),
        ),
        ({"failed": [Attempt("claude", 100)]}, Attempt("claude", 1900)),
        ({"failed": [Attempt("claude", 100)] * 2, "fallback": ["codex"]}, Attempt("codex", 3700)),
        ({"failed": [Attempt("claude", 100)] * 3}, None),
        ({"needs_person": True, "fallback": ["codex"]}, None),
        ({"own_host": "generic"}, None),
        ({"own_host": "generic", "has_command": True}, Attempt("command", 400)),
        ({"fallback": ["command"]}, Attempt("claude", 400)),
    ],
)
def test_the_watcher_picks_the_host_that_is_free_soonest(case, attempt):
    assert plan(**case) == attempt


@pytest.mark.parametrize(
    "template",
    [
        "## Risks (a+b)\nAny.\n## Decisions\nAny.\n<facts>{{ facts }}</facts>",
        "# Brief\r\n### 1. **Risks (a+b):** \r\n### Decisions ##\r\n### Facts\r\n\r\n{{ facts }}",
    ],
)
def test_a_templates_headings_are_the_narratives_sections(template):
    asked = narrative.headings_in(template)

    assert asked == ("Risks (a+b)", "Decisions")
    assert narrative.parsed("Decisions: Cents.", asked) == Narrative(decisions=("Cents.",))
    assert narrative.parsed("# RISKS (A+B)\n- One.", asked).others == {"Risks (a+b)": ("One.",)}
    assert narrative.parsed("## Risks (a+b)\nnone", asked) is None
    assert narrative.headings_in(default_template("narrative.md")) == narrative.USUAL
