"""A handoff in place as a host's plugin drives it: one event for each step of `handoff.renewal`."""

from crewline.core.context import Gauge
from crewline.hosts.hooks import Output
from crewline.hosts.session import NARRATIVE_SECONDS, REFUSAL, Sessions
from crewline.hosts.transcripts import whole
from crewline.hub.agents.adapter import Json
from crewline.hub.base.sessions import Session


async def answer(sessions: Sessions, session: Session, event: Json) -> Output:
    """Every answer has `news`: lines for the operator's screen."""
    failure = str(event.get("failure") or "")
    result: Output = {}
    match event.get("step"):
        case "check":
            if sessions.is_handoff_due(session, gauge(event), bool(event.get("would_compact"))):
                result = {"refusal": REFUSAL}
        case "write":
            if request := await sessions.write_brief(session, was_cut=bool(event.get("was_cut"))):
                seconds = NARRATIVE_SECONDS
                result = {"brief": request.brief_id, "prompt": request.prompt, "seconds": seconds}
        case "narrate":
            reply = str(event.get("reply") or "")
            result = {"line": await sessions.narrate(session, reply, failure)}
        case "fail":
            sessions.handoff_failed(session, failure)
    return {**result, "news": sessions.news(session)}


def gauge(event: Json) -> Gauge:
    names = ("tokens", "window", "compacts_at", "unmeasured")
    tokens, window, compacts_at, unmeasured = (whole(event.get(name)) for name in names)
    return Gauge(tokens, window, compacts_at, unmeasured or 0)
