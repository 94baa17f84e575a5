"""What a brief is made from: the conversation, as Codex and Gemini CLI write it down."""

import json

from hypothesis import given
from hypothesis import strategies as st

from crewline.core import narrative
from crewline.core.context import Gauge
from crewline.core.transcript import TranscriptEntry
from crewline.hosts.codex import compaction, rollout
from crewline.hosts.gemini import process, transcript

words = st.text("ab \u4ef7", min_size=1, max_size=6).map(lambda text: f"w{text}w")
remarks = st.lists(
    st.builds(TranscriptEntry, st.sampled_from(["prompt", "reply"]), words)
    | st.builds(
        TranscriptEntry, st.just("tool"), words, st.just(""), words, st.just(True), st.booleans()
    ),
    max_size=6,
)
ODD = st.sampled_from([None, 7, True, "", "x", [], [7], [{}], {}, {"text": 7}])


def gist(found):
    return [(each.kind, each.text, each.is_shell, each.has_failed) for each in found]


def codex_rows(said):
    for remark in said:
        if remark.kind == "tool":
            yield {"payload": {"type": "custom_tool_call", "input": "a script"}}
            item = {
                "type": "CommandExecution",
                "command": ["/bin/bash", "-c", remark.text],
                "aggregated_output": remark.result,
                "status": "failed" if remark.has_failed else "completed",
            }
        else:
            kind = "UserMessage" if remark.kind == "prompt" else "AgentMessage"
            item = {"type": kind, "content": [{"text": remark.text}]}
        yield {"payload": {"type": "item_completed", "item": item}}
        yield {"payload": {"type": "custom_tool_call_output", "output": "Script completed"}}


def gemini_rows(said):
    context = "<hook_context>Exit Code: 1\nExit Code: 1</hook_context>"
    for number, remark in enumerate(said):
        reply = {"id": number, "type": "gemini", "model": "m", "tokens": {"input": 9}}
        if remark.kind == "prompt":
            parts = [{"text": remark.text}, {"text": context}]
            yield {"id": number, "type": "user", "content": parts}
        elif remark.kind == "reply":
            yield {**reply, "content": remark.text}
        else:
            call = {"id": number, "name": "run_shell_command", "args": {"command": remark.text}}
            output = remark.result + "\nExit Code: 2" * remark.has_failed + context
            result = [{"functionResponse": {"response": {"output": output}}}]
            yield {**reply, "toolCalls": [call]}
            yield {**reply, "toolCalls": [{**call, "result": result}]}
        yield {"$set": {"lastUpdated": "now"}}


def damaged(value, data):
    """With one value, at any depth, replaced by one of another shape."""
    if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 5)) == 0:
        return data.draw(ODD)
    key = data.draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    copy = value.copy()
    copy[key] = damaged(value[key], data)
    return copy


@given(remarks)
def test_each_step_is_read_once_and_in_order_with_its_result(said):
    for found in (
        rollout.read_entries(codex_rows(said)),
        transcript.read_entries(gemini_rows(said)),
    ):
        assert gist(found) == gist(said)
        assert [each.result.partition("\n")[0] for each in found] == [each.result for each in said]


@given(remarks, st.data())
def test_rows_of_the_wrong_shape_cost_no_other_step(said, data):
    last = TranscriptEntry("reply", "the end")
    for write, read in ((codex_rows, rollout.read_entries), (gemini_rows, transcript.read_entries)):
        whole = list(write([*said, last]))
        harmed = [damaged(row, data) for row in whole[:-2]]
        rows = [*(row for row in harmed if isinstance(row, dict)), *whole[-2:]]

        found = read(rows)

        assert found[-1] == last
        assert all(isinstance(each.text, str) and isinstance(each.result, str) for each in found)


@given(remarks, st.data())
def test_what_gemini_has_rewound_is_left_out(said, data):
    kept = data.draw(st.integers(0, len(said)))
    rows = [*gemini_rows(said), {"$rewindTo": kept}]
    assert gist(transcript.read_entries(rows)) == gist(said[:kept])


@given(remarks, st.lists(st.integers(0, 500), max_size=4))
def test_gemini_counts_the_results_that_came_after_its_last_count(said, sizes):
    results = ([{"functionResponse": {"response": {"output": "x" * size}}}] for size in sizes)
    calls = [{"id": f"call-{number}", "result": each} for number, each in enumerate(results)]
    last = {"type": "gemini", "model": "m", "tokens": {"input": 70}, "toolCalls": calls}

    gauge = transcript.read_gauge(reversed([*gemini_rows(said), last, {"type": "user"}]))

    assert gauge == Gauge(70, None, None, sum(sizes))


@given(st.permutations(["Current progress", "Key decisions", "Next steps", "Files"]), st.data())
def test_a_codex_summary_keeps_its_sections_whatever_they_are_called(titles, data):
    styles = st.sampled_from(["# {}", "### {}:", "**{}**", "**{}:**"])
    summary = "".join(f"{data.draw(styles).format(each)}\n- of {each}\n" for each in titles)

    assert narrative.parsed(compaction.as_narrative(f"A preamble.\n{summary}")) == (
        narrative.Narrative(
            progress=("of Current progress",),
            decisions=("of Key decisions",),
            next_step=("of Next steps",),
        )
    )


def test_geminis_compression_point_follows_its_settings(tmp_path):
    chat = tmp_path / "home/.gemini/tmp/shop/chats/one.jsonl"
    for folder, value, expected in (
        ("shop", "much", 0.5),
        ("home", 0.7, 0.7),
        ("shop", 30, 0.7),
        ("shop", 0.2, 0.2),
    ):
        file = tmp_path / folder / ".gemini/settings.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("// mine\n" + json.dumps({"model": {"compressionThreshold": value}}))
        assert process.compression_share(str(chat), str(tmp_path / "shop")) == expected

    file.write_text("{")
    assert process.compression_share(str(chat), str(tmp_path / "shop")) == 0.7
