"""How a permission dialog reads as a question, and what an answer to it means."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core import asks, dialogs
from crewline.core.dialogs import MAX_FIELDS, MAX_SHOWN, Dialog
from crewline.core.mail import MAX_TEXT_BYTES


def text_of(fields, cut=0):
    return dialogs.question(Dialog("key", "Tool", fields, cut)).text


@given(st.dictionaries(st.text(max_size=10), st.text(max_size=30), max_size=5))
def test_no_value_passes_for_a_field_or_drives_a_terminal(fields):
    text = text_of(fields)
    _, *lines = text.split("\n")

    assert len([each for each in lines if not each.startswith("    ")]) == len(fields)
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e]", text)


@given(st.lists(st.integers(0, 2 * MAX_SHOWN), max_size=4), st.integers(0, 9))
def test_every_character_is_shown_or_counted_in_the_first_line(sizes, cut):
    head, _, rest = text_of({str(n): "§" * size for n, size in enumerate(sizes)}, cut).partition(
        "\n"
    )

    missing = sum(sizes) + cut - rest.count("§")
    assert rest.count("§") == min(sum(sizes), MAX_SHOWN)
    assert re.findall(r"Not shown here: ([\d,]+)", head) == ([f"{missing:,}"] if missing else [])


def test_a_long_content_does_not_push_its_path_out():
    assert "\npath: .git/config\n" in text_of({"content": "x" * 10**6, "path": ".git/config"})


def test_the_worst_text_fits_in_a_message():
    hidden = "\U000e0041"
    fields = {f"{n}{hidden * 999}": hidden * 999 for n in range(2 * MAX_FIELDS)}
    question = dialogs.question(Dialog("key", hidden * 999, fields))

    assert len(asks.as_text([question]).encode()) <= MAX_TEXT_BYTES


@pytest.mark.parametrize("answer", ["Deny", "no", "Allow always", "Allow; Deny", "yes, but", ""])
def test_only_a_plain_yes_allows(answer):
    assert dialogs.allows(" ALLOW ")
    assert not dialogs.allows(answer)
