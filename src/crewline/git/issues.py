"""A repository's issues, by number and by label."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TypedDict

from crewline.core.errors import Refusal
from crewline.core.plans.items import MAX_ITEMS
from crewline.core.requests.board import MAX_TASK_TEXT
from crewline.core.text import storable
from crewline.git.forge import Forge

_TOO_MANY = f"An import takes at most {MAX_ITEMS} issues. Narrow it with another label."


class Issue(TypedDict):
    source: str
    title: str
    text: str
    closed: bool


def fetch(forge: Forge, numbers: Sequence[int], labels: Sequence[str]) -> list[Issue]:
    """Those with these numbers, and then the open ones with all the labels, the oldest first."""
    if len(numbers) > MAX_ITEMS:
        raise Refusal("too_large", _TOO_MANY)
    found = {number: _numbered(forge, number) for number in dict.fromkeys(numbers)}
    if labels:
        found |= {each["number"]: each for each in islice(_labelled(forge, labels), MAX_ITEMS + 1)}
    if len(found) > MAX_ITEMS:
        raise Refusal("too_large", _TOO_MANY)
    return [
        Issue(
            source=f"github:{forge.repository}#{number}",
            title=storable(each["title"]),
            # Enough for the hub to see that it is too long, whatever its line ends are.
            text=storable(each["body"] or "").strip()[: 2 * MAX_TASK_TEXT + 4],
            closed=each["state"] != "open",
        )
        for number, each in found.items()
    ]


def _numbered(forge: Forge, number: int) -> Any:
    issue = forge.get(f"issues/{number}")
    if "pull_request" in issue:
        raise Refusal("invalid", f"#{number} is a pull request, not an issue. Leave it out.")
    return issue


def _labelled(forge: Forge, labels: Sequence[str]) -> Iterator[Any]:
    """GitHub lists pull requests among the issues."""
    listed = forge.pages("issues", labels=",".join(labels), state="open", direction="asc")
    return (each for each in listed if "pull_request" not in each)
