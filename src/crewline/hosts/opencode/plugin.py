"""The two files of the opencode plugin. Each holds all that it needs, so either can be linked."""

import json
from collections.abc import Callable

from crewline.hosts import scripts

SERVER = "plugins/crewline.js"
SIDEBAR = "crewline-sidebar.tsx"
SIDEBAR_HOST = "opencode-sidebar"
TOOL_PREFIX = "crew_"
MARK = "// Written by `crewline setup`, which undoes any edit."


def plugin_files(command: Callable[[str], list[str]]) -> dict[str, str]:
    """`command` gives the bridge's command line for a host."""

    def bundled(source: str, host: str) -> str:
        whole = scripts.bundled(__package__, source)
        # The sidebar's first line must stay first: it tells how to compile the rest.
        marked = whole.replace("\n\n", f"\n{MARK}\n\n", 1)
        return marked.replace("BRIDGE_ARGV", json.dumps(command(host)))

    return {SERVER: bundled("server.js", "opencode"), SIDEBAR: bundled("sidebar.tsx", SIDEBAR_HOST)}
