"""`--since`, as people type it."""

import time
from datetime import datetime

import pytest

from crewline.core.errors import Refusal
from crewline.report.period import read_start


@pytest.fixture
def now(monkeypatch):
    """A Monday at 07:30, the morning after the clocks went forward."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield datetime(2027, 3, 29, 7, 30).timestamp()
    time.tzset()


MEANINGS = {
    "2027-03-28 23:30": ["8h", "8 hours", "8 Hours ago", "-8h", "last 8 hrs", "480m", "7h 60min"],
    "2027-03-29 06:00": ["1.5h", "1h30m", "1 hour and 30 minutes ago", "6am", "06:00", "6 a.m."],
    "2027-03-29 06:30": ["an hour ago", "today at 6:30", "2027-03-29T04:30Z", "monday 6:30am"],
    "2027-03-27 06:30": ["2d", "2 days ago"],
    "2027-03-28 18:00": ["18:00", "6pm", "6 PM", "yesterday 18:00", "6pm yesterday", "last night"],
    "2027-03-28 00:00": ["yesterday", " since Yesterday ", "sunday", "sun", "2027-03-28"],
    "2027-03-29 00:00": ["today", "midnight", "monday", "29 March", "Mar 29th", "29.3.2027"],
    "2027-03-26 12:00": ["friday noon", "last Friday at 12:00", "2027-03-26 12:00", "2d 18.5h"],
    "2027-03-22 00:00": ["last monday", "March 22, 2027", "2027/03/22"],
    "2027-03-22 09:00": ["monday 9am"],
    "2026-12-24 17:00": ["Dec 24 5pm", "on 24 December at 17:00", "2026-12-24T17:00:00+01:00"],
}


def test_each_spelling_means_the_latest_such_moment_in_the_past(now):
    wrong = {
        typed: read
        for meant, spellings in MEANINGS.items()
        for typed in spellings
        if (read := f"{datetime.fromtimestamp(read_start(typed, now)):%Y-%m-%d %H:%M}") != meant
    }
    assert wrong == {}
    assert read_start("99999 weeks", now) == 0


def test_what_is_unclear_or_yet_to_come_is_refused(now):
    unclear = ["", " ", "8", "soon", "3/4", "25:00", "13pm", "2027-02-30", "8 months", "in 2h"]
    for typed in [*unclear, "6pm 7pm", "1h" * 60, "\x1b[2J"]:
        with pytest.raises(Refusal, match=r"is no time\. Give one such as 8h"):
            read_start(typed, now)
    for typed in ("tomorrow", "today 18:00", "2027-03-30", "2030-01-01T00:00Z"):
        with pytest.raises(Refusal, match="lies in the future"):
            read_start(typed, now)
