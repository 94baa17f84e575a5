"""Putting the lease check into git's pre-commit hook, and taking it out.

A hook may be tracked, or shared by many repositories. So it gains only one line that is the same on
every machine, and that line runs a script in the repository's git folder, if the script is there.
"""

import contextlib
import os
import re
import shlex
from pathlib import Path

from crewline.bridge.home import Home
from crewline.core.errors import Refusal
from crewline.git.repository import Repository
from crewline.hosts.changes import Action, Change, Step, as_json, read_object, read_text
from crewline.hosts.installing import command
from crewline.system.files import is_runnable, make_runnable

TITLE = "Pre-commit check"
REFUSED = 3
"""The exit code of `leases check` that stops a commit. A Python that fails exits with 1 or 2."""

_SCRIPT = "crewline-pre-commit"
_KEPT = "pre-commit.before-crewline"
_LINE = (
    f'crewline_check="$(git rev-parse --git-common-dir)/{_SCRIPT}"; '
    '[ ! -x "$crewline_check" ] || "$crewline_check" || exit 1 # Crewline lease check\n'
)
_NEW_HOOK = f"#!/bin/sh\n{_LINE}# Created by `crewline setup --pre-commit`.\n"
_WRAPPER = f'{_NEW_HOOK}[ ! -x "${{0%/*}}/{_KEPT}" ] || exec "${{0%/*}}/{_KEPT}" "$@"\n'
_SHELL = re.compile(r"#!.*[/ ](?:ba|da|k|z)?sh(?: .*)?\n")


def install(home: Home) -> list[Step]:
    repository = Repository(Path.cwd())
    script, content = repository.git_folder / _SCRIPT, _script(home)
    hooks = [folder / "pre-commit" for folder in repository.hook_folders()]
    steps = [step for hook in hooks for step in _hook_in(hook)]
    if _text(script) != content or not is_runnable(script):
        steps.append(_program(script, content))
    noted = _noted(home)
    if unnoted := [each for each in (script, *hooks) if each not in noted]:
        # First, so that an interrupted install can be undone.
        note = Change(_record(home), as_json({"files": list(map(str, noted + unnoted))}))

        def write_note() -> None:
            home.create()
            note.apply()

        steps.insert(0, Action(str(note), write_note))
    return steps


def uninstall(home: Home) -> list[Step]:
    """From every repository that setup noted, and from this one, which may have moved since."""
    files = _noted(home)
    with contextlib.suppress(Refusal, OSError):
        here = Repository(Path.cwd())
        if (script := here.git_folder / _SCRIPT).exists():
            files += [script, *(folder / "pre-commit" for folder in here.hook_folders())]
    files = list(dict.fromkeys(files))
    steps = [step for each in files if each.name != _SCRIPT for step in _hook_out(each)]
    ours = [*(each for each in files if each.name == _SCRIPT), _record(home)]
    return [*steps, *(Change(each, None) for each in ours if each.is_file())]


def _script(home: Home) -> str:
    return f"""#!/bin/sh
# Written by `crewline setup --pre-commit`. Only a lease stops a commit; a broken Crewline doesn't.
{shlex.join(command(home, "leases", "check"))}
case $? in
  0) ;;
  {REFUSED}) exit 1 ;;
  *) echo 'Crewline: leases were not checked. Run `crewline setup --pre-commit` again.' >&2 ;;
esac
"""


def _hook_in(hook: Path) -> list[Step]:
    if hook.parent.exists() and not hook.parent.is_dir():
        raise Refusal("invalid", f"core.hooksPath is {hook.parent}, not a folder. Change it first.")
    if not os.path.lexists(hook):
        return [_program(hook, _NEW_HOOK)]
    text, is_enabled = _text(hook), is_runnable(hook)
    if _LINE in text:
        if not is_enabled:
            raise Refusal("invalid", f"Git ignores {hook}. Turn it on with `chmod +x`.")
        return []
    # In place where possible: hook managers find their work by the script's own name.
    if (first := _SHELL.match(text)) and is_enabled and not hook.is_symlink():
        return [Change(hook, first[0] + _LINE + text[first.end() :], is_users=True)]
    kept = hook.with_name(_KEPT)
    if os.path.lexists(kept):
        raise Refusal("conflict", f"{kept} is in the way. Move it away, then try again.")
    return [_move(hook, kept), _program(hook, _WRAPPER)]


def _hook_out(hook: Path) -> list[Step]:
    text, kept = _text(hook), hook.with_name(_KEPT)
    if (text == _WRAPPER or not os.path.lexists(hook)) and os.path.lexists(kept):
        return [_move(kept, hook)]
    if text in (_NEW_HOOK, _WRAPPER):
        return [Change(hook, None)]
    return [Change(hook, text.replace(_LINE, ""), is_users=True)] if _LINE in text else []


def _program(path: Path, content: str) -> Action:
    def write() -> None:
        Change(path, content).apply()
        make_runnable(path)

    return Action(f"write {path}", write)


def _move(source: Path, target: Path) -> Action:
    return Action(f"move {source} to {target.name}", lambda: source.replace(target), [source])


def _text(path: Path) -> str:
    """A hook may be any program, and one that is not text has no line of ours."""
    try:
        return read_text(path)
    except Refusal:
        return ""


def _record(home: Home) -> Path:
    return Path(home.path, "pre-commit.json")


def _noted(home: Home) -> list[Path]:
    files = read_object(_record(home)).get("files")
    return [Path(str(each)) for each in files] if isinstance(files, list) else []
