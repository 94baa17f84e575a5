"""The real, pinned Gemini CLI."""

import contextlib
import json
import re
import shutil
import time

from crewline.hosts.gemini import HOST
from tests.support.host import KEY, NO_NETWORK, Host, give_workers, pinned
from tests.support.mock_gemini import MockGemini
from tests.support.model import ToolUse
from tests.support.terminal import Terminal

NODE = shutil.which("node")  # looked up before a world replaces PATH
MODEL = "gemini-3.8-flash"
PLACEHOLDER = "Type your message"
_PASTE_SECONDS = 0.1
_MAY_LIST = """[[rule]]
toolName = "run_shell_command"
commandPrefix = "ls"
decision = "allow"
priority = 1
"""


def command(*arguments):
    return [NODE, pinned("@google/gemini-cli/bundle/gemini.js"), *arguments]


def environment(model):
    return {
        "GEMINI_API_KEY": KEY,
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        **NO_NETWORK,
    }


class Gemini(Host):
    profile = HOST

    def __init__(self, world, *flags, mode="auto_edit", resume=None):
        self.model = world.cleanup.enter_context(MockGemini())
        self._chats = world.home / ".gemini/tmp"
        session = ["--resume", resume] if resume else []
        self.terminal = Terminal(
            world,
            command("--model", MODEL, "--approval-mode", mode, *session, *flags),
            environment(self.model),
        )
        if resume:  # it takes a prompt before it has loaded the history, which then replaces it
            self.terminal.wait_for("done-turn")

    @classmethod
    def install(cls, world):
        cls.configure(world)
        world.cli("setup", "gemini", "--yes")

    @staticmethod
    def configure(world):
        """As a user has it before Crewline comes."""
        (world.bin / "gemini").symlink_to(command()[1])
        if not (world.bin / "node").exists():
            (world.bin / "node").symlink_to(NODE)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "tools": {"useRipgrep": False},
            "ui": {"showSpinner": False},
        }
        (world.home / ".gemini/policies").mkdir(parents=True)
        (world.home / ".gemini/policies/tests.toml").write_text(_MAY_LIST)
        (world.home / ".gemini/settings.json").write_text(json.dumps(settings))

    @classmethod
    def for_workers(cls, world):
        model = world.cleanup.enter_context(MockGemini())
        give_workers(world, environment(model) | {"GEMINI_MODEL": MODEL})
        return model

    @staticmethod
    def crew(tool, arguments=None, /, **more):
        return ToolUse(f"mcp_crewline_{tool}", arguments or more)

    @staticmethod
    def write(path, text):
        return ToolUse("write_file", {"file_path": str(path), "content": text})

    @staticmethod
    def shell(command):
        return ToolUse("run_shell_command", {"command": command})

    @staticmethod
    def read(path):
        """Its shell may lose the end of a quick, long output."""
        return ToolUse("read_file", {"file_path": path})

    @property
    def conversation(self):
        latest = max(self._chats.glob("*/chats/*.jsonl"), key=lambda file: file.stat().st_mtime)
        return json.loads(latest.read_text().partition("\n")[0])["sessionId"]

    def ready(self):
        self.terminal.wait_for(PLACEHOLDER)
        return self

    def draft(self, screen=None):
        """The prompt box is the last line that starts with a prompt sign, above the footer."""
        boxes = re.findall(r"^ [>*] (.*)$", screen or self.terminal.text, flags=re.MULTILINE)
        return boxes[-1].strip() if boxes and PLACEHOLDER not in boxes[-1] else ""

    def type(self, text):
        super().type(text)
        time.sleep(_PASTE_SECONDS)  # an Enter right after other keys counts as pasted

    def clear(self):
        self._command("/clear", lambda screen: "done-turn" not in screen)
        self.ready()

    def compact(self):
        self._command("/compress", lambda screen: "Chat history compressed" in screen)

    def exit(self):
        self._command("/quit", lambda screen: "Agent powering down" in screen)
        self.terminal.process.wait(30)

    def _command(self, text, is_done):
        """It ignores a command while it finishes a turn, so Enter may be needed again."""
        self.type(text)
        for _ in range(45):
            if self.draft() == text:
                self.terminal.press("\r")
            with contextlib.suppress(TimeoutError):
                return self.terminal.wait_until(is_done, seconds=1)
        raise TimeoutError(f"{text} left the screen at:\n{self.terminal.text}")
