"""Permission dialogs as a host's plugin reports them: all that are open, each time."""

from crewline.core.dialogs import DENIAL, Dialog
from crewline.hosts.hooks import Output
from crewline.hosts.session import Sessions
from crewline.hosts.transcripts import at, text_at, whole
from crewline.hub.base.sessions import Session


async def answer(sessions: Sessions, session: Session, reported: object) -> Output:
    """`denials` has the answered ones by their keys, with no words for one that is allowed."""
    shown = [_dialog(each) for each in reported] if isinstance(reported, list) else []
    answers = await sessions.dialogs_open(session, [each for each in shown if each.key])
    return {"denials": {key: "" if is_allowed else DENIAL for key, is_allowed in answers.items()}}


def _dialog(reported: object) -> Dialog:
    fields = at(reported, "fields")
    return Dialog(
        text_at(reported, "key")[:200],
        text_at(reported, "tool"),
        {name: str(value) for name, value in fields.items()} if isinstance(fields, dict) else {},
        whole(at(reported, "cut")) or 0,
        at(reported, "by_subagent") is True,
    )
