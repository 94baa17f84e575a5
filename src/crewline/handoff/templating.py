"""The templates of a brief, which the operator may edit. All of this is too slow for the loop."""

import json
import pickle
import re
import subprocess
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from crewline.core import narrative
from crewline.core.redaction import redacted
from crewline.core.text import inert, one_line
from crewline.handoff import rendering
from crewline.system import processes

TEMPLATES = ("brief.md", "narrative.md")
MAX_TEMPLATE_BYTES = 64 * 1024
_BLANK_LINES = re.compile(r"\n{3,}")
_PATIENCE_SECONDS = 60
"""For a process that gets no core, and so never reaches its own limit."""

_runaways: deque[str] = deque(maxlen=8)
"""A brief is rendered several times, and a template's limit is waited out only once."""


class _Unusable(Exception):
    def __init__(self, why: str, line: int | None = None) -> None:
        super().__init__(why)
        self.line = line


def default_template(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def filled(name: str, home: Path, values: Mapping[str, object]) -> tuple[str, str]:
    """The text, and a warning if the operator's own template could not be used for it."""
    own, default = home / "templates" / name, default_template(name)
    warning = ""
    try:
        if own.is_file() and (template := _read(own)) != default:
            return _finished(_rendered_apart(template, values)), ""
    except (_Unusable, OSError, ValueError, subprocess.TimeoutExpired) as error:
        line = f", line {error.line}" if isinstance(error, _Unusable) and error.line else ""
        warning = f"{own}{line} was not used: {one_line(str(error))[:200]}. Mend or delete it."
    return _finished(rendering.rendered(default, values)), warning


def narrative_headings(home: Path) -> tuple[str, ...]:
    """A template that can't be read asks for the usual ones, as `filled` will then do."""
    own = home / "templates/narrative.md"
    with suppress(_Unusable, OSError, ValueError):
        if own.is_file():
            return narrative.headings_in(_read(own))
    return narrative.USUAL


def _read(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_TEMPLATE_BYTES + 1)
    if len(data) > MAX_TEMPLATE_BYTES:
        raise _Unusable(f"it is over {MAX_TEMPLATE_BYTES:,} bytes")
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def _rendered_apart(template: str, values: Mapping[str, object]) -> str:
    too_slow = _Unusable(f"it computes for over {rendering.CPU_SECONDS} s")
    if template in _runaways:
        raise too_slow
    done = subprocess.run(
        [sys.executable, "-P", "-m", rendering.__name__],
        input=pickle.dumps((template, dict(values))),
        capture_output=True,
        timeout=_PATIENCE_SECONDS,
    )
    if done.returncode == processes.OUT_OF_CPU:
        _runaways.append(template)
        raise too_slow
    if done.returncode:
        raise _Unusable(f"its process ended with status {done.returncode}")
    answer = json.loads(done.stdout)
    if "problem" in answer:
        raise _Unusable(answer["problem"], answer.get("line"))
    if not answer["text"].strip():
        raise _Unusable("it is empty")
    return str(answer["text"])


def _finished(text: str) -> str:
    return _BLANK_LINES.sub("\n\n", inert(redacted(text))).strip() + "\n"
