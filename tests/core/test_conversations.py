"""What holds for the readers of Claude Code's and Gemini CLI's transcripts, whatever was said."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core.context import Gauge
from crewline.core.conversation import bounded
from crewline.core.transcript import TranscriptEntry
from crewline.hosts.claude import transcript as claude
from crewline.hosts.gemini import transcript as gemini
from crewline.hosts.transcripts import entries_in
from tests.core.test_claude_entries import rows_of as claude_rows
from tests.core.test_gemini_entries import rows_of as gemini_rows

words = st.text("ab \u4ef7", min_size=1, max_size=6).map(lambda text: f"w{text}w")
conversations = st.lists(
    st.builds(TranscriptEntry, st.sampled_from(["prompt", "reply"]), words)
    | st.builds(
        TranscriptEntry, st.just("tool"), words, st.just(""), words, st.just(True), st.booleans()
    ),
    max_size=6,
)
ODD = st.sampled_from([None, 7, True, "", "x", [], [7], [{}], {}, {"text": 7}])
FIRST, LAST = TranscriptEntry("prompt", "the start"), TranscriptEntry("reply", "the end")

on_each_host = pytest.mark.parametrize(
    ("write", "read"),
    [(claude_rows, claude.read_entries), (gemini_rows, gemini.read_entries)],
    ids=["claude", "gemini"],
)


@pytest.fixture(scope="module")
def read_from_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("conversations") / "one.jsonl"

    def read_from(content, read):
        file.write_bytes(content)
        return list(entries_in(str(file), read))

    return read_from


def gist(entries):
    return [(each.kind, each.text, each.is_shell, each.has_failed) for each in entries]


def lines(rows):
    return [json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows]


def damaged(value, data):
    """With one value, at any depth, replaced by one of another shape."""
    if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 5)) == 0:
        return data.draw(ODD)
    key = data.draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    copy = value.copy()
    copy[key] = damaged(value[key], data)
    return copy


@on_each_host
@given(conversations)
def test_each_step_is_read_once_and_in_order_with_its_result(write, read, said):
    found = list(read(write(said)))

    assert gist(found) == gist(said)
    assert [each.result.partition("\n")[0] for each in found] == [each.result for each in said]


@on_each_host
@given(conversations, st.data())
def test_rows_of_the_wrong_shape_cost_no_other_step(write, read, said, data):
    rows = list(write([FIRST, *said, LAST]))
    start, end = len(list(write([FIRST]))), -len(list(write([LAST])))
    harmed = [damaged(row, data) for row in rows[start:end]]
    rows[start:end] = [row for row in harmed if isinstance(row, dict)]

    found = list(read(rows))

    assert found[0] == FIRST
    assert LAST in found
    assert all(isinstance(each.text + each.result + each.about, str) for each in found)


@on_each_host
@given(said=conversations, data=st.data())
def test_a_last_line_cut_short_costs_no_earlier_step(read_from_file, write, read, said, data):
    earlier = lines(write([FIRST, *said]))
    last = lines(write([FIRST, *said, LAST]))[len(earlier)]
    cut = last[: data.draw(st.integers(1, len(last) - 2))]

    found = read_from_file(b"".join([*earlier, cut]), read)

    assert gist(each for each in found if each.kind != "warning") == gist([FIRST, *said])


@on_each_host
def test_a_byte_order_mark_and_windows_line_ends_change_nothing(read_from_file, write, read):
    content = codecs.BOM_UTF8 + b"".join(lines(write([FIRST, LAST]))).replace(b"\n", b"\r\n")

    assert read_from_file(content, read) == [FIRST, LAST]


@on_each_host
def test_a_damaged_line_is_counted_and_the_rest_is_read(read_from_file, write, read):
    first, *rest = lines(write([FIRST, LAST]))

    *found, warning = read_from_file(b"".join([first, b'{"cut": \0\xff\n', *rest]), read)

    assert found == [FIRST, LAST]
    assert warning.kind == "warning"
    assert "1 line could not be read" in warning.text


@pytest.mark.parametrize("host", [claude, gemini], ids=["claude", "gemini"])
@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b'{"version": 9, "turn": {"said": "hello"}}\n', id="other rows"),
        pytest.param(
            json.dumps({"messages": [{"type": "user"}]}, indent=2).encode(), id="indented"
        ),
        pytest.param('{"type": "user"}\n{}\n'.encode("utf-16"), id="UTF-16"),
        pytest.param(bytes(range(256)), id="binary"),
        pytest.param(b'[{"type": "user", "content": "hello"}]', id="one array, no line end"),
        pytest.param(b'{"type": "user", "content": "hel', id="its only line cut short"),
    ],
)
def test_a_file_that_gives_no_entry_gives_a_warning(read_from_file, host, content):
    assert [each.kind for each in read_from_file(content, host.read_entries)] == ["warning"]


@given(conversations, conversations)
def test_what_gemini_has_rewound_is_left_out(kept, undone):
    rows = [*gemini_rows([*kept, FIRST, *undone]), {"$rewindTo": f"m{len(kept)}"}]

    found, dropped = bounded(gemini.read_entries(rows))

    assert gist(each for each in found if each.kind != "notice") == gist(kept)
    assert dropped == 0


@given(conversations, st.lists(st.integers(0, 500), max_size=4))
def test_gemini_counts_the_results_that_came_after_its_last_count(said, sizes):
    results = ([{"functionResponse": {"response": {"output": "x" * size}}}] for size in sizes)
    calls = [{"id": f"call-{number}", "result": each} for number, each in enumerate(results)]
    last = {"type": "gemini", "model": "m", "tokens": {"input": 70}, "toolCalls": calls}

    gauge = gemini.read_gauge(reversed([*gemini_rows(said), last, {"type": "user"}]))

    assert gauge == Gauge(70, None, None, sum(sizes))
