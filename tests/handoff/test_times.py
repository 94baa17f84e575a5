"""Reset times and typed times, against moments worked out by hand."""

import json
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.accounts.times import read_time
from crewline.core.text import one_line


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
        ("Weekly limit reached · resets Mon 9am · /upgrade to go on", "2026-12-28T14:00Z"),
        ("resets 3pm\n(America/Argentina/Buenos_Aires)", "2026-12-25T18:00Z"),
        ("Claude AI usage limit reached|1798179222", "2026-12-25T06:13:42Z"),
        ("Your quota will reset after 2h3m4s.", "2026-12-25T10:03:04Z"),
        ("Please retry in 34.5s.", "2026-12-25T08:00:34.5Z"),
        ("Access resets at 3:04\u202fPM PST.\n/stats for details", "2026-12-25T23:04Z"),
        ("Access resets at 3:04 PM GMT+5:30.", "2026-12-25T09:34Z"),
        ("It will reset in 1 day, 2 hours and 5 minutes. To go on, pay.", "2026-12-26T10:05Z"),
        ("resets Jan. 2 at 12 a.m.", "2027-01-02T05:00Z"),
        ("Sun, 27 Dec 2026 15:00:00 GMT", "2026-12-27T15:00Z"),
        ("2026-12-26 10:00", "2026-12-26T15:00Z"),
        ("2026-12-26T10:00:00.000Z", "2026-12-26T10:00Z"),
        ("2026-12-26", "2026-12-26T05:00Z"),
        ("1798179222000", "2026-12-25T06:13:42Z"),
        ("noon", "2026-12-25T17:00Z"),
        ("in an hour", "2026-12-25T09:00Z"),
        ("PT1H30M", "2026-12-25T09:30Z"),
        ("90m", "2026-12-25T09:30Z"),
    ],
)
def test_what_hosts_and_models_write(text, moment):
    assert read_time(text, NOW) == at(moment)


def in_json(text):
    return json.dumps({"error": {"message": text, "code": 429}})


WRAPPINGS = (
    str,
    one_line,
    in_json,
    lambda text: f"API Error: 429 {in_json(in_json(text))}",
    lambda text: "Error code: 429 - " + repr({"message": text, "code": 429}),
)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("You have exhausted your capacity. Your quota will reset after 2h54m12s.", 10_452),
        ("Your quota will reset after 2h54m12s", 10_452),
        ("Individual quota reached. Resets in 139h30m19s.", 502_219),
        ("limit: 10, model: gemini-2.5-pro\nPlease retry in 34.07s.", 34.07),
        ("Please retry in 34.07s.\nSuggested retry after 34s.", 34.07),
        ("Please retry in 539.5ms.", 0.5395),
        ("You will regain access on 2027-01-01 at 00:00 UTC.", 576_000),
        ("Requested 900. Please try again in 1.2s. Visit https://example.com to learn more.", 1.2),
        ("Please try again in 6m0s", 360),
        ("Please retry after 20 seconds. Please go here: https://example.com", 20),
        ("Rate limit of 8 per 86400s exceeded. Please wait 85841 seconds before retrying.", 85_841),
        ("No deployments available for selected model, Try again in 5 seconds. Passed model=m", 5),
        ("Current limit: 4, Remaining: 0. Limit resets at: 2026-12-25 08:01:33 UTC", 93),
        ("Try again in 30 seconds (request id: 2026122508)", 30),
        ("[1308][Limit reached. It will reset in 2 hours][2026122508]", 7200),
        ('{"type":"usage_limit_reached","resets_at":1798192800}', 7200),
        ('{"resets_at":null,"resets_in_seconds":7200}', 7200),
        ('{"headers":{"X-RateLimit-Limit":"50","X-RateLimit-Reset":"1798192800000"}}', 7200),
        ('{"quotaResetDelay": "1h59m59.5s", "quotaResetTimeStamp": "2026-12-25T10:00:00Z"}', 7200),
        ('{"message": "Please retry shortly.", "retryDelay": "34s"}', 34),
        ('{"metadata":{"retry_after_seconds":12.5}}', 12.5),
        ("Too many requests. Retry-After: 20.", 20),
    ],
)
def test_what_providers_and_gateways_send_however_it_is_wrapped(text, seconds):
    read = [read_time(wrap(text), NOW) for wrap in WRAPPINGS]
    assert read == pytest.approx([NOW + seconds] * len(WRAPPINGS), abs=0.001)


@pytest.mark.parametrize(
    "text",
    [
        "Usage limit reached for 5 hour. Your limit will reset at 2026-12-25 21:02:30",
        "Rate limit of 24 per 60s exceeded. Please wait and try again later.",
        "Please wait 2 to 3 minutes before retrying.",
        '{"resets_at":null,"created_at":1798192800}',
        '{"X-RateLimit-Reset":"60"}',
        '{"retry-after-ms":"2000"}',
    ],
)
def test_an_error_that_names_no_sure_time_gives_none(text):
    assert [read_time(wrap(text), NOW) for wrap in WRAPPINGS] == [None] * len(WRAPPINGS)


@pytest.mark.parametrize(
    ("now", "text", "moment"),
    [
        ("2026-12-25T23:50Z", "resets 12:10am (UTC)", "2026-12-26T00:10Z"),
        ("2026-12-25T15:02Z", "3pm UTC", "2026-12-25T15:02Z"),
        ("2026-12-25T15:02:01Z", "3pm UTC", "2026-12-26T15:00Z"),
        ("2026-12-26T00:00:30Z", "23:59 UTC", "2026-12-26T00:00:30Z"),
        ("2026-12-25T20:00Z", "tomorrow 9am (Asia/Tokyo)", "2026-12-27T00:00Z"),
        ("2026-12-31T20:00Z", "resets Jan 1, 3am (UTC)", "2027-01-01T03:00Z"),
        ("2027-01-01T01:00Z", "resets Dec 31, 11pm (UTC)", "2026-12-31T23:00Z"),
        ("2027-12-25T00:00Z", "Feb 29 9am UTC", "2028-02-29T09:00Z"),
        # The clocks go back, and 01:30 comes twice; then forward, and 02:30 never comes.
        ("2026-11-01T04:00Z", "1:30am", "2026-11-01T06:30Z"),
        ("2026-10-24T22:00Z", "resets 2:30am (Europe/Paris)", "2026-10-25T01:30Z"),
        ("2026-10-31T16:00Z", "9am", "2026-11-01T14:00Z"),
        ("2027-03-14T05:00Z", "2:30am", "2027-03-14T07:30Z"),
        ("2027-03-13T17:00Z", "in 24h", "2027-03-14T17:00Z"),
    ],
)
def test_around_midnight_new_year_and_changes_of_the_clock(now, text, moment):
    assert read_time(text, at(now)) == at(moment)


def test_what_is_unclear_is_not_guessed():
    unclear = (
        "|soon|3|2026|tomorrow|25:00|13pm|3:75|in 2|in 2 months|-5m|in 2h30|12/01 3pm|Feb 30 3pm"
        "|resets Dec 27|resets 3pm (Mars/Olympus)|3pm IST|Monday Dec 27 3pm|Try again later."
        "|try again in 2 to 3 hours|resets 3pm next week|The build took 5 minutes|9999-01-01"
        "|resets 3pm. Try again in 5 minutes.|in 99999999999 days|3pm (../../etc/passwd)"
    )
    assert [text for text in unclear.split("|") if read_time(text, NOW) is not None] == []


@given(
    st.integers(int(NOW), int(NOW) + 400 * 86400),
    st.integers(5, 22 * 60),
    st.sampled_from(["UTC", "Europe/Paris", "Asia/Kolkata", "Australia/Lord_Howe"]),
    st.sampled_from(["%I:%M%p", "%H:%M", "%b %d, %I:%M %p", "%B %d, %Y at %H:%M", "%a %H:%M"]),
)
def test_a_moment_is_read_back_as_a_host_would_write_it(now, minutes, zone, form):
    moment = datetime.fromtimestamp((now // 60 + minutes) * 60, ZoneInfo(zone))
    later = moment.replace(fold=1).timestamp()
    assert read_time(f"Limit hit · resets {moment:{form}} ({zone})", now) == later


WORDS = "resets in at tomorrow dec 27th 0 31 9999 3 : pm h , ( ) utc + - t z . mon p \u0663 \0"


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " ", "\n"])).map("".join))
def test_any_text_gives_a_plausible_moment_or_none(text):
    moment = read_time(text, NOW)
    assert moment is None or abs(moment - NOW) < 11 * 365 * 86400
