"""The real, pinned Claude Code in a terminal, talking to a scripted model of its own."""

import json
import re
import time
import uuid
from pathlib import Path

from tests.support.mock_anthropic import MockAnthropic, Reply, ToolUse
from tests.support.terminal import Terminal

HOSTS = Path(__file__).parents[2] / ".dev/hosts/node_modules"
PROMPT = "\u276f"
KEY = "dummy-key"
DEAD_PROXY = "http://127.0.0.1:9"


def binary():
    found = sorted(HOSTS.glob("@anthropic-ai/claude-code-*/claude"))
    assert found, "The pinned Claude Code is missing. Run the tests with scripts/test."
    return found[0]


def install(world):
    settings = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY], "rejected": []},
        "projects": {str(world.project): {"hasTrustDialogAccepted": True}},
        "hasSeenAutoDefaultNudge": True,
    }
    (world.home / ".claude.json").write_text(json.dumps(settings))
    world.cli("setup", "claude", "--yes")


def environment(model):
    return {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "0",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "HTTPS_PROXY": DEAD_PROXY,
        "NO_PROXY": "127.0.0.1",
    }


def crew(tool, arguments=None, /, **more):
    """A scripted call of one of Crewline's tools."""
    return ToolUse(f"mcp__plugin_crewline_crew__{tool}", arguments or more)


def calls(*tools, **options):
    return Reply(tools=list(tools), **options)


def answer(text):
    """A scripted reply to whichever question the model has just been shown."""

    def arguments(request):
        return {"reply_to": re.findall(r'reply_to="(m-\w+)", text', request.text)[-1], "text": text}

    return crew("send", arguments)


class Claude:
    def __init__(self, world, name=None, *flags, mode="acceptEdits", resume=None, env=None):
        self.model = world.cleanup.enter_context(MockAnthropic())
        self.session_id = resume or str(uuid.uuid4())
        session = ["--resume" if resume else "--session-id", self.session_id]
        self.terminal = Terminal(
            world,
            [binary(), "--permission-mode", mode, *session, *flags],
            {**environment(self.model), **({"CREWLINE_NAME": name} if name else {}), **(env or {})},
        )

    def ready(self):
        self.terminal.wait_for(PROMPT)
        return self

    def type(self, text):
        self.terminal.press(text)
        self.terminal.wait_until(lambda screen: text in self.draft(screen))

    def submit(self, text):
        self.type(text)
        self.terminal.press("\r")
        self.terminal.wait_until(lambda screen: text not in self.draft(screen))

    def draft(self, screen=None):
        """What is in the prompt box, which lies between the last two rules."""
        parts = re.split(r"^─{20}.*$", screen or self.terminal.text, flags=re.MULTILINE)
        return parts[-2].replace(PROMPT, "").strip() if len(parts) > 2 else ""

    def turn(self, *replies):
        """Prompt it, play `replies`, and return the requests of that turn once it has ended."""
        mark, began = f"turn-{uuid.uuid4().hex[:8]}", time.time()
        self.model.script(*replies, Reply(text=f"done-{mark}"))
        self.submit(mark)
        self.terminal.wait_for(f"done-{mark}")
        return [request for request in self.model.turns if request.time >= began]

    def result_of(self, tool):
        """What the model is shown after it makes one call."""
        return self.turn(calls(tool))[1].newest_text

    def exit(self):
        self.type("/exit")
        self.terminal.press("\r")
        self.terminal.process.wait(30)
