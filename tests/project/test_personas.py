"""Personas as people write and save them."""

import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crewline.core.errors import Refusal
from crewline.core.personas import Engine, Persona
from crewline.hosts.registry import WITH_AGENTS
from crewline.project.files import Source
from crewline.project.personas import PERSONAS, read_persona

CLEAN = """\
prompt: |
  Be brief.
  Café # no comment
role: no
host: codex
model: 5.10
tools: [read, edit, run npm test]
policy: {spawn: on, talk: inbox}
tiers:
  easy: &small {model: mini, quota: 5}
  hard:
    - host: claude
    - <<: *small
      quota: 1
"""
EXPECTED = Persona(
    "mine",
    "Be brief.\nCafé # no comment",
    "no",
    Engine("codex", "5.10"),
    "edit",
    ("npm test",),
    {"spawn": "on", "talk": "inbox"},
    {"easy": (Engine("codex", "mini", 5),), "hard": (Engine("claude"), Engine("codex", "mini", 1))},
)
AS_SAVED = {
    "clean": ("mine.yml", CLEAN.encode()),
    "yaml": ("Mine.YAML", CLEAN.encode()),
    "bom and crlf": ("mine.yml", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
    "cr": ("mine.yml", CLEAN.replace("\n", "\r").encode()),
    "utf-16": ("mine.yml", CLEAN.encode("utf-16")),
    "comments": (
        "mine.yml",
        f"# Ours\n---\n{CLEAN.replace('codex', 'codex  # é')}\n...\n".encode(),
    ),
    "an empty document after it": ("mine.yml", f"---\n{CLEAN}---\n".encode()),
    "no last newline": ("mine.yml", CLEAN.rstrip().encode()),
    "capitals": ("mine.yml", CLEAN.replace("host: codex", "Host: Codex").encode()),
    "true": ("mine.yml", CLEAN.replace("spawn: on", "spawn: True").encode()),
}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / ".crewline/personas").mkdir(parents=True)
    return folder


def test_the_built_in_personas_ask_for_nothing(tmp_path):
    names = PERSONAS.names(tmp_path)
    assert names == ["dev", "product", "qa", "reviewer"]
    for name in names:
        persona = read_persona(PERSONAS.find(tmp_path, name))
        assert (persona.role, persona.permissions, persona.policy) == (name, "", {})


@pytest.mark.parametrize(("name", "data"), AS_SAVED.values(), ids=AS_SAVED)
def test_however_it_was_saved_it_reads_the_same(tmp_path, folder, name, data):
    (folder / name).write_bytes(data)
    (folder / "._mine.yml").write_bytes(b"\0")

    assert read_persona(PERSONAS.find(tmp_path, "MINE")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("", "1: The file needs the key prompt"),
        ("- a", "1: The file must be keys with values"),
        ("prompt: a\nmodle: b", '2: The file has no key "modle". Did you mean model'),
        ("prompt: a\n\nprompt: b", '3: "prompt" is also on line 1'),
        ("prompt: a\nhost: cluade", "2: host must be one of .* Did you mean claude"),
        ("prompt: a\nhost: command", "2: host must be one of"),
        ("prompt: a\nagent: x", "2: An agent belongs to a host. Name claude or opencode"),
        ("prompt: a\nhost: codex\nagent: x", "3: codex can't run a session as one of its own"),
        ("prompt: a\ntiers:\n  easy: {host: gemini, agent: x}", "3: gemini can't .* in prompt"),
        ("prompt: a\nhost: claude\nagent: --settings", "3: .* is no agent's name"),
        ("prompt: a\nmodel: m", "2: A model belongs to a host"),
        ("prompt: a\nhost: claude\nmodel: --settings=x", "3: .* is no model's id"),
        ("prompt: a\ntools:\n  - read\n  - eidt", "4: tools takes .* Did you mean edit"),
        ("prompt: a\ntools: run a | b", "2: `run` takes the first words of one plain command"),
        ("prompt: a\npolicy:\n  spwan: on", "3: policy has no key .* Did you mean spawn"),
        ("prompt: a\ntiers:\n  easy: {quota: many}", "3: quota must be a number"),
        ("prompt: a\npolicy:\n\tspawn: on", "3: .* Indent with spaces"),
        ("role: a\nprompt: Note: this", "2: .* put a text in quotes"),
        ("prompt: 'open\nrole: a\n", "1: .* Close the quotes"),
        ("prompt: [a\nrole: a\n", "1: .* Close the bracket"),
        ("prompt: {{story}}", "1: Put a text that starts with {"),
        ("prompt: a\nrole: \x07", "2: .* Remove the character"),
        ("prompt: a\n---\nprompt: b", "3: Remove the `---`"),
        ("prompt: a\nrole: !!python/object/apply:os.system [x]", "2: role must be a text"),
        ("prompt: &a [*a]", "1: A file holds at most"),
        ("prompt: " + "[" * 300, "1: "),
        (
            "a: &a [1, 1, 1, 1, 1, 1]\n"
            + "".join(
                f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)
            ),
            r"\d: A file holds at most",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_refused_with_file_line_and_fix(text, refusal):
    with pytest.raises(Refusal, match=f"^invalid: mine.yml:{refusal}"):
        read_persona(Source("mine.yml", text.encode()), WITH_AGENTS)


def test_a_projects_file_replaces_a_built_in_one_and_odd_files_are_refused(tmp_path, folder):
    (folder / "dev.yaml").write_text("prompt: Ours.")
    assert not PERSONAS.find(tmp_path, "dev").is_built_in
    (folder / "dev.yml").touch()
    os.mkfifo(folder / "pipe.yml")
    (folder / "big.yml").write_bytes(b"#" * 300_000)
    (folder / "latin.yml").write_bytes("role: a\nprompt: é".encode("latin-1"))
    (folder / "folder.yml").mkdir()

    for name, refusal in {
        "dev": "have the same name",
        "pipe": "is not a plain file",
        "big": "is over 262,144 bytes",
        "latin": "latin.yml:2: This is not UTF-8",
        "folder": "Can't read",
    }.items():
        with pytest.raises(Refusal, match=refusal):
            read_persona(PERSONAS.find(tmp_path, name))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 5),
    st.text("\n\t :-[]{}&*!|>'\"%@`#?,\\a1\0é", max_size=4),
)
def test_any_slip_gives_a_persona_or_a_refusal_with_a_line(place, cut, typed):
    text = CLEAN[:place] + typed + CLEAN[place + cut :]
    try:
        outcome = read_persona(Source("mine.yml", text.encode())).name
    except Refusal as refusal:
        outcome, line, _ = refusal.reason.replace(".yml", "", 1).split(":", 2)
        assert 1 <= int(line) <= text.count("\n") + 1
    assert outcome == "mine"


def test_a_hub_that_reads_no_yaml_does_not_load_the_library():
    code = "import sys, crewline.daemon.wiring; sys.exit('ruamel.yaml' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
