"""What is pushed to the operator, how a burst becomes one notification, and how it is worded."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from crewline.core import names
from crewline.core.redaction import redacted
from crewline.core.text import abridged, counted, harmless, listed
from crewline.core.views import OF_THE_DEVICE, Need

MAX_SHOWN = 6
KEPT_CHARACTERS = 4000
"""Far more than is shown, so that a secret is still whole when it is looked for."""
ECHO_SECONDS = 15

_ALONE_CHARACTERS, _ALONE_LINES, _GATHERED_CHARACTERS = 600, 12, 120
_HEADLINES = {
    "question": "Question",
    "review": "Work to review",
    "blocked": "A task is blocked",
    "task": "A task for you",
    "approval": "A file needs your approval",
    "knock": "A device wants to pair",
    "login": "A login has failed",
    "throttled": "An agent was throttled",
    "handoffs": "Handoffs are paused",
    "limit": "Work waits for a usage limit",
    "parked": "Work is parked",
    "stalled": "A task is stalled",
    "stranded": "A task is stranded",
    "walled": "A task is beyond its agent's reach",
    "worker": "A worker is paused",
    "budget": "A run is paused",
    "run": "A run waits for you",
    "waiting": "A night can't go on",
    "pull_request": "A pull request is in trouble",
    "remark": "A pull request needs you",
    "paused": "A conversation is paused",
    "undelivered": "Mail is not delivered",
}
_FROM_AN_AGENT = ("question", "review", "task")
_LITERAL = re.compile(r"(?:ntfy|json|xml|form|mailto|gotify)s?|tgram|pover")
"""The services that read no markup in what Apprise sends them as text."""
_MENTION = re.compile(r"(?<!\w)@(?=\w)|\](?=\()")
_TAG = re.compile(r"<(?=[!@#]|\w+:)")
_EMPHASIS = re.compile(r"[*`~|]|(?<![^\W_])_|_(?![^\W_])")
_LOOKALIKES = dict(zip("*`~|_", "\u2217\u02cb\u223c\u2223\u02cd", strict=True))


@dataclass(frozen=True, slots=True)
class Item:
    """One thing to tell the operator. It is stored."""

    id: str
    project_id: str
    headline: str
    text: str
    route: str
    """Its place on the dashboard, after `#/`."""
    at: float
    need: str = ""
    """The kind of need, if it is one."""
    subjects: tuple[str, ...] = ()
    """The ids and names by which a notice may speak of this need."""
    may_echo: bool = False
    """It is a notice of Crewline's own, which may only announce a need."""
    number: int = 0
    """Its place in the order of sending. News has none until it has been held against the needs."""
    gone_at: float | None = None


@dataclass(frozen=True, slots=True)
class Notification:
    title: str
    body: str
    short_body: str
    """Without the texts, for a service that would cut off the links."""
    link: str
    is_urgent: bool


@dataclass(frozen=True, slots=True)
class Origin:
    """A project, as a notification names it."""

    name: str
    shows_text: bool


def route(page: str, subject: str) -> str:
    return f"{page}/{quote(subject, safe='@')}"


def of_need(project_id: str, need: Need, now: float) -> Item:
    """Its id leaves out the text, which changes while the same thing waits."""
    first = need.id.partition(" ")[0]
    scope = "" if need.kind in OF_THE_DEVICE else project_id
    stage = need.command if need.kind == "run" else ""
    headline = _HEADLINES.get(need.kind) or need.kind.replace("_", " ").capitalize()
    if need.agent != names.SYSTEM and need.kind != "knock":
        headline += f" from {need.agent}" if need.kind in _FROM_AN_AGENT else f" ({need.agent})"
    about = f"{need.id}\n" if need.kind in ("approval", "paused", "undelivered", "handoffs") else ""
    return Item(
        " ".join([scope, need.kind, need.id, stage]),
        project_id,
        headline,
        (about + need.text)[:KEPT_CHARACTERS],
        route("needs", need.id),
        now,
        need.kind,
        tuple(filter(None, (first, need.task_id))),
    )


def need_behind(notice: Item, needs: Iterable[Item]) -> Item | None:
    """The latest of the needs that a notice speaks of."""
    words = {*re.findall(r"[\w#@-]+", notice.text), *notice.subjects}
    meant = (each for each in needs if words & {*each.subjects} or each.text == notice.text)
    return max(meant, key=lambda each: each.at, default=None)


def is_echo(notice: Item, need: Item | None) -> bool:
    """Whether it only announces a need: one that is pushed itself, or is settled already.

    A notice on an older need is news. That need may have been settled, and have come again.
    """
    if not notice.may_echo or "`crewline report`" in notice.text:  # the outcome of a night
        return False
    return need.at >= notice.at - ECHO_SECONDS if need else "`crewline needs`" in notice.text


def gathered(
    items: Sequence[Item],
    origin: Callable[[str], Origin],
    base: str,
    scheme: str,
    hidden: Callable[[str], str],
) -> Notification:
    """One notification for all the items, needs first. `hidden` takes out the known secrets."""
    ordered = sorted(items, key=lambda each: (not each.need, each.number))
    shown, is_alone = ordered[:MAX_SHOWN], len(items) == 1
    projects = {each.project_id: origin(each.project_id) for each in ordered}

    def label(text: str) -> str:
        return as_text(abridged(harmless(text), 100), scheme)

    def paragraph(item: Item, *, with_text: bool) -> str:
        project = projects[item.project_id]
        heading = f"{project.name}: {item.headline}" if len(projects) > 1 else item.headline
        lines = [] if is_alone else [label(heading)]
        if with_text and project.shows_text:
            text = _excerpt(harmless(redacted(hidden(item.text))), is_alone)
            # The bar keeps a line of the text from passing for a heading or for the link.
            lines += (f"│ {line}" for line in as_text(text, scheme).splitlines())
        lines += filter(None, [_link(base, item)])
        return "\n".join(lines) or label(heading)

    def body(*, with_text: bool) -> str:
        rest = len(ordered) - len(shown)
        more = [f"And {rest:,} more. See crewline needs and crewline report."] if rest else []
        return "\n\n".join([*(paragraph(each, with_text=with_text) for each in shown), *more])

    needs = sum(bool(each.need) for each in items)
    summary = shown[0].headline if is_alone else _summary(needs, len(items) - needs)
    title = f"{label(listed(sorted(each.name for each in projects.values()), 3))}: {label(summary)}"
    link = _link(base, shown[0])
    return Notification(title, body(with_text=True), body(with_text=False), link, needs > 0)


def as_text(text: str, scheme: str) -> str:
    """It reads the same, but mentions nobody and labels no link, whatever it is passed on to."""
    text = _MENTION.sub("\\g<0>\u200b", _TAG.sub("\u2039", text))
    if _LITERAL.fullmatch(scheme):
        return text
    return _EMPHASIS.sub(lambda found: _LOOKALIKES[found[0]], text).replace("<", "\u2039")


def _excerpt(text: str, is_alone: bool) -> str:
    if not is_alone:
        return abridged(text, _GATHERED_CHARACTERS)
    lines = [line for line in text.splitlines() if line.strip()]
    start = "\n".join(lines[:_ALONE_LINES])[:_ALONE_CHARACTERS]
    return start if start == "\n".join(lines) else f"{start}…"


def _link(base: str, item: Item) -> str:
    return f"{base}/?project={item.project_id}#/{item.route}" if base else ""


def _summary(needs: int, news: int) -> str:
    waiting = f"{counted(needs, 'thing')} {'needs' if needs == 1 else 'need'} you"
    parts = ((needs, waiting), (news, counted(news, "update")))
    return ", and ".join(words for number, words in parts if number)
