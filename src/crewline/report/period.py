"""Where a report's period begins: as people type it, or by default."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING

from crewline.core.errors import Refusal
from crewline.core.text import quoted

if TYPE_CHECKING:
    from crewline.pipelines.run import Run

DAY = 86400
MAX_TYPED = 100

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY}
_UNITS = {
    spelling: _SECONDS[unit]
    for unit, short in zip(_SECONDS, ("sec", "min", "hr", "day", "wk"), strict=True)
    for spelling in (unit[0], short, f"{short}s", unit, f"{unit}s")
}
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?|an? ) ?([a-z]++)(?:,? and |,? ?)")
_SPAN = re.compile(rf"(?:-|(?:the )?(?:last|past) )?(?P<amounts>(?:{_AMOUNT.pattern})+?)(?:ago)?")
_CLOCK = re.compile(
    r"(?:\bat )?(?<![\d:-])(noon|midnight|\d\d?(?::\d\d){0,2} ?[ap]m|\d\d?(?::\d\d){1,2})(?!\w)"
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p", "%I:%M:%S%p")
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[t ]\d\d:[\d:.]+(?:z|[+-][\d:]+)?")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def usual_start(runs: Iterable["Run"], now: float) -> float:
    """A day ago, or earlier so that last night is whole, even if that was Friday's."""
    nights = [run for run in runs if run.night and run.created_at > now - 7 * DAY]
    latest = max((run.created_at for run in nights), default=now)
    lately = (run.created_at for run in nights if run.changed_at > now - DAY)
    return min(now - DAY, latest, *lately)


def read_start(typed: str, now: float) -> float:
    """The latest moment before now that fits, in the local zone."""
    phrase = re.sub(r"\b(?:since|on) |,", "", " ".join(typed.lower().split()))
    phrase = re.sub(r"(?<![a-z])([ap])\.m\.?", r"\1m", phrase)
    readings: list[float] = []
    with suppress(ValueError, LookupError, OverflowError, OSError):  # no such unit, day or year
        readings = list(_readings(phrase, now)) if 0 < len(phrase) <= MAX_TYPED else []
    if past := [each for each in readings if each <= now]:
        return max(0, *past)
    problem = "lies in the future" if readings else "is no time"
    way_out = "Give one such as 8h, 2d, yesterday, 18:00, friday 6pm or 2026-01-31."
    raise Refusal("invalid", f"{quoted(typed, 40)} {problem}. {way_out}")


def _readings(phrase: str, now: float) -> Iterator[float]:
    today = date.fromtimestamp(now)
    clock = _CLOCK.search(phrase)
    if _ISO.fullmatch(phrase):
        yield datetime.fromisoformat(phrase.upper()).timestamp()
    elif phrase == "last night":
        yield datetime.combine(today - timedelta(1), time(18)).timestamp()
    elif days := _days(_CLOCK.sub("", phrase, count=1).strip(), today):
        at = _time_of_day(clock[1]) if clock else time()
        yield from (datetime.combine(day, at).timestamp() for day in days)
    elif span := _SPAN.fullmatch(phrase):
        amounts = _AMOUNT.findall(span["amounts"])
        yield now - sum((1 if n[0] == "a" else float(n)) * _UNITS[unit] for n, unit in amounts)


def _days(words: str, today: date) -> list[date]:
    """All that the words may mean."""
    if ago := {"": (0, 1), "today": (0,), "yesterday": (1,), "tomorrow": (-1,)}.get(words):
        return [today - timedelta(each) for each in ago]
    name = words.removeprefix("last ")
    week = (today - timedelta(each) for each in range(name != words, 8))
    days = [day for day in week if len(name) > 2 and _WEEKDAYS[day.weekday()].startswith(name)]
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|(?<=[a-z])\.|(?<=\bsep)t\b", "", words)
    for text in (plain, f"{plain} {today.year}", f"{plain} {today.year - 1}"):
        for form in _DATES:
            with suppress(ValueError):
                days.append(datetime.strptime(text, form).date())
    return days


def _time_of_day(text: str) -> time:
    text = {"noon": "12:00", "midnight": "0:00"}.get(text, text).replace(" ", "")
    for form in _CLOCKS:
        with suppress(ValueError):
            return datetime.strptime(text, form).time()
    raise ValueError(text)
