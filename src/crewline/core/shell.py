"""Spotting shell commands that would sweep away other agents' uncommitted edits."""

import re

MAX_COMMAND = 20_000

_GIT = re.compile(
    r"""(?:^|[;&|(`\n])[ \t]*(?:\w+=\S*[ \t]+){0,8}(?:(?:sudo|command|then|do)[ \t]+)?
        (?:[\w./-]{0,200}/)?git(?:[ \t]+(?:-[cC][ \t]+(?:"[^"]*"|'[^']*'|\S+)|--[\w-]+(?:=\S+)?))*
        [ \t]+(stash|checkout|switch|restore|reset|clean)(?![\w-])([^;&|)`\n]*)""",
    re.VERBOSE,
)


def sweeping_git_command(command: str) -> str | None:
    """The first such git command, as in `git stash`. A hint for a warning, not a parser."""
    for found in _GIT.finditer(command[:MAX_COMMAND]):
        if _sweeps(found[1], found[2].split()):
            return f"git {found[1]}"
    return None


def _sweeps(verb: str, arguments: list[str]) -> bool:
    words = set(arguments)
    match verb:
        case "checkout" | "switch":
            # A new branch that starts where the worktree stands changes no file.
            rest = [word for word in arguments if word not in ("-q", "--quiet") and ">" not in word]
            return not (len(rest) == 2 and rest[0] in ("-b", "-B", "-c", "-C", "--create"))
        case "stash":
            return not words & {"list", "show", "drop", "create"}
        case "reset":
            return bool(words & {"--hard", "--merge", "--keep"})
        case "restore":
            return "--staged" not in words or "--worktree" in words
        case _:
            return not any(re.fullmatch(r"--dry-run|-[a-z]*n[a-z]*", word) for word in words)
