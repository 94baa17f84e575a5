"""Putting a brief into words, through templates that the operator may edit."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from importlib.resources import files
from pathlib import Path

from crewline.core.briefs import Brief, Outcome
from crewline.core.checkouts import ChangedFile, Survey
from crewline.core.redaction import redacted
from crewline.core.text import counted, inert, one_line, quoted, token

TEMPLATES = ("brief.md", "narrative.md")
MAX_TEMPLATE_BYTES = 64 * 1024
MAX_TEXT = 1024 * 1024
_FILES_SHOWN = 100
_OUTCOMES = {
    Outcome.OPEN: "not yet answered",
    Outcome.PARKED: "not yet answered",
    Outcome.ANSWERED: "answered",
    Outcome.STOPPED: "interrupted",
}


def default_template(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def filled(name: str, home: Path, values: Mapping[str, object]) -> tuple[str, str]:
    """The text, and a warning if the operator's own template could not be used for it."""
    own = home / "templates" / name
    warning = ""
    if own.is_file():
        try:
            return _render(_read(own), values), ""
        except Exception as error:  # noqa: BLE001 - no fault in a template may cost a brief
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            warning = f"{own}{line} was not used: {one_line(str(error))[:200]}. Mend or delete it."
    return _render(default_template(name), values), warning


def brief_values(brief: Brief) -> dict[str, object]:
    """What a template can use. docs/handoff.md lists these."""
    journal, survey, snapshot = brief.journal, brief.survey, brief.snapshot
    *earlier, request = journal.requests or ("",)
    shown = (*journal.requests, *journal.interrupted)
    return {
        "id": brief.id,
        "title": one_line(brief.title),
        "agent": brief.agent,
        "host": brief.host,
        "reason": brief.reason.value,
        "time": moment(brief.created_at),
        "worktree": token(brief.worktree),
        "warnings": [one_line(each) for each in brief.warnings],
        "request": request,
        "outcome": _OUTCOMES[journal.outcome],
        "earlier_requests": earlier,
        "interrupted_requests": journal.interrupted,
        "first_request": "" if journal.first_request in shown else journal.first_request,
        "words": brief.words,
        **asdict(brief.narrative),
        **asdict(brief.findings),
        "tasks": brief.in_hand.tasks,
        "leases": [str(each.resource) for each in brief.in_hand.leases],
        "questions": brief.in_hand.questions,
        "mail": brief.in_hand.mail,
        "branch": _branch(survey) if survey else "",
        "files": _files(brief),
        "commits": [f"{each.id[:12]} {quoted(each.subject)}" for each in survey.commits]
        if survey
        else [],
        "snapshot": snapshot and snapshot.commit,
        "left_out": [f"{token(each.path)}: {each.why}" for each in snapshot.left_out]
        if snapshot
        else [],
        "context": size(brief.tokens, brief.window) if brief.tokens else "",
        "resume_at": brief.parked.resume_at and moment(brief.parked.resume_at),
        "previous": brief.previous_id,
        "transcript": token(brief.transcript) if brief.transcript else "",
    }


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().strftime("%Y-%m-%d %H:%M %Z")


def size(tokens: int, window: int | None) -> str:
    return f"{tokens:,} of {window:,} tokens" if window else f"{tokens:,} tokens"


def _branch(survey: Survey) -> str:
    name = token(survey.branch) if survey.branch else "none (detached)"
    return f"{name} at {survey.head[:12]}" if survey.head else f"{name}, with no commit yet"


def _files(brief: Brief) -> list[str]:
    def line(file: ChangedFile) -> str:
        origin = f" from {token(file.old_path)}" if file.old_path else ""
        sign = brief.not_its_own.get(file.path)
        return f"{token(file.path)}: {file.how}{origin}" + (
            f"; not by {brief.agent} ({sign})" if sign else ""
        )

    if brief.survey is None:
        return []
    shown = brief.survey.files[:_FILES_SHOWN]
    more = len(brief.survey.files) - len(shown) + brief.survey.more_files
    return [*map(line, shown), *([f"and {counted(more, 'more file')}"] if more else [])]


def _read(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_TEMPLATE_BYTES + 1)
    if len(data) > MAX_TEMPLATE_BYTES:
        raise ValueError(f"it is over {MAX_TEMPLATE_BYTES:,} bytes")
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def _render(template: str, values: Mapping[str, object]) -> str:
    # Only now: most hubs never write a brief, and would carry Jinja for nothing.
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    environment.filters |= {"quote": _quote, "bullets": _bullets}
    text = environment.from_string(template).render(values)
    if not text.strip():
        raise ValueError("it is empty")
    return inert(redacted(text[:MAX_TEXT])).replace("\n\n\n", "\n\n").strip() + "\n"


def _quote(text: str) -> str:
    """No line of it can then pass for a heading."""
    return "\n".join(f"> {line}" for line in inert(text).splitlines())


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {one_line(item)}" for item in items)
