"""The moment that a host's limit notice names, or that a model types.

Libraries for loose dates find a date in almost anything. Here the whole phrase must be understood,
because work that resumes at a wrong time is worse than a visible retry.
"""

import re
import time
from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone, tzinfo
from datetime import time as time_of_day
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

MAX_TEXT = 4000
_MAX_PHRASE = 100
JUST_NOW = 120
_LATELY = 7 * 86400  # a date without a year this far back is over, rather than a year away
_FURTHEST = 10 * 366 * 86400

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_UNITS = {
    name: seconds
    for names, seconds in (
        ("ms millisecond milliseconds", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 7 * 86400),
    )
    for name in names.split()
}
# Those with one meaning. CST, IST, BST and others are understood only as the local zone's name.
_ZONE_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9},
    **{"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "aest": 10, "aedt": 11},
}
_ZONE_NAMES = {"pt": "america/los_angeles", "et": "america/new_york"}

_NOTICE = re.compile(
    r"(?:\b(?:resets?|resetting|try again|retry|available again|regain access|please wait)\b"
    r"(?: at(?=:))?:?|limit reached\|) ?(?=(.*?)(?:[.!,]?$|[.!]\s|[.!]?[;|\n\"'}\]·\u2219•\u2014]"
    r"|,? (?:or|to|and then|before) | \((?=request)))"
)
_FIELD = re.compile(
    r"\b(?:(?P<moment>resets?_?at|quotaresettimestamp|x-ratelimit-reset)"
    r"|resets_in_seconds|retry[_-]after(?:_seconds)?|retrydelay|quotaresetdelay)"
    r"[\"']?[:=] ?[\"']?(?P<value>\d[\w.:+-]*(?<!\.))"
)
"""In an error's JSON. The first kind names a moment, and the second a wait."""
_SERVERS_CLOCK = re.compile(r"(?:at )?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
"""With no zone. A gateway that writes so means its own, which may be half a day from ours."""
_EPOCH = re.compile(r"(?P<seconds>\d{10}(?:\.\d+)?)|\d{13}")
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?|an?(?= )) ?([a-z]++)(?:,? and |,? ?)")
_SPAN = re.compile(
    rf"(?:in |after |\+)?(?:about |~)?(?P<amounts>(?:{_AMOUNT.pattern})+?)(?:from now)?"
)
_ISO_SPAN = re.compile(r"p(\d+w|\d+d)?(?:t((?:[\d.]+[hms])+))?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{4}-?\d\d-?\d\dt[\d:.,]+(?:z|[+-][\d:]+)?")
_CLOCK = (
    r"(?P<clock>noon|midnight|(?P<hour>\d\d?)(?=:| ?[ap]m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?(?: ?(?P<half>[ap]m))?)"
)
_DAY = (
    r"(?P<near>today|tomorrow)|(?P<iso>\d{4}-\d\d-\d\d)"
    r"|(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? ??)?"
    r"(?P<date>(?:[a-z]{3,9} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? [a-z]{3,9})"
    r"(?:,? (?P<year>\d{4}))?)?"
)
_ZONE = r"(?: ?\(?(?P<zone>[a-z+-][a-z0-9_/:+-]*)\)?)??"
_MOMENTS = (
    re.compile(rf"(?:(?:{_DAY}),? (?:at )?)?{_CLOCK}{_ZONE}"),
    re.compile(rf"{_CLOCK}{_ZONE},? (?:on )?(?:{_DAY})"),
)
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])(\d\d?)(?::?([0-5]\d))?")


def read_time(text: str, now: float) -> float | None:
    """Seconds since the epoch, or None. Only a time with a day can lie in the past."""
    if len(text) > MAX_TEXT:
        return None
    text = _tidied(text)
    phrases = [each for each in _NOTICE.findall(text) if not _SERVERS_CLOCK.fullmatch(each)]
    if said := _readings(phrases or [text.removesuffix(".")], now):
        # A notice may name one moment twice, rounded in two ways.
        return max(said) if max(said) - min(said) < JUST_NOW else None
    return max(_readings(map(_phrase_in, _FIELD.finditer(text)), now), default=None)


def _tidied(text: str) -> str:
    """Without the full stops and line breaks that don't end a phrase."""
    text = re.sub(r"\\+n", "\n", text).replace("\\", "")  # JSON, perhaps within JSON
    text = re.sub(r"[^\S\n]+", " ", text.strip().lower())
    text = re.sub(r" ?\n ?(?=[\d(]|[ap]m\b)", " ", text)
    text = re.sub(r"(?<![a-z])([ap])\.m\b\.?", r"\1m", text)
    return re.sub(r"\b(jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.(?= \d)", r"\1", text)


def _phrase_in(field: re.Match[str]) -> str:
    is_in_seconds = not field["moment"] and field["value"][-1].isdigit()
    return field["value"] + ("s" if is_in_seconds else "")


def _readings(phrases: Iterable[str], now: float) -> list[float]:
    return [moment for each in phrases if (moment := _read(each.strip(), now)) is not None]


def _read(phrase: str, now: float) -> float | None:
    if len(phrase) > _MAX_PHRASE:
        return None
    try:
        moment = _moment(re.sub("^(?:at|on) ", "", phrase), now)
    except (ValueError, OverflowError, LookupError):  # no such date, unit or zone
        return None
    return moment if moment is not None and abs(moment - now) < _FURTHEST else None


def _moment(phrase: str, now: float) -> float | None:
    if phrase == "now":
        return now
    if epoch := _EPOCH.fullmatch(phrase):
        return float(phrase) / (1 if epoch["seconds"] else 1000)
    if _ISO.fullmatch(phrase):
        return _later(datetime.fromisoformat(phrase.upper()))
    for form in _MOMENTS:
        if found := form.fullmatch(phrase.removeprefix("after ")):
            try:
                return _on_the_calendar(found, now)
            except LookupError:
                continue  # in "9am tomorrow", the first form takes the day for a zone
    if iso := _ISO_SPAN.fullmatch(phrase):
        phrase = "".join(iso.groups(""))
    if span := _SPAN.fullmatch(phrase):
        amounts = _AMOUNT.findall(span["amounts"])
        return now + sum((1 if n[0] == "a" else float(n)) * _UNITS[unit] for n, unit in amounts)
    return None


def _on_the_calendar(found: re.Match[str], now: float) -> float | None:
    zone, clock = _zone(found["zone"]), _clock(found)
    today = datetime.fromtimestamp(now, zone).date()
    weekday = _place_in(_WEEKDAYS, found["weekday"]) if found["weekday"] else None

    def on(day: date) -> float:
        return _later(datetime.combine(day, clock, zone))

    if found["iso"]:
        return on(date.fromisoformat(found["iso"]))
    if found["date"]:
        days = _dates(found, today.year)
        day = next((day for day in days if found["year"] or on(day) >= now - _LATELY), None)
        return on(day) if day and weekday in (None, day.weekday()) else None
    if found["near"]:
        ends_the_day = found["clock"] == "midnight"
        return on(today + timedelta(days=(found["near"] == "tomorrow") + ends_the_day))
    days = [today + timedelta(days=ahead) for ahead in range(-1, 9)]
    moments = (on(day) for day in days if weekday in (None, day.weekday()))
    return max(now, next(moment for moment in moments if moment >= now - JUST_NOW))


def _dates(found: re.Match[str], this_year: int) -> list[date]:
    words = found["date"].replace(",", "").split()[:2]
    number, name = sorted(words)  # digits sort first
    month, day = _place_in(_MONTHS, name) + 1, int(number.rstrip("stndrh"))
    dates = []
    for year in [int(found["year"])] if found["year"] else range(this_year - 1, this_year + 2):
        try:
            dates.append(date(year, month, day))
        except ValueError:
            pass  # February 29 is in some years only
    return dates


def _clock(found: re.Match[str]) -> time_of_day:
    if not found["hour"]:
        return time_of_day(12 if found["clock"] == "noon" else 0)
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(found["clock"])
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    elif not found["minute"]:
        raise ValueError(found["clock"])
    return time_of_day(hour, int(found["minute"] or 0), int(found["second"] or 0))


def _zone(name: str | None) -> tzinfo | None:
    """None stands for the local zone, with its changes of the clock."""
    if name is None or name == "local":
        return None
    if offset := _OFFSET.fullmatch(name):
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(shift if offset[1] == "+" else -shift)
    if name in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name]))
    for local, west in zip(time.tzname, (time.timezone, time.altzone), strict=True):
        if name == local.lower():
            return timezone(timedelta(seconds=-west))
    return ZoneInfo(_zone_keys()[_ZONE_NAMES.get(name, name)])


@cache
def _zone_keys() -> dict[str, str]:
    return {key.lower(): key for key in available_timezones()}


def _place_in(names: list[str], start: str) -> int:
    return {name[: len(start)]: index for index, name in enumerate(names)}[start]


def _later(moment: datetime) -> float:
    """A time that a change of the clock repeats, or skips, has two readings."""
    return max(moment.replace(fold=fold).timestamp() for fold in (0, 1))
