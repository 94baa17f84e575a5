"""Reset times and typed times, against moments worked out by hand."""

import time
from datetime import datetime

import pytest

from crewline.handoff.times import read_time


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2026-12-25T08:00Z")  # a Friday, and 03:00 in New York


@pytest.fixture(autouse=True)
def _in_new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("You've hit your limit · resets 6:13am (UTC)", "2026-12-26T06:13Z"),
        ("resets Dec 27, 3pm (Europe/Paris)", "2026-12-27T14:00Z"),
        ("resets Dec 27 at 3pm", "2026-12-27T20:00Z"),
        ("Upgrade to Pro, or try again at Dec 27th, 2026 3:04 PM.", "2026-12-27T20:04Z"),
        ("Try again in 2 hours 5 minutes", "2026-12-25T10:05Z"),
        ("2026-12-26T10:00:00+05:30", "2026-12-26T04:30Z"),
        ("1798179222", "2026-12-25T06:13:42Z"),
        ("15:30", "2026-12-25T20:30Z"),
        ("3pm", "2026-12-25T20:00Z"),
        ("tomorrow 9am", "2026-12-26T14:00Z"),
        ("9am tomorrow", "2026-12-26T14:00Z"),
        ("in 2h", "2026-12-25T10:00Z"),
        ("90m", "2026-12-25T09:30Z"),
    ],
)
def test_what_hosts_and_models_write(text, moment):
    assert read_time(text, NOW) == at(moment)
