"""Which folders Gemini CLI trusts. It goes by path alone, so a worktree has to inherit by ours."""

import os
from pathlib import Path

from crewline.hosts import jsonc
from crewline.hosts.gemini import HOST
from crewline.workers.runner import Environment

_VARIABLE = "GEMINI_CLI_TRUST_WORKSPACE"


def inherited(folder: str, original: str, environment: Environment) -> dict[str, str]:
    """The variable that trusts `folder`, if `original` is trusted and nothing is said of it."""
    usual = Path(HOST.folder(environment), "trustedFolders.json")
    rules = jsonc.read_object(Path(environment.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual))
    is_open = _VARIABLE not in environment and not _level(rules, folder)
    is_trusted = _level(rules, original) in ("TRUST_FOLDER", "TRUST_PARENT")
    return {_VARIABLE: "true"} if is_open and is_trusted else {}


def _level(rules: dict[str, object], folder: str) -> object:
    """As in the host, the longest rule that covers it."""
    for path, level in sorted(rules.items(), key=lambda rule: -len(rule[0])):
        covered = os.path.dirname(path) if level == "TRUST_PARENT" else path
        if os.path.isabs(covered) and Path(folder).is_relative_to(os.path.realpath(covered)):
            return level
    return None
