"""A handoff in place as a host's plugin drives it: one event for each step of `handoff.renewal`."""

from typing import TYPE_CHECKING, Any

from crewline.core.context import Gauge
from crewline.core.redaction import redacted
from crewline.handoff.renewal import NARRATIVE_SECONDS, REFUSAL, Renewal
from crewline.hosts.transcripts import whole
from crewline.hub.agents.adapter import Json
from crewline.hub.base.sessions import Session

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


async def answer(hub: "Hub", session: Session, event: Json) -> dict[str, Any]:
    """Every answer has `news`: lines for the operator's screen."""
    renewal = hub.extension(Renewal)
    failure = str(event.get("failure") or "")
    result: dict[str, Any] = {}
    match event.get("step"):
        case "check":
            if renewal.check(session, gauge(event), would_compact=bool(event.get("would_compact"))):
                result = {"refusal": REFUSAL}
        case "write":
            if request := await renewal.write(session, was_cut=bool(event.get("was_cut"))):
                seconds = NARRATIVE_SECONDS
                result = {"brief": request.brief_id, "prompt": request.prompt, "seconds": seconds}
        case "narrate":
            result = {
                "line": await renewal.narrate(session, str(event.get("reply") or ""), failure)
            }
        case "fail":
            hub.transactions.soon(lambda: renewal.fail(session, redacted(failure)[:200]))
    return {**result, "news": renewal.news(session)}


def gauge(event: Json) -> Gauge:
    names = ("tokens", "window", "compacts_at", "unmeasured")
    tokens, window, compacts_at, unmeasured = (whole(event.get(name)) for name in names)
    return Gauge(tokens, window, compacts_at, unmeasured or 0)
