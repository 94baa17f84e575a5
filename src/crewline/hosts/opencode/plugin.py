"""The two files of the opencode plugin. Each holds all that it needs, so either can be linked."""

import json
from collections.abc import Callable
from importlib.resources import files

SERVER = "plugins/crewline.js"
SIDEBAR = "crewline-sidebar.tsx"
SIDEBAR_HOST = "opencode-sidebar"
TOOL_PREFIX = "crew_"
MARK = "// Written by `crewline setup`, which undoes any edit."

_IMPORT = "import { connect } from './bridge.js'\n"


def plugin_files(command: Callable[[str], list[str]]) -> dict[str, str]:
    """`command` gives the bridge's command line for a host."""

    def bundled(source: str, host: str) -> str:
        bridge = _source("bridge.js").replace("BRIDGE_ARGV", json.dumps(command(host)))
        return _source(source).replace(_IMPORT, f"{MARK}\n\n{bridge}")

    return {SERVER: bundled("server.js", "opencode"), SIDEBAR: bundled("sidebar.tsx", SIDEBAR_HOST)}


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
