"""`HOST:ACCOUNT` as it is typed, and the name that a folder gets."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core import accounts
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS

hosts = st.sampled_from(VENDORS)
words = st.sampled_from(["work", "default", ".claude", "config", "Ünï", "a" * 40, "-", "other"])
folders = st.text() | st.lists(words, max_size=4).map("/".join)


@given(hosts, st.lists(folders, max_size=5))
def test_every_folder_gets_a_name_of_its_own_that_can_be_typed(host, some):
    taken = []
    for folder in some * 2:
        name = accounts.name_for(host, folder, taken)
        assert name not in (*taken, "", accounts.DEFAULT)
        assert accounts.split(accounts.joined(host, name)) == (host, name)
        assert accounts.split(f" {accounts.label(host, name).upper()} ") == (host, name)
        taken.append(name)


@given(st.text() | st.tuples(hosts, st.text()).map(":".join))
def test_whatever_is_typed_is_refused_or_fit_for_a_files_name(typed):
    with contextlib.suppress(Refusal):
        host, name = accounts.split(typed)
        assert host in VENDORS
        assert name.isascii()
        assert not set(name) & set("/.:\n \0")
        assert bool(name) == (":" in typed)


@given(st.lists(st.tuples(hosts, st.sampled_from(["", "work", "home"])), max_size=6))
def test_a_list_is_refused_just_when_it_has_a_host_in_two_ways(choices):
    is_doubled = len(set(choices)) > len(dict(choices))

    with pytest.raises(Refusal) if is_doubled else contextlib.nullcontext():
        accounts.check_one_each(choices)


@pytest.mark.parametrize(
    ("host", "folder", "name"),
    [
        ("claude", "/home/ann/.claude-work", "work"),
        ("claude", "/home/ann/Acme Corp/.claude", "acme-corp"),
        ("opencode", "/home/ann/office/.config/opencode", "office"),
        ("opencode", "/home/ann/office/.local/share/opencode", "office"),
        ("codex", "/.codex", "other"),
        ("codex", "/srv/default", "default-2"),
    ],
)
def test_a_folder_is_named_by_the_part_that_tells_it_apart(host, folder, name):
    assert accounts.name_for(host, folder, []) == name
