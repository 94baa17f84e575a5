"""A patch's headers give every file that it changes, and its content gives none."""

from hypothesis import given
from hypothesis import strategies as st

from crewline.core.patches import patched_paths

HEADERS = ("Add File", "Update File", "Delete File", "Move to")

paths = st.text(st.characters(exclude_characters="\n"), max_size=12).map(str.strip).filter(bool)
spaces = st.sampled_from(["", " ", "\t", "  "])
content = st.tuples(
    st.sampled_from(["+", "-", "@@ "]),
    st.sampled_from(["*** Add File: decoy", "\r*** Move to: decoy", "\u2028*** Add File: decoy"])
    | paths,
).map("".join)
sections = st.tuples(st.sampled_from(HEADERS), paths, spaces, st.lists(content, max_size=3))


@given(st.lists(sections, max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_every_header_counts_once_in_order_and_no_content_does(parts, newline):
    lines = ["*** Begin Patch"]
    for header, path, space, body in parts:
        lines += [f"{space}*** {header}:{space}{path}{space}", *body, "*** End of File"]

    found = patched_paths(newline.join([*lines, "*** End Patch"]))

    assert found == list(dict.fromkeys(path for _, path, _, _ in parts))


@given(st.lists(st.sampled_from(["*** ", "Add File:", "\n", " ", "\r"]) | st.text(max_size=3)))
def test_any_text_gives_only_paths_that_stand_in_it(pieces):
    text = "".join(pieces)

    for path in patched_paths(f"*** Add File:{text}"):
        assert path in text
        assert path == path.strip() != ""
        assert "\n" not in path
