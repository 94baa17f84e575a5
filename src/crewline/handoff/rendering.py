"""Jinja, for a brief's templates. As a program, it renders one within limits.

Jinja's sandbox bounds neither time nor memory, and no thread can be ended. So the operator's own
template runs in this process of its own, which reads a pickle from the hub and answers in JSON.
"""

import json
import pickle
import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from crewline.core.text import inert, one_line
from crewline.system import processes

if TYPE_CHECKING:
    from jinja2 import Template

MAX_TEXT = 1024 * 1024
CPU_SECONDS = 2
MEMORY_BYTES = 256 * 1024 * 1024


def rendered(template: str, values: Mapping[str, object]) -> str:
    return _compiled(template).render(values)[:MAX_TEXT]


@lru_cache(maxsize=2)
def _compiled(template: str) -> "Template":
    # Only now: most hubs never write a brief, and would carry Jinja for nothing.
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    environment.filters |= {"quote": _quote, "bullets": _bullets}
    return environment.from_string(template)


def _quote(text: str, mark: str = ">") -> str:
    """No line of it can then pass for a heading."""
    lines = inert(text.replace("\r\n", "\n")).splitlines()
    return "\n".join(f"{mark} {line}" for line in lines)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {one_line(item)}" for item in items)


def _main() -> None:
    template, values = pickle.load(sys.stdin.buffer)
    _compiled("")  # loading Jinja is not the template's doing
    processes.limit_self(CPU_SECONDS, MEMORY_BYTES)
    answer: dict[str, object]
    try:
        answer = {"text": rendered(template, values)}
    except MemoryError:
        answer = {"problem": f"it needs over {MEMORY_BYTES >> 20} MiB of memory"}
    except Exception as error:  # noqa: BLE001 - a template can raise anything
        answer = {"problem": str(error)[:1000], "line": getattr(error, "lineno", None)}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    _main()
