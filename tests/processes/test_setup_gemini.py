"""Setting Gemini CLI up, checking it and taking it out, with no host running."""

import json
import tomllib

import pytest

SETTINGS = '// mine\n{"mcpServers": {"other": {"command": "other"}}}\n'


def files_under(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


def test_setup_can_be_repeated_and_uninstall_leaves_only_what_was_there(world):
    elsewhere = {"GEMINI_CLI_HOME": str(world.root / "it's elsewhere")}
    folder = world.root / "it's elsewhere/.gemini"
    write(folder / "settings.json", SETTINGS)
    write(folder / "policies/mine.toml", "# mine\n")
    write(folder / "extensions/other/gemini-extension.json", {"name": "other"})
    before = files_under(folder)

    assert f"create {folder}/policies/crewline.toml" in world.cli("setup", "--yes", env=elsewhere)

    assert "up to date" in world.cli("setup", "gemini", env=elsewhere)
    assert not (world.home / ".gemini").exists()
    manifest = json.loads((folder / "extensions/crewline/gemini-extension.json").read_text())
    assert manifest["mcpServers"]["crewline"]["timeout"] > 110_000
    rules = tomllib.loads((folder / "policies/crewline.toml").read_text())["rule"]
    assert {rule["mcpName"] for rule in rules} == {"crewline"}
    world.cli("uninstall", "--yes", env=elsewhere)
    assert files_under(folder) == before


@pytest.mark.parametrize("name", ["policies/crewline.toml", "extensions/crewline/notes.md"])
def test_what_is_not_ours_is_neither_overwritten_nor_removed(world, name):
    file = world.home / ".gemini" / name
    write(file, "# mine\n")

    assert "is not Crewline's" in world.cli("setup", "gemini", "--yes", expect=1)
    world.cli("uninstall", "--yes")

    assert files_under(world.home / ".gemini") == {file: "# mine\n"}


def test_doctor_names_the_fix_for_each_switch_and_double(world):
    folder = world.home / ".gemini"
    enablement = folder / "extensions/extension-enablement.json"
    world.cli("setup", "gemini", "--yes")
    write(enablement, {"crewline": {"overrides": [f"!{world.root}/*", f"{world.project}/*"]}})
    assert "the plugin is installed" in world.cli("doctor")

    double = {"mcpServers": {"twin": {"command": "crewline", "args": ["mcp"]}}}
    settings = {"hooksConfig": {"enabled": False, "disabled": ["crewline"]}, **double}
    write(folder / "settings.json", f"// mine\n{json.dumps(settings)}")
    write(
        world.project / ".gemini/settings.json",
        {"mcp": {"excluded": ["crewline"], "allowed": ["other"]}},
    )
    write(enablement, {"crewline": {"overrides": [f"!{world.root}/*"]}})
    write(folder / "mcp-server-enablement.json", {"crewline": {"enabled": False}})
    write(folder / "extensions/copy/gemini-extension.json", double)

    assert [each["fix"] for each in world.json("doctor", expect=1) if each["fix"]] == [
        "Run `gemini extensions enable crewline --scope workspace` in this folder.",
        "Run `gemini mcp enable crewline`.",
        f"Remove hooksConfig.enabled from {folder}/settings.json.",
        f"Remove crewline from hooksConfig.disabled in {folder}/settings.json.",
        f"Remove that server from {folder}/settings.json.",
        f"Remove crewline from mcp.excluded in {world.project}/.gemini/settings.json.",
        f"Add crewline to mcp.allowed in {world.project}/.gemini/settings.json.",
        f"Remove that server from {folder}/extensions/copy/gemini-extension.json.",
    ]
