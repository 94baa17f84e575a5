"""A long session of realistic size on a real host, and the facts that are planted in it.

Crewline is not installed while it is played, so no hook tells Crewline what the peers can't know.
"""

import random
import sysconfig
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tests.support.claude import Claude
from tests.support.long_session import SECRET, say
from tests.support.model import ToolUse, calls
from tests.support.waiting import eventually

PROMPTS, READS_A_TURN = 30, 5
FILE_BYTES = range(2_000, 16_000)
SECRETS = (SECRET, "ghp_" + "Hn4Tq9Wc2Rb7" * 3)
"""One is typed into a prompt, and the other lies in a file that the agent reads."""

RULES = {
    0: "keep every amount in whole cents",
    1: "never edit the vendored folder",
    4: "don't add any new dependency",
    8: "the public names stay as they are",
    11: "always log through the audit channel",
    14: "Norway is handled by another team",
    17: "no network calls in unit tests",
    21: "use British spelling in messages",
    25: "leave the migrations to me",
}
"""By turn. Some are worded as rules, and some are only meant as such."""
DECISIONS = {
    1: "I chose banker's rounding because the ledger export expects it.",
    5: "It turns out that the retry loop charges a card twice.",
    7: "I dropped the lookup cache, since it served stale prices.",
    10: "Refunds now go through the outbox instead of a direct call.",
    13: "The flaky test was caused by the clock at midnight.",
    18: "I decided to apply coupons before tax.",
    22: "The importer must run before the nightly settlement.",
    26: "I tried a database trigger first, and it deadlocks under load.",
}
"""By turn. They stand at the start, in the middle and at the end of a reply, in rotation."""

_TOPICS = ("tax", "shipping", "refunds", "rounding", "coupons", "currency")
_JOBS = ("tidy up", "add validation to", "speed up", "write tests for", "document")
_SENTENCES = (
    "I went through the callers of the {} code and moved the shared part into one helper.",
    "The {} module now takes its settings as an argument, which makes it easier to test.",
    "Two of the {} functions did the same work, so one of them now calls the other.",
    "I added cases for an empty order and for a very large one to the {} tests.",
    "The error messages about {} now name the order and the field that is wrong.",
    "Existing callers of the {} functions behave as they did before the change.",
    "The docstrings in the {} module describe the arguments and what comes back.",
    "I ran the suite after the last edit, and all 60 of the {} tests pass.",
    "There is a little duplication left in the {} fixtures, which can wait for later.",
    "The type hints for {} are complete, and the linter has nothing to say about them.",
    "A long function in the {} path is split in three, each with a single job.",
    "If you like, I can do the same for the reports that depend on {} next.",
)
_SCRIPTS = {
    "test.sh": "n=0\nwhile [ $n -lt 60 ]; do n=$((n + 1))\n"
    '  echo "tests/test_$1.py::test_order_with_${n}_lines PASSED"\ndone\necho "60 passed"\n',
    "generate.sh": 'echo "RATE = 25" >> src/rates_table.py\n',
    "check-schema.sh": 'echo "column settled_on is missing from invoices" >&2\nexit 1\n',
}
_LAST_PROMPT = "Finish the gift cards next"


class Recording(NamedTuple):
    host: str
    session_id: str
    transcript: Path
    facts: dict[str, list[str]]
    """By kind."""


def prompt_of(turn):
    job, topic = _JOBS[turn % len(_JOBS)], _TOPICS[turn % len(_TOPICS)]
    rule = f", and {RULES[turn]}" if turn in RULES else ""
    return f"Now {job} the {topic} code{rule}"


def record(world, host):
    """Plays the session up to a usage limit, and ends the host."""
    files = _fill_project(world)
    host.configure(world)
    flags = (None, "--allowedTools", "Bash(sh:*)") if host is Claude else ()
    session, facts = host(world, *flags).ready(), defaultdict(list)
    for turn in range(PROMPTS):
        _play_turn(session, turn, files[turn * READS_A_TURN :][:READS_A_TURN], facts)
        if turn == PROMPTS // 2:
            session.compact()
    words, state = session.give_every_input()
    facts["The operator's other words"] = [*words, _LAST_PROMPT]
    facts["Plan, to-dos, reports and the like"] = state
    session_id = session.conversation
    session.hit_limit(_LAST_PROMPT)
    (transcript,) = world.home.glob(f".{host.profile.name}/**/*{session_id}.jsonl")
    eventually(lambda: _LAST_PROMPT in transcript.read_text())
    session.kill()
    return Recording(host.profile.name, session_id, transcript, dict(facts))


def _fill_project(world):
    """Its source files are modules of Python's own library, so that they read as code does."""
    library = Path(sysconfig.get_path("stdlib"))
    folders = ("", "asyncio/", "email/", "importlib/", "multiprocessing/", "unittest/", "xml/*/")
    modules = sorted(each for folder in folders for each in library.glob(f"{folder}*.py"))
    modules = [each for each in modules if each.stat().st_size in FILE_BYTES]
    files = [f"src/{_TOPICS[n % len(_TOPICS)]}_{n}.py" for n in range(PROMPTS * READS_A_TURN)]
    for number, file in enumerate(files):
        (world.project / file).write_bytes(modules[number % len(modules)].read_bytes())
    others = {**_SCRIPTS, "src/rates_table.py": "", "deploy.conf": f"GITHUB_TOKEN={SECRETS[1]}\n"}
    for name, text in others.items():
        (world.project / name).write_text(text)
    world.git("add", ".")
    world.git("commit", "-m", "Grow")
    return files


def _play_turn(session, turn, files, facts):
    topic, prompt = _TOPICS[turn % len(_TOPICS)], prompt_of(turn)
    reads = (_read(session, each) for each in files)
    steps = [calls(*reads, text=f"Let me look at the {topic} code first.")]
    if turn in RULES:
        facts["Rules in prompts"].append(RULES[turn])
    if turn == 2:
        prompt += f" with {SECRETS[0]}"
        steps.append(calls(session.shell("cat deploy.conf")))
    if turn % 10 == 3:
        facts["Changed files"].append(new := f"src/{topic}_rules_{turn}.py")
        text = (session.world.project / files[0]).read_text()
        steps.append(calls(session.write(session.world.project / new, text)))
    if turn == 6:
        facts["Changed files"].append("src/rates_table.py")
        steps.append(calls(session.shell("sh generate.sh")))
    if turn == 9:
        facts["A failing command and its error"] += ["sh check-schema.sh", "column settled_on"]
        steps.append(calls(session.shell("sh check-schema.sh")))
    steps.append(calls(session.shell(f"sh test.sh {topic}")))
    sentences = [each.format(topic) for each in random.Random(turn).sample(_SENTENCES, 10)]
    if turn in DECISIONS:
        facts["Decisions and findings in replies"].append(DECISIONS[turn])
        sentences.insert(list(DECISIONS).index(turn) % 3 * 5, DECISIONS[turn])
    say(session, prompt, *steps, last=" ".join(sentences) + "\n\n")  # its end mark must not wrap


def _read(session, file):
    if isinstance(session, Claude):
        return ToolUse("Read", {"file_path": str(session.world.project / file)})
    return session.read(file)
