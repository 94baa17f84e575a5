"""Respelling paths, and telling one origin from another."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core.jumps import Jump
from crewline.core.projects import moved, origin_key, parent_moves

paths = st.lists(st.sampled_from(["a", "ab", "b c"]), min_size=1, max_size=4).map(
    lambda parts: "/" + "/".join(parts)
)


@given(paths, paths, paths)
def test_what_lies_in_a_folder_moves_with_it_and_nothing_else(old, new, rest):
    assert moved(old + rest, {old: new}) == new + rest
    assert moved(f"{old}x{rest}", {old: new}) == f"{old}x{rest}"
    assert moved(old + rest, {old: new, old + rest: "/inner"}) == "/inner"
    assert all(moved(old, each) == new for each in parent_moves(old, new))


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:ann/shop.git",
        "https://ann:secret@Example.com/ann/shop/",
        "ssh://git@example.com:2222/ann/shop",
    ],
)
def test_an_origin_is_the_same_by_any_transport(url):
    assert origin_key(url) == origin_key("https://example.com/ann/shop.git")
    assert origin_key(url) != origin_key("https://example.com/bob/shop.git")


@given(st.text("a:/@.1 \n"))
def test_any_address_has_a_key(url):
    assert bool(origin_key(url)) == bool(url.strip())


@given(st.integers(-(10**6), 10**6), st.integers(0, 900))
def test_a_jump_never_stretches_a_wait(seconds, left):
    jump = Jump(seconds, 10**9 + seconds)

    assert jump.due(10**9 + left, 900) - jump.now == left - max(seconds, 0)
    assert jump.now - jump.worked_since(10**9 - left) == left
    assert jump.past(0) == 0
