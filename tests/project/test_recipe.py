"""`.crewline/project.yml`: reading it, and guessing it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core.errors import Refusal
from crewline.project import toolchains
from crewline.project.files import Source
from crewline.project.recipe import PATH, Recipe, read_recipe

CLEAN = "setup:\n  - npm ci\n  - make é\ncheck: npm test\n"
NODE = '{"scripts": {"test": "tape"}}'


def read(data):
    return read_recipe(Source(PATH, data if isinstance(data, bytes) else data.encode()))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("npm ", "npm\xa0"),
        "---\nSetup: [npm ci, 'make é']   # both\n\nCHECK:\n- npm test  \nteardown:",
        "check: |\n  npm test\nsetup:\n- npm ci\n-\n- make é",
    ],
)
def test_it_reads_the_same_however_it_is_saved(saved):
    assert read(saved) == Recipe(("npm ci", "make é"), check=("npm test",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("setup: make\nchek: pytest", ':2: The file has no key "chek". Did you mean check'),
        ("setup:\n\t- make", ":2: .* Indent with spaces"),
        ("check:\n  - echo a: b", ":2: check must be a text. Put it in quotes"),
        ("setup_minutes: 5 min", ":1: setup_minutes must be a number"),
        ("check: a\ncheck: b", ":2: .* also on line 1"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, words):
    with pytest.raises(Refusal, match=f"project.yml{words}"):
        read(text)


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({"uv.lock": "", "pyproject.toml": "# pytest"}, "uv sync", "uv run pytest"),
        ({"poetry.lock": ""}, "poetry install", "poetry run pytest"),
        (
            {"pyproject.toml": "[project.optional-dependencies]\ndev = []\ntest = []"},
            ".venv/bin/pip install -e '.[test]' pytest",
            ".venv/bin/python -m pytest",
        ),
        (
            dict.fromkeys(
                ["requirements.txt", "requirements-dev.txt", "requirements-docs.txt"], ""
            ),
            "install -r requirements-dev.txt -r requirements.txt pytest",
            ".venv/bin/python -m pytest",
        ),
        ({"package.json": NODE, "package-lock.json": ""}, "npm ci", "npm test"),
        ({"package.json": '{"workspaces": []}'}, "lock", "npm test --workspaces --if-present"),
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, "pnpm install", "pnpm test"),
        ({"package.json": NODE, "yarn.lock": ""}, "yarn install", "yarn test"),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
    ],
)
def test_each_toolchain_is_found(files, setup, check):
    found = read(toolchains.as_yaml(toolchains.guess({**files, "tests/test_a.py": ""})))

    assert found.setup[-1].endswith(setup)
    assert found.check == (check,)


def test_npms_placeholder_is_no_check():
    package = '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'

    assert toolchains.guess({"package.json": package})["npm"].check == ()


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1).map(str.strip))
def test_any_command_is_read_as_it_was_written(command):
    written = toolchains.as_yaml({"some": Recipe((f"{command} x".strip(),))})

    assert read(written).setup == (f"{command} x".strip(),)
