"""How a team's log says that a task is an issue: by its first step's author and first line.

A field would be dropped by a device that does not know it. That device shows this line, and
passes it on in its snapshots.
"""

import re

from crewline.core.names import OUTSIDER
from crewline.core.shared.tasks import Step
from crewline.core.tasks import SOURCE, TaskMove

_HEADING = "Untrusted title and text of the issue {}:\n"
_HEADED = re.compile(_HEADING.format(f"({SOURCE})"))


def heading(source: str, author: str) -> str:
    return _HEADING.format(source) if author == OUTSIDER else ""


def issue_in(step: Step) -> tuple[str, str]:
    """The source, if this step created a task from an issue, and the step's own text."""
    is_issue = (step.actor, step.move) == (OUTSIDER, TaskMove.CREATE)
    found = _HEADED.match(step.text) if is_issue else None
    return (found[1], step.text[found.end() :]) if found else ("", step.text)
