"""What gives way when a brief has too little room, and what never does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core import conversation, prompts
from crewline.core.fitting import SAID, Passage, fitted, size_of
from crewline.core.transcript import TranscriptEntry

WEIGHTS = {"replies": 3, "files": 1}
texts = st.builds(lambda word, times: f"{word} " * times, st.text(min_size=1), st.integers(1, 400))
passages = st.lists(st.builds(Passage, texts, is_minor=st.booleans()), max_size=12)
sections = st.fixed_dictionaries({SAID: passages, "replies": passages, "files": passages})


def size(kept):
    return sum(size_of(each.text) for section in kept.values() for each in section)


@given(sections, st.integers(1000, 30_000))
def test_what_is_kept_fits_and_what_is_not_is_counted(given, room):
    kept, losses = fitted(given, WEIGHTS, room)

    assert size(kept) <= room
    for name, whole in given.items():
        shortened, dropped = losses.get(name, (0, 0))
        assert len(kept[name]) == len(whole) - dropped
        assert sum(each not in whole for each in kept[name]) <= shortened
        assert (kept[name] == whole) == (name not in losses)


@given(sections)
def test_the_operators_words_are_whole_if_they_alone_fit(given):
    room = sum(size_of(each.text) + 2 * each.text.count("\n") + 8 for each in given[SAID])

    assert fitted(given, WEIGHTS, room)[0][SAID] == given[SAID]


def test_a_paste_is_cut_before_a_rule_and_keeps_the_rules_inside_it():
    log = "INFO served a request\n" * 2000
    paste = Passage(f"Look at this:\n{log}Never restart the pool.\n{log}What is wrong?")
    rules = [Passage(f"Never touch file {number}") for number in range(40)]

    kept, losses = fitted({SAID: [*rules[:20], paste, *rules[20:]]}, {}, 6000)

    (cut,) = (each.text for each in kept[SAID] if each not in rules)
    assert losses == {SAID: (1, 0)}
    for part in ("Look at this:", "Never restart the pool.", "What is wrong?", "left out"):
        assert part in cut


def test_a_long_reply_keeps_what_it_concludes():
    filler = "All of that reads well and is in its place. " * 40
    found = "The cause is the cache, so I chose a lock."

    kept, _ = fitted({"replies": [Passage(f"{filler}{found} {filler}")] * 9}, WEIGHTS, 4000)

    assert [found in each.text for each in kept["replies"]] == [True] * 9


@given(st.lists(st.sampled_from(["prompt", "reply", "tool"]), max_size=300))
def test_no_amount_of_output_crowds_out_the_operator(kinds):
    bulk = "filler " * 1500
    entries = [
        TranscriptEntry(kind, f"entry {n}", result=bulk if kind == "tool" else "", at=n + 1)
        for n, kind in enumerate(kinds)
    ]

    kept, dropped = conversation.bounded(entries)

    assert [(each.kind, each.text) for each in kept] == [(e.kind, e.text) for e in entries]
    assert dropped == 0
    assert sum(len(each.result) for each in kept) < 1_100_000


def test_of_an_endless_stream_the_first_and_the_latest_are_kept():
    steps = (TranscriptEntry("tool", f"step {n}", result="x " * 500) for n in range(20_000))

    kept, dropped = conversation.bounded(steps)

    assert (kept[0].text, kept[-1].text) == ("step 0", "step 19999")
    assert len(kept) + dropped == 20_000
    assert sum(len(each.text + each.result) for each in kept) < 1_100_000


@given(st.lists(st.tuples(st.sampled_from(["yes", "go on", "Use tabs"]), st.booleans())))
def test_a_prompt_that_hook_and_transcript_both_have_comes_once(typed):
    heard = [TranscriptEntry("prompt", text, at=n + 1) for n, (text, _) in enumerate(typed)]
    read = [entry for entry, (_, is_written) in zip(heard, typed, strict=True) if is_written]

    whole = conversation.continued([], read, heard)

    assert [each.text for each in whole] == [text for text, _ in typed]


@pytest.mark.parametrize(
    ("said", "title"),
    [
        (["Add coupon codes to the cart", "Never touch legacy.py", "ok go ahead"], "Add coupon"),
        (["Fix the tax bug.", "Why is that slow?", "Write the release notes"], "Write the release"),
        (["[Image #1] Match this mockup please"], "Match this mockup"),
        (["yes"], "yes"),
    ],
)
def test_a_title_names_the_job(said, title):
    assert prompts.title_for(said).startswith(title)


@given(st.lists(st.sampled_from(["refactor", "the", "reconciliation"]), min_size=30))
def test_a_title_is_cut_between_words(words):
    title = prompts.title_for([" ".join(words)])

    assert len(title) <= prompts.MAX_TITLE
    assert set(title.removesuffix("…").split()) <= set(words)
