"""What the result of a check is worth. No I/O."""

import re

from crewline.core.text import quoted
from crewline.pipelines.run import Check, Run, Sight

_MISSING = re.compile(
    r"python[\d.]*: (No module named|can't open file)|Missing script: |Couldn't find a script named"
    r"|error Command \S+ not found|Failed to spawn: |Command not found: |no such command: "
    r"|No rule to make target '[^']*'\.|No targets specified and no makefile|\] Error 127$"
    r"|^sh: 0: (cannot|Can't) open ",
    re.MULTILINE,
)
"""How launchers say that there is nothing to launch, with an exit code like a failed test's."""

_DOUBTS = {
    Sight.BLIND: (
        "it also passes when the worktree's source files are spoilt, so it does not test this "
        "branch's code"
    ),
    Sight.NO_SOURCE: "no source file was found with which to probe it",
    Sight.UNKNOWN: "it ran out of time when it was probed",
}
_UNPROBED = "it has not been probed"


def never_began(check: Check) -> bool:
    return check.passed is False and bool(_MISSING.search(check.output))


def sight_of(run: Run, check: Check) -> Sight | None:
    trees = (check.tree,) if check.needs_own_probe else ("", check.tree)
    for each in run.findings:
        if each.command == check.command and each.tree in trees:
            return each.sight
    return None


def doubt(run: Run, check: Check) -> str:
    """Why a check that passed gets no tick, if it gets none."""
    sight = sight_of(run, check)
    if not check.passed or sight is Sight.SEES:
        return ""
    return _DOUBTS[sight] if sight else _UNPROBED


def warnings(run: Run) -> list[str]:
    """On each check that the latest probe left unverified."""
    latest = {each.command: each.sight for each in run.findings}
    return [
        warning(run, command, sight)
        for command, sight in latest.items()
        if sight is not Sight.SEES and command in run.pipeline.commands
    ]


def warning(run: Run, command: str, sight: Sight) -> str:
    if sight is not Sight.BLIND:
        return _unverified(command, sight)
    return f"{blindness(run, command)}. To change it: crewline runs resume {run.id} --check COMMAND"


def blindness(run: Run, command: str) -> str:
    if run.recipe.setup:
        fix = (
            "It may use the main checkout, or a copy that the setup built. Use what the setup "
            "installs in the worktree, install it editable, or build within the check"
        )
    else:
        fix = (
            "It may use the main checkout, as an editable install or a linked node_modules does. "
            "`crewline init` writes a setup that gives the next run's worktrees their own"
        )
    return f"{_unverified(command, Sight.BLIND)} {fix}"


def _unverified(command: str, sight: Sight) -> str:
    return f"The check {quoted(command, 200)} passes, but is unverified: {_DOUBTS[sight]}."
