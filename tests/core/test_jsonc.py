import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.hosts import jsonc

OURS = "./ours.js"
GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' // a "note", [\n', "/* ] // */"])
SCALARS = st.none() | st.booleans() | st.integers() | st.text('a/*",]\\é', max_size=5)
VALUES = st.recursive(
    SCALARS,
    lambda each: st.lists(each, max_size=3) | st.dictionaries(st.text("ab/"), each),
    max_leaves=4,
)


@st.composite
def files(draw):
    """A document, and one way to write it with comments and trailing commas."""

    def written(value):
        if isinstance(value, dict):
            ends, parts = "{}", [f"{written(k)}:{written(v)}" for k, v in value.items()]
        elif isinstance(value, list):
            ends, parts = "[]", [written(each) for each in value]
        else:
            return draw(GAPS) + json.dumps(value) + draw(GAPS)
        comma = "," * (bool(parts) and draw(st.booleans()))
        return f"{draw(GAPS)}{ends[0]}{','.join(parts)}{comma}{draw(GAPS)}{ends[1]}{draw(GAPS)}"

    optional = {"theme": VALUES, "plugin": st.lists(VALUES | st.just(OURS), max_size=3)}
    document = draw(st.fixed_dictionaries({}, optional=optional))
    return document, draw(st.sampled_from(["", "\ufeff"])) + written(document)


def without_ours(text):
    return jsonc.without_items(text, "plugin", lambda item: item == OURS)


@given(files())
def test_an_edit_changes_one_item_and_keeps_every_comment(file):
    document, text = file
    items = document.get("plugin", [])
    assert jsonc.loads(text) == document

    added = jsonc.with_item(text, "plugin", OURS)
    removed = without_ours(added)

    assert jsonc.loads(added) == {**document, "plugin": [OURS, *items]}
    others = [each for each in items if each != OURS]
    assert {"plugin": [], **jsonc.loads(removed)} == {**document, "plugin": others}
    for comment in ("note", "/* ]"):
        assert removed.count(comment) == added.count(comment) == text.count(comment)
    if items and items == others:
        assert removed == text


@given(st.text('{}[]",:/*\n a1\\', max_size=20))
def test_any_text_is_read_or_refused(text):
    try:
        document = jsonc.loads(text)
    except ValueError:
        return
    assert isinstance(document, dict)
    assert jsonc.loads(jsonc.with_item(text, "plugin", OURS)) == {**document, "plugin": [OURS]}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{\n"a": 1\n"b": 2}', "Expecting ',' or '}': line 3"),
        ("{'a': 1}", "Expecting a name in double quotes"),
        ('{"a": 1} /* open', "Expecting the end of the file"),
        ("[]", "not a JSON object"),
        ('{"plugin": "x"}', "plugin is not a list"),
        ("[" * 5000, "nested too deeply"),
    ],
)
def test_a_refusal_names_the_cause(text, reason):
    with pytest.raises(ValueError, match=reason):
        jsonc.with_item(text, "plugin", OURS)
