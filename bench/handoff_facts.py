"""What Crewline, seshport and baton-agents each hand to a successor, from the same transcript."""

import json
import re
import subprocess
from pathlib import Path

from bench.handoff_session import SECRETS

OURS, SESHPORT = "Crewline", "seshport"
MOST_OF_SESHPORTS_SIZE = 1 / 5
_OTHER_HOST = {"claude": "codex", "codex": "claude"}


def handed_over(world, recording, peers):
    """The text that the successor would get, by tool. `peers` is the folder of their programs."""

    def run(program, *arguments):
        command = [peers / program, *arguments]
        options = {"cwd": world.project, "env": world.env, "stdin": subprocess.DEVNULL}
        return subprocess.check_output(command, text=True, timeout=300, **options)

    def baton(*flags):
        move = ["move", "--from", recording.host, "--to", target, "--session", recording.session_id]
        return run("baton", *move, "--dry-run", *flags).partition("\n\n")[2]

    target = _OTHER_HOST[recording.host]
    # seshport goes last, since it writes a session that the others might find.
    return {
        OURS: world.cli("continue", recording.session_id, "--print"),
        "baton": baton(),
        "baton --full": baton("--full"),
        SESHPORT: _messages(Path(run("seshport", recording.transcript, target).splitlines()[0])),
    }


def lost(facts, text):
    """Layout does not count, nor the `!` or `/name` before a command, which hosts store apart."""
    text = " ".join(text.split())

    def is_kept(fact):
        lines = re.sub(r"^(?:!|/\w+ )", "", fact).splitlines()
        return all(" ".join(line.split()) in text for line in lines)

    return [each for each in facts if not is_kept(each)]


def report(recording, texts):
    """Prints a table, and what each tool has lost. Returns whether a target was missed."""

    def row(label, measure):
        print(f"| {label} | {' | '.join(f'{measure(text):,}' for text in texts.values())} |")

    def row_of(label, facts):
        row(f"{label}, of {len(facts)}", lambda text: len(facts) - len(lost(facts, text)))

    def leaked(text):
        return sum(secret[-20:] in text for secret in SECRETS)

    every = [fact for facts in recording.facts.values() for fact in facts]
    print(f"\n{recording.host}: {recording.transcript.stat().st_size:,} bytes of transcript\n")
    print(f"| Measure | {' | '.join(texts)} |\n|---|{'--:|' * len(texts)}")
    for kind, facts in recording.facts.items():
        row_of(kind, facts)
    row_of("All facts", every)
    row(f"Secrets leaked, of {len(SECRETS)}", leaked)
    row("Characters", len)
    print()
    for tool, text in texts.items():
        if missing := lost(every, text):
            print(f"{tool} lost: {'; '.join(each.splitlines()[0] for each in missing)}")
    share = len(texts[OURS]) / len(texts[SESHPORT])
    targets = {
        "Every fact": not lost(every, texts[OURS]),
        "No secret": not leaked(texts[OURS]),
        f"At most 1/5 of seshport's size ({share:.3f})": share <= MOST_OF_SESHPORTS_SIZE,
    }
    for target, is_met in targets.items():
        print(f"{target}: {'met' if is_met else 'MISSED'}", flush=True)
    return not all(targets.values())


def _messages(session_file):
    """Only what a model would read: not the JSON around it, nor Codex's copies for the screen."""
    texts = []
    for row in map(json.loads, session_file.read_bytes().splitlines()):
        message = row["payload"] if row["type"] == "response_item" else row.get("message", {})
        content = message.get("content", [])
        texts += [content] if isinstance(content, str) else [each["text"] for each in content]
    return "\n".join(texts)
