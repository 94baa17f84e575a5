"""What refusals, replies and reports do to an account's standing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core import limits
from crewline.core.errors import Refusal
from crewline.core.limits import Setback, Standing, Trouble, Window
from crewline.core.settings import SETTINGS

NEW = Standing("claude:default")
BLIND = Setback(Trouble.LIMIT)


def test_a_back_off_doubles_from_30_seconds_and_is_never_shorter_than_was_asked():
    waits = [limits.retry_time(count, None, 0) for count in range(7)]

    assert waits == [30, 60, 120, 240, 480, 900, 900]
    assert (limits.retry_time(0, 5, 0), limits.retry_time(0, 100, 0)) == (30, 100)


@pytest.mark.parametrize(
    ("wait", "throttles", "kind"),
    [(5, 0, "throttle"), (900, 7, "throttle"), (901, 0, "limit"), (5, 8, "limit")],
)
def test_a_long_or_endless_throttle_is_a_usage_limit(wait, throttles, kind):
    assert Setback(Trouble.THROTTLE, resets_at=wait).judged(throttles, 0).kind == kind


def test_each_wrong_guess_at_a_reset_doubles_the_next_but_a_repeated_report_does_not():
    standing, now, waits = NEW, 0, []
    for _ in range(6):
        standing = standing.after_setback(BLIND, "", now).after_setback(BLIND, "", now + 1)
        waits.append((until := standing.block_for("", now).until) - now)
        now = until + 10

    assert waits == [300, 600, 1200, 2400, 3600, 3600]


def test_a_known_reset_outlasts_a_report_without_one_and_gives_way_to_an_earlier_one():
    standing = NEW.after_setback(Setback(Trouble.LIMIT, resets_at=9000), "", 0)

    assert standing.after_setback(BLIND, "", 1).block_for("", 2).until == 9000
    sooner = standing.after_setback(Setback(Trouble.LIMIT, resets_at=50), "", 1)
    assert sooner.block_for("", 2).until == 50


def test_a_limit_on_one_model_holds_that_model_and_the_alias_that_ran_into_it():
    standing = NEW.after_setback(Setback(Trouble.LIMIT, "", 9000, "opus"), "best", 0)

    held = [each for each in ("Big-Opus-4", "best", "sonnet", "") if standing.block_for(each, 1)]
    assert held == ["Big-Opus-4", "best"]
    assert standing.after_reply("sonnet", 5) == standing
    assert standing.after_reply("opus", 5).blocks == ()


def test_an_accounts_own_limit_says_nothing_of_a_model_with_another_provider():
    standing = NEW.after_setback(Setback(Trouble.LIMIT, resets_at=9000), "gpt", 0)

    assert standing.block_for("ollama::qwen", 1) is None
    assert standing.after_reply("ollama::qwen", 5) == standing


def test_a_reset_that_is_found_late_does_not_bring_back_a_lifted_limit():
    standing = NEW.after_setback(BLIND, "", 0)

    assert standing.with_reset("", 9000, 2).block_for("", 8000).is_known
    assert standing.after_reply("", 1).with_reset("", 9000, 2).blocks == ()


def test_a_nearly_full_window_is_news_once_until_it_has_been_reset():
    standing, news = NEW, []
    for now, used, reset in [(0, 89, 50), (1, 90, 50), (2, 95, 51), (60, 93, 99), (61, 94, 99)]:
        before, standing = standing, standing.after_report([Window("5 h", used, reset)], 90, now)
        news.append(len(standing.news_since(before, now)))

    assert news == [0, 1, 0, 1, 0]
    assert (standing.has_room("", 90, 98), standing.has_room("", 90, 99)) == (False, True)


models = st.sampled_from(["", "opus", "sonnet"])
setbacks = st.builds(
    Setback,
    st.sampled_from([Trouble.LIMIT, Trouble.LOGIN]),
    st.just(""),
    st.none() | st.integers(0, 10_000),
    models,
)


@given(st.lists(st.tuples(setbacks, models), min_size=1, max_size=20))
def test_what_ran_into_a_block_waits_until_a_later_request_of_its_own_is_answered(history):
    standing = NEW
    for now, (setback, model) in enumerate(history):
        standing = standing.after_setback(setback, model, now)

    assert len(standing.blocks) <= 6
    assert standing.after_reply(model, now - 1).block_for(model, now)
    assert not standing.after_reply(model, now).block_for(model, now)
    assert not standing.cleared().blocks


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("Claude:Work, codex", ["claude:work", "codex"]),
        ("claude : work,claude:work", ["claude:work"]),
        ("claude:work,claude:personal", "two accounts of one vendor"),
        ("claude,codex,claude:work", "two accounts of one vendor"),
        ("claude:", "no account's name"),
        ("command:work", "has no accounts"),
        ("cloud:work", "may list"),
    ],
)
def test_a_list_of_fallbacks_names_one_account_of_each_vendor(typed, read):
    if isinstance(read, list):
        assert SETTINGS["watch.fallback"].read(typed) == read
    else:
        with pytest.raises(Refusal, match=read):
            SETTINGS["watch.fallback"].read(typed)


def test_short_resets_that_never_help_give_way_to_guesses_until_a_reply():
    standing, now, waits = NEW, 0, []
    for _ in range(13):
        soon = Setback(Trouble.LIMIT, resets_at=now + 30)
        standing = standing.after_setback(soon, "", now).after_setback(soon, "", now + 1)
        standing = standing.with_reset("", now + 30, now + 2)
        waits.append((until := standing.block_for("", now).until) - now)
        now = until + 3

    assert waits == [30] * 10 + [300, 600, 1200]
    for start, wait in ((standing, 9000), (standing.after_reply("", now), 30)):
        after = start.after_setback(Setback(Trouble.LIMIT, resets_at=now + wait), "", now)
        assert after.block_for("", now).until == now + wait


def test_a_late_report_from_just_under_the_mark_does_not_make_it_news_again():
    standing, news = NEW, []
    for now, used in enumerate([91, 89, 92, 10, 90]):
        before, standing = standing, standing.after_report([Window("5 h", used, 50)], 90, now)
        news.append(len(standing.news_since(before, now)))

    assert news == [1, 0, 0, 0, 1]
