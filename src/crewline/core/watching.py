"""The watcher's rule: on which host parked work goes on, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crewline.core.briefs import Brief, Reason
from crewline.core.workers import COMMAND, HOSTS

MAX_ATTEMPTS = 3
RUN_SECONDS = 110 * 60
AFTER_PARKING = 5 * 60
AFTER_FAILURE = 30 * 60
AFTER_RESET = 3
"""So that a provider's clock has passed it too."""


@dataclass(frozen=True, slots=True)
class Attempt:
    host: str
    at: float


def next_attempt(
    brief: Brief,
    failed: Sequence[Attempt],
    fallback: Sequence[str],
    limited_until: Mapping[str, float],
    *,
    has_command: bool,
    now: float,
) -> Attempt | None:
    """None leaves the work to the operator."""
    parked = brief.parked
    if parked.needs_person or len(failed) >= MAX_ATTEMPTS:
        return None
    earliest = max(now, failed[-1].at + AFTER_FAILURE * len(failed) if failed else now)
    if brief.reason is Reason.HANDED:
        earliest = max(earliest, parked.resume_at or now)

    def free_at(host: str) -> float:
        return max(earliest, limited_until.get(host, 0) + AFTER_RESET)

    own = COMMAND if has_command else parked.own_host
    pause = 0 if parked.resume_at or parked.purpose else AFTER_PARKING
    choices = [Attempt(own, max(free_at(parked.own_host), brief.created_at + pause))]
    choices += [Attempt(host, free_at(host)) for host in fallback if host != parked.own_host]
    runnable = [
        each for each in choices if each.host in HOSTS and (has_command or each.host != COMMAND)
    ]
    failures = [each.host for each in failed]
    return min(runnable, key=lambda each: (each.at, failures.count(each.host)), default=None)
