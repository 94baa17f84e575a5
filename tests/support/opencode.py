"""The real, pinned opencode."""

import contextlib
import json
import re
import sqlite3

from crewline.hosts.opencode import HOST
from crewline.hosts.opencode.plugin import TOOL_PREFIX
from tests.support.host import KEY, NO_NETWORK, Host, give_workers, pinned
from tests.support.mock_chat import SIDE_REPLY, MockChat
from tests.support.model import ToolUse
from tests.support.terminal import COLUMNS, Terminal

PATCHING_MODEL = "gpt-5"
"""opencode gives a model of this name `apply_patch` in place of `write` and `edit`."""
_SIDEBAR_COLUMN = COLUMNS - 42


def binary():
    return pinned("opencode-*-*/bin/opencode")


def environment(model, settings=None):
    limits = {"limit": {"context": 200_000, "output": 4000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": KEY},
        "models": {"plain": limits, PATCHING_MODEL: limits},
    }
    mock = {
        "model": "mock/plain",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
        "snapshot": False,  # it would run git twice for each request
    }
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps(mock | (settings or {})),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "npm_config_offline": "true",  # or it waits a minute for its plugins' type declarations
        **NO_NETWORK,
    }


def sessions(world):
    """The ids of all that it has stored, hidden ones too."""
    file = world.home / ".local/share/opencode/opencode.db"
    with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
        return {each for (each,) in database.execute("SELECT id FROM session")}


class Opencode(Host):
    profile = HOST

    def __init__(self, world, *, resume=None, settings=None):
        self.model = world.cleanup.enter_context(MockChat())
        command = [binary(), *(["--session", resume] if resume else [])]
        self.terminal = Terminal(world, command, environment(self.model, settings))

    @classmethod
    def install(cls, world):
        (world.bin / "opencode").symlink_to(binary())
        world.cli("setup", "opencode", "--yes")

    @classmethod
    def for_workers(cls, world):
        model = world.cleanup.enter_context(MockChat())
        give_workers(world, environment(model))
        return model

    @staticmethod
    def crew(tool, arguments=None, /, **more):
        return ToolUse(TOOL_PREFIX + tool, arguments or more)

    @staticmethod
    def write(path, text):
        return ToolUse("write", {"filePath": str(path), "content": text})

    @staticmethod
    def patch(*lines):
        text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
        return ToolUse("apply_patch", {"patchText": text})

    @staticmethod
    def shell(command):
        return ToolUse("bash", {"command": command})

    @property
    def conversation(self):
        return self.model.turns[-1].headers["x-opencode-session-id"]

    def ready(self):
        self.terminal.wait_until(lambda screen: " · plain" in screen or " · gpt" in screen, 90)
        return self

    def draft(self, screen=None):
        """The prompt box is the last run of lines with a bar, and ends with the mode."""
        boxes = re.findall(r"(?:^ *┃.*\n)+(?= *╹)", screen or self.terminal.text, re.MULTILINE)
        return " ".join(boxes[-1].replace("┃", "").split()) if boxes else ""

    def sidebar(self, screen=None):
        """Its lines, as one."""
        lines = (screen or self.terminal.text).splitlines()
        return " ".join(" ".join(line[_SIDEBAR_COLUMN:] for line in lines).split())

    def toast(self, screen=None):
        """Its text, without the spaces at which it wraps. It lies between two bars."""
        lines = re.findall(r"┃([^┃\n]{1,60})┃", screen or self.terminal.text)
        return "".join("".join(lines).split())

    def shows(self, text):
        words = "".join(text.split())
        self.terminal.wait_until(
            lambda screen: words in self.toast(screen) or words in "".join(screen.split())
        )

    def command(self, name):
        self.type(name)
        self.terminal.press("\r")

    def clear(self):
        self.command("/new")
        self.terminal.wait_for("Ask anything")

    def compact(self):
        self.command("/compact")
        self.terminal.wait_until(lambda screen: SIDE_REPLY in screen.partition("Compaction")[2])

    def exit(self):
        self.command("/exit")
        self.terminal.process.wait(30)
