"""The benchmark's huge transcript, at a tenth of its size and with no host, peer or clock."""

import json
import re
import uuid

import pytest

from bench.handoff_scale import SHAPES, grow
from bench.handoff_session import PROMPTS, RULES, prompt_of

pytestmark = pytest.mark.slow


def played(cwd):
    """The rows of Claude Code's that matter here: prompts, commands with output, and replies."""
    parent = None
    for turn in range(PROMPTS):
        call = {"type": "tool_use", "id": f"toolu_{turn:08}", "name": "Bash"}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "passed\n" * 300}
        for role, content in (
            ("user", prompt_of(turn)),
            ("assistant", [{**call, "input": {"command": "pytest"}}]),
            ("user", [result]),
            ("assistant", "The code is in place."),
        ):
            row = {"type": role, "parentUuid": parent, "uuid": (parent := str(uuid.uuid4()))}
            row |= {"cwd": cwd, "timestamp": "now", "message": {"role": role, "content": content}}
            yield json.dumps(row, separators=(",", ":"))


def test_a_rule_in_the_first_prompt_survives_20_megabytes(world):
    cwd, session = str(world.project), str(uuid.uuid4())
    file = world.home / ".claude/projects" / re.sub(r"\W|_", "-", cwd) / f"{session}.jsonl"
    file.parent.mkdir(parents=True)
    grow(list(played(cwd)), file, 20_000_000, SHAPES["As played"])
    assert file.read_text().count(RULES[0]) == 1

    brief = world.cli("continue", session, "--print")

    assert re.search(f"^> .*{RULES[0]}$", brief, re.MULTILINE)
    assert re.search(r"the operator's messages \(.*left out\)", brief), "there were too many"
