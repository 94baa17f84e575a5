"""The real, pinned Codex CLI. A world's terminals share one daemon, as a user's do."""

import re
import subprocess

import tomlkit

from crewline.hosts.codex import HOST
from tests.support.host import KEY, NO_NETWORK, Host, give_workers, pinned
from tests.support.mock_responses import MockResponses
from tests.support.model import ToolUse
from tests.support.terminal import Terminal

PROMPT = "\u203a"


def binary():
    return pinned("@openai/codex-*/vendor/*/bin/codex").resolve()


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


class Codex(Host):
    """A world's sessions share one model too, since a flag for another would leave the daemon."""

    profile = HOST

    def __init__(self, world, *flags, resume=None):
        self.model = world.codex_model
        command = [binary(), *(["resume", resume] if resume else []), *flags]
        self.terminal = Terminal(world, command, NO_NETWORK)

    @classmethod
    def install(cls, world):
        cls.configure(world)
        world.cli("setup", "codex", "--yes")

    @staticmethod
    def configure(world):
        """As a user has it before Crewline comes."""
        (world.bin / "codex").symlink_to(binary())
        model = world.codex_model = world.cleanup.enter_context(MockResponses())
        home = world.home / ".codex"
        if "CODEX_HOME" in world.env:
            home = world.root / world.env["CODEX_HOME"]
        # Without this, its first start would copy 400 MB for the daemon to run from.
        (home / "packages/app-server-daemon").mkdir(parents=True)
        (home / "packages/app-server-daemon/current").symlink_to(binary().parents[1])
        provider = {
            "name": "mock",
            "base_url": f"{model.url}/v1",
            "wire_api": "responses",
            "experimental_bearer_token": KEY,
            "request_max_retries": 0,
            "stream_max_retries": 1,
        }
        config = {
            "model_provider": "mock",
            "features": {"daemon_updates": False},
            "tui": {"disable_paste_burst": True, "animations": False},
            "model_providers": {"mock": provider},
            "projects": {str(world.project): {"trust_level": "trusted"}},
        }
        (home / "config.toml").write_text(tomlkit.dumps(config))

    @staticmethod
    def headless(world, prompt):
        return world.spawn([binary(), "exec", prompt], NO_NETWORK, stdin=subprocess.DEVNULL)

    @staticmethod
    def daemons(world):
        return world.running("unix://")

    @classmethod
    def for_workers(cls, world):
        give_workers(world, NO_NETWORK)
        return world.codex_model

    @staticmethod
    def crew(tool, arguments=None, /, **more):
        return ToolUse(f"mcp__crewline__{tool}", arguments or more)

    @staticmethod
    def write(path, text):
        added = (f"+{line}" for line in text.splitlines())
        return ToolUse("apply_patch", patch(f"*** Add File: {path}", *added))

    @staticmethod
    def shell(command, **more):
        return ToolUse("exec_command", {"cmd": command, "login": False, **more})

    @property
    def conversation(self):
        return self.model.turns[-1].thread_id

    def ready(self):
        self.terminal.wait_until(lambda screen: re.search(r"^  GPT-.* · ", screen, re.MULTILINE))
        return self

    def draft(self, screen=None):
        """The prompt box lies between the last two rules."""
        parts = re.split(r"^─{20}.*$", screen or self.terminal.text, flags=re.MULTILINE)
        return parts[-2].replace(PROMPT, "").strip() if len(parts) > 2 else ""

    def clear(self):
        self._command("/clear", lambda screen: "done-turn" not in screen)
        self.ready()

    def compact(self):
        self._command(
            "/compact", lambda screen: "Context compacted" in screen.split("done-turn")[-1]
        )

    def enter_plan_mode(self):
        self._command("/plan", lambda screen: "Plan mode" in screen)

    def exit(self):
        self.type("/quit")
        self.terminal.press("\r")
        self.terminal.process.wait(30)

    def _command(self, text, is_done, tries=20):
        """It refuses a command for a moment after a turn's last words are on the screen."""
        refusal = f"'{text}' is disabled while a task is in progress"
        before = self.terminal.text.count(refusal)
        self.submit(text)
        self.terminal.wait_until(lambda screen: is_done(screen) or screen.count(refusal) > before)
        if not is_done(self.terminal.text):
            assert tries, self.terminal.text
            self._command(text, is_done, tries - 1)
