"""Setting Codex CLI up, checking it and taking it out. Only its own binary can trust a hook."""

import itertools
import json
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.hosts.codex.config import Config
from tests.support.codex import binary

MINE = """# my settings
model = "gpt-5.5"  # the one I like

[mcp_servers.other]
command = 'other'

# keep this last
[tui]
animations = false
"""
MY_HOOKS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}
PLUGIN = "plugins/cache/crewline/crewline/local"


@pytest.fixture
def config(world):
    (world.home / ".codex").mkdir()
    file = world.home / ".codex/config.toml"
    file.write_text(MINE)
    return file


@pytest.fixture
def codex(world):
    (world.bin / "codex").symlink_to(binary())
    return world.bin / "codex"


def trusted(config):
    return set(tomllib.loads(config.read_text("utf-8-sig")).get("hooks", {}).get("state", ()))


def problems(world):
    return {each["detail"]: each["fix"] for each in world.json("doctor", expect=1) if each["fix"]}


@pytest.mark.host
def test_setup_asks_keeps_what_is_the_users_and_is_undone(world, config, codex):
    hooks = config.with_name("hooks.json")
    hooks.write_text(json.dumps(MY_HOOKS))

    assert "trust Crewline's hooks, and no others" in world.cli("setup", stdin="n\n", expect=1)
    assert (set(config.parent.iterdir()), config.read_text()) == ({config, hooks}, MINE)

    world.cli("setup", stdin="y\n")
    installed = config.read_text()
    assert MINE in installed
    ours = json.loads((config.parent / PLUGIN / "hooks/hooks.json").read_text())["hooks"]
    assert [key.partition(":")[0] for key in trusted(config)] == ["crewline@crewline"] * len(ours)
    assert [each.read_text() for each in world.state.glob("backups/**/config.toml")] == [MINE]

    assert "up to date" in world.cli("setup", "codex")
    assert config.read_text() == installed

    later = '\n# added since\n[hooks.state."mine:stop:0:0"]\ntrusted_hash = "sha256:1"\n'
    config.write_text(installed + later)
    world.cli("uninstall", "--yes")
    assert "crewline" not in config.read_text().lower()
    assert config.read_text().startswith(MINE)
    assert config.read_text().endswith(later)
    assert json.loads(hooks.read_text()) == MY_HOOKS
    assert not list(config.parent.rglob("*crewline*"))


@pytest.mark.host
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + MINE.replace("\n", "\r\n").rstrip(),
        'plugins = { "other@x" = { enabled = false } }\n'
        "hooks = { state = { mine = { enabled = false } } } # mine\n",
    ],
    ids=["windows", "inline"],
)
def test_a_config_in_another_style_comes_back_as_it_was(world, config, codex, text):
    config.write_bytes(text.encode())

    world.cli("setup", "codex", "--yes")
    assert "up to date" in world.cli("setup", "codex")
    world.cli("uninstall", "--yes")

    # An inline table keeps the spaces that stood between our entries.
    assert re.sub(" +}", " }", config.read_bytes().decode()) == text


@pytest.mark.parametrize(
    "content", [b"[tui\n", b"plugins = 3\n", MINE.encode("utf-16")], ids=["toml", "shape", "utf-16"]
)
def test_a_config_that_cannot_be_read_is_named_and_untouched(world, config, content):
    config.write_bytes(content)

    assert f"Can't read {config}" in world.cli("setup", "codex", "--yes", expect=1)

    assert (list(config.parent.iterdir()), config.read_bytes()) == ([config], content)


def test_a_linked_config_in_another_home_stays_a_link(world):
    elsewhere = {"CODEX_HOME": str(world.root / "it's elsewhere")}
    link, dotfile = world.root / "it's elsewhere/config.toml", world.root / "dotfile.toml"
    mine = "thread_unload_delay_secs = 5\n" + MINE
    dotfile.write_text(mine)
    link.parent.mkdir()
    link.symlink_to(dotfile)

    world.cli("setup", "--yes", env=elsewhere)

    assert dotfile.read_text() == mine + '\n[plugins."crewline@crewline"]\nenabled = true\n'
    world.cli("uninstall", "--yes", env=elsewhere)
    assert (link.is_symlink(), dotfile.read_text()) == (True, mine)
    assert not (world.home / ".codex").exists()


@pytest.mark.host
def test_doctor_names_each_fix(world, config):
    program = world.bin / "codex"
    program.write_text("#!/bin/sh\n")
    program.chmod(0o700)
    assert problems(world) == {
        f"`{program} --version` gave no version": "Reinstall Codex CLI.",
        "the plugin is not installed": "Run `crewline setup codex`, then restart Codex CLI.",
    }

    program.unlink()
    world.cli("setup", "codex", "--yes")  # with no program, it can't trust the hooks
    program.symlink_to(binary())
    ((detail, fix),) = problems(world).items()
    assert detail.startswith("its hooks are not trusted")
    assert "crewline setup codex" in fix

    world.cli("setup", "codex", "--yes")
    installed = config.read_text()
    config.write_text(installed.replace('"sha256:', '"sha256:0', 1))
    ((detail, fix),) = problems(world).items()
    assert detail.startswith("its hooks have been modified")
    assert "crewline setup codex" in fix

    double = '[mcp_servers.twin]\ncommand = "crewline"\nargs = ["mcp"]\n'
    config.write_text(
        installed.replace("enabled = true", "enabled = false")
        + '[plugins."crewline@crewline".mcp_servers.crewline]\nenabled = false\n'
        + f'[features]\nhooks = false\n[plugins."crewline@copy"]\n{double}'
    )
    (world.project / ".codex").mkdir()
    (world.project / ".codex/config.toml").write_text(double)
    assert [each["fix"] for each in world.json("doctor", expect=1) if each["fix"]] == [
        f"Set features.hooks to true in {config}.",
        f'Set plugins."crewline@crewline".enabled to true in {config}.',
        f'Set plugins."crewline@crewline".mcp_servers.crewline.enabled to true in {config}.',
        f"Remove that plugin from {config}.",
        f"Remove that server from {config}.",
        f"Remove that server from {world.project}/.codex/config.toml.",
    ]


top_lines = ["# a note", "", 'model = "x" # why', 'note = """\n[plugins]\n"""', "a.b = 1"]
tables = ["[tui]", '[plugins."other@x"]\nenabled = true', "# heading\n[[hooks.Stop]]", "[plugins]"]
tables += [" ", "# the end", "[hooks.state.mine]\nenabled = false"]
OURS = [("plugins", "our@own"), ("hooks", "state", "our:0"), ("hooks", "state", "our:1")]


@given(
    st.lists(st.sampled_from(top_lines), unique=True),
    st.lists(st.sampled_from(tables), unique=True),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\n", "\n\n"]),
)
def test_an_edit_and_its_undoing_leave_every_byte(tmp_path_factory, top, rest, newline, end):
    file = tmp_path_factory.getbasetemp() / "config.toml"
    file.write_bytes(("\n".join(top + rest) + end).replace("\n", newline).encode())
    config = Config(file)

    config.add_default("delay", 0, "why")
    for keys, value in itertools.product(OURS, ("old", "new")):
        config.update(keys, {"value": value})
    assert [config.get(*keys) for keys in OURS] == [{"value": "new"}] * len(OURS)
    assert config.get("delay") == 0
    for keys in OURS:
        config.remove(keys)
    config.remove_default("delay", 0)

    assert config.changes() == []


def test_a_config_that_was_empty_is_not_deleted(world, config):
    config.write_text("")

    world.cli("setup", "codex", "--yes")
    world.cli("uninstall", "--yes")

    assert config.read_text() == ""
