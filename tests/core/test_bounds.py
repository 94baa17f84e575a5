"""What keeps hostile or huge input cheap, and when a silent hub counts as frozen."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml.composer import Composer

from crewline.core import conversation, prompts, redaction
from crewline.core.errors import Refusal
from crewline.core.transcript import TranscriptEntry
from crewline.daemon.rescue import why_frozen
from crewline.holders import Look
from crewline.project import document
from crewline.project.files import Source

SECRETS = [
    "ghp_" + "aB3" * 12,
    "password = 'hunter 2'",
    "https://me:hunter2@example.invalid",
    "curl -u me:hunter2",
    "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBgkq" * 9 + "\n-----END PRIVATE KEY-----",
]


def looks(count, *, stopped=False, asleep=False, cpu=0.0):
    return [Look(stopped, asleep, 50 + second * cpu) for second in range(count)]


@pytest.mark.parametrize(
    ("seen", "verdict"),
    [
        (looks(2, stopped=True), ""),
        (looks(3, stopped=True), "suspended"),
        (looks(2, stopped=True) + looks(1) + looks(2, stopped=True), ""),
        (looks(29, asleep=True), ""),
        (looks(30, asleep=True), "did nothing"),
        (looks(300, asleep=True, cpu=0.1), ""),  # its threads work
        (looks(599), ""),  # it waits for a disk or a core
        (looks(100, cpu=1), ""),
        (looks(121, cpu=1), "computed"),
        (looks(600), "silent"),
    ],
)
def test_a_busy_hub_is_told_from_a_frozen_one(seen, verdict):
    assert verdict in why_frozen(seen) if verdict else not why_frozen(seen)


@given(st.lists(st.sampled_from([*SECRETS, " ", "\n", "x", "words and more "]), max_size=12))
def test_redacting_in_strides_finds_the_same_wherever_they_end(pieces):
    text = "".join(pieces)
    whole = redaction.redacted(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(redaction, "STRIDE", 7)
        patch.setattr(redaction, "_run_up", redaction._run_up.__wrapped__)
        assert redaction.redacted(text) == whole


def test_a_pasted_briefs_heading_is_looked_at_a_bounded_way():
    heading = '<crewline-brief id="b-000000000000" '
    assert prompts.briefs_in(f"{heading}source>\nIts text") == ["b-000000000000"]
    assert prompts.briefs_in(heading + "x" * 1000 + "\nIts text") == []


@pytest.mark.parametrize("has_times", [True, False])
def test_each_heard_prompt_is_compared_with_few_and_only_the_missing_are_added(
    monkeypatch, has_times
):
    compared, holds = [], conversation._holds
    monkeypatch.setattr(conversation, "_holds", lambda *both: compared.append(1) or holds(*both))
    texts = ["go on" if n % 2 else f"Now see to module {n}, and test it" for n in range(2000)]
    heard = [TranscriptEntry("prompt", text, at=at) for at, text in enumerate(texts, 1)]
    read = [
        TranscriptEntry("prompt", each.text, at=(each.at + 0.1) * has_times)
        for each in heard
        if each.at not in (501, 1002)
    ]

    whole = conversation.continued([], read, heard)

    assert sorted(each.text for each in whole) == sorted(texts)
    assert len(compared) <= 50 * len(heard)


@pytest.mark.parametrize(
    ("text", "most_nodes"),
    [("".join(f"k{n}: {'[' * 200}{']' * 200}\n" for n in range(50)), 30), ("- a\n" * 5000, 200)],
    ids=["deep", "long"],
)
def test_yaml_past_the_limits_is_given_up_there_and_only_once(monkeypatch, text, most_nodes):
    nodes, compose = [], Composer.compose_node
    monkeypatch.setattr(Composer, "compose_node", lambda *all: nodes.append(1) or compose(*all))
    monkeypatch.setattr(document, "MAX_VALUES", 100)
    monkeypatch.setattr(document, "_outcomes", {})

    for _ in range(2):
        with pytest.raises(Refusal, match=r"x.yml:\d+: A file holds at most"):
            document.parse(Source("x.yml", text.encode()))

    assert 0 < len(nodes) <= most_nodes


def test_parsed_files_are_kept_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(document, "MEMORY_BYTES", 10_000)
    monkeypatch.setattr(document, "_outcomes", {})
    used, *others = (Source(f"{number}.yml", b"a: b") for number in range(20))
    for source in others:
        document.parse(used)
        document.parse(source)

    assert [document.is_parsed(each) for each in (used, others[0], others[-1])] == [
        True,
        False,
        True,
    ]
