"""Overlap of globs, checked against brute force and against a gitignore library."""

import itertools
import re
from fnmatch import fnmatchcase

from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from crewline.core import globs
from crewline.core.extents import extent

SEGMENTS = ["a", "b", "ab", "*", "a*", "*b", "?", "[ab]", "[!a]", "**"]
NAMES = ["a", "b", "ab", "c", "[ab]", "[!a]"]
PATHS = [
    "/".join(parts) for size in (1, 2, 3, 4) for parts in itertools.product(NAMES, repeat=size)
]

glob_texts = st.lists(st.sampled_from(SEGMENTS), min_size=1, max_size=2).map("/".join)


def overlap(first, second):
    return any(globs.intersect(a, b) for a in globs.readings(first) for b in globs.readings(second))


def matches(glob, path):
    return any(globs.intersect(each, globs.literal(path)) for each in globs.readings(glob))


@given(glob_texts, glob_texts)
def test_two_globs_overlap_exactly_when_some_path_matches_both(first, second):
    has_witness = any(matches(first, path) and matches(second, path) for path in PATHS)
    assert overlap(first, second) == overlap(second, first) == has_witness


@given(glob_texts, st.sampled_from([path for path in PATHS if "[" not in path]))
def test_a_path_matches_as_it_would_in_a_gitignore(glob, folder):
    glob = re.sub(r"(\*\*/)+", "**/", f"{glob}/*.py")
    path = f"{folder}/x.py"
    assert matches(glob, path) == GitIgnoreSpec.from_lines([f"/{glob}"]).match_file(path)


@given(st.text("ab*?[]!^-{},/\\", max_size=12), st.text("ab*[]/", max_size=8))
def test_any_text_can_be_compared(first, second):
    assert overlap(first, second) == overlap(second, first)


@given(st.text("ab*?", min_size=1, max_size=8), st.text("ab", min_size=1, max_size=8))
def test_a_name_matches_as_it_would_in_the_shell(glob, name):
    assert matches(glob, name) == fnmatchcase(name, glob)


PIECES = ["a", "b", ".py", "*", "?", "[ab]", "{a,b.py}", "{,a}"]
parts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=2).map("".join) | st.just("**")
glob_extents = st.lists(parts, min_size=1, max_size=2).map(
    lambda p: extent("/".join(p), True, False)
)
plain_extents = st.builds(
    extent,
    st.sampled_from(["a", "a.py", "a/b", "b/a.py", "a/b/b.py"]),
    st.just(False),
    st.booleans(),
)


@settings(max_examples=300)
@given(glob_extents, glob_extents | plain_extents)
def test_a_glance_never_hides_an_overlap(first, second):
    walked = any(globs.intersect(a, b) for a in first.patterns for b in second.patterns)
    lies_beneath_a_file = second.is_file and first.path.startswith(second.stem)
    assert first.overlaps(second) == second.overlaps(first) == (walked or lies_beneath_a_file)
