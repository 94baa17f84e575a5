"""How services' URLs and a proxy's address are read, and how notifications are worded."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core import notifications, settings
from crewline.core.errors import Refusal
from crewline.core.notifications import Item, Origin
from crewline.core.origins import read_origin
from crewline.core.views import Need

URLS = settings.SETTINGS["notify.urls"]
SOME = [
    "ntfys://[::1]:8443/hush?click=https://a.example",
    "mailto://me:hush hush@a.example?to=b@a.example,c@a.example",
    "slack://T1/B1/hush/#crew",
]


@given(st.permutations(SOME), st.sampled_from([",", ", ", " ", "\n", "\r\n", ",\n\n"]))
def test_urls_are_read_however_they_are_listed(urls, between):
    quoted = between.join(f"'{each}'" for each in urls)
    for typed in (urls, json.dumps(urls), f" {between.join(urls)}\n", quoted, f"[{quoted},]"):
        assert URLS.read(typed) == urls


@pytest.mark.parametrize(
    "typed",
    [
        "hush",
        "ntfy.sh/hush",
        "json://a/hush\0",
        "ntfy://…,json://hush",
        {"hush": 1},
        f"json://{'hush' * 600}",
        [f"json://hush/{number}" for number in range(11)],
    ],
)
def test_a_refusal_repeats_no_url(typed):
    with pytest.raises(Refusal) as refused:
        URLS.read(typed)
    assert "hush" not in refused.value.reason


def test_no_project_or_session_sets_the_urls():
    assert settings.from_environment(settings.SETTINGS, {URLS.variable: SOME[0]}) == {}
    with pytest.raises(Refusal, match="whole hub"):
        settings.from_table(settings.SETTINGS, {"notify": {"urls": SOME}}, for_project=True)


PIECES = ["@", "all", "<", "!", "#", "]", "(", "https://a.example", "\n", "\r", "\u2028", "\x1b"]


@given(
    st.lists(st.lists(st.sampled_from([*PIECES, "\x85", "x" * 300])).map("".join), min_size=1),
    st.sampled_from(["ntfy", "slack"]),
)
def test_no_text_leaves_its_quote_or_mentions_anyone_and_the_whole_is_short(texts, scheme):
    items = [Item("", "p-1", "Question", text, "needs/m-1", 0, "question") for text in texts]
    told = notifications.gathered(items, lambda _: Origin("shop", True), "http://h", scheme, str)
    ours = re.compile(r"|Question|http://h/\?project=p-1#/needs/m-1|And \d+ more\..*")
    assert all(line.startswith("│ ") or ours.fullmatch(line) for line in told.body.splitlines())
    assert not re.search(r"(?<!\w)@\w|<[!@#]|<https:|\]\(|\x1b", told.body)
    assert len(told.body) < 1500


def test_a_secret_is_taken_out_before_the_text_is_cut():
    item = Item("", "p-1", "Question", f"{'a ' * 295}ghp_{'a1B2' * 9}", "", 0)
    told = notifications.gathered([item], lambda _: Origin("shop", True), "", "json", str)
    assert told.body.endswith("a [redacted]")


def test_a_notice_is_dropped_only_if_it_adds_nothing_to_a_need():
    need = notifications.of_need("p-1", Need("remark", "r-1 2", "crewline", "Look.", ""), 100)

    def is_echo(text, needs, **fields):
        notice = replace(Item("", "p-1", "", text, "", 100, may_echo=True), **fields)
        return notifications.is_echo(notice, notifications.need_behind(notice, needs))

    assert need.route == "needs/r-1%202"
    assert is_echo("r-1 is paused.", [need])
    assert is_echo("r-2 waits. See `crewline needs`.", [need])
    assert not is_echo("r-12 is paused.", [need])
    assert not is_echo("r-1 is paused.", [need], at=200)
    assert not is_echo("r-1 is paused.", [need], may_echo=False)
    assert not is_echo("r-1 has done what it can. See `crewline report`.", [need])


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        (" HTTPS://Crew.Example.com:443/ ", "https://crew.example.com"),
        ("https://bücher.example:8443", "https://xn--bcher-kva.example:8443"),
        ("http://[FD00:0::1]:80", "http://[fd00::1]"),
        ("http://100.64.0.7:8080", "http://100.64.0.7:8080"),
    ],
)
def test_a_proxys_address_is_spelled_as_a_browser_does(typed, origin):
    assert read_origin(typed) == origin


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("crew.example.com", "must begin with https://"),
        ("https://a.example/login?key=hush", "at the top of https://a.example."),
        ("https://me:hush@a.example", "no login"),
        ("http://8.8.8.8", "unencrypted"),
        *((f"https://{each}", "no valid name") for each in ("", "a b", "a:x", "0.0.0.0", "1.2.3")),
    ],
)
def test_an_address_that_cannot_work_is_refused_with_its_cause(typed, cause):
    with pytest.raises(Refusal, match=cause) as refused:
        read_origin(typed)
    assert "hush" not in refused.value.reason


@given(st.text("a1.:/[]@%#?\\ é\n").map("https://".__add__))
def test_any_address_is_refused_or_read_to_a_form_that_stays(typed):
    try:
        origin = read_origin(typed)
    except Refusal:
        return
    assert read_origin(origin) == origin
    assert re.fullmatch(r"https://[\w.:\[\]-]+", origin, re.ASCII)
