"""What keeps the plugin from working, as the real Claude Code tells it."""

import json
import shlex

import pytest

from crewline.bridge.home import Home
from crewline.hosts.claude import HOST
from crewline.hosts.claude.installer import ClaudeInstaller
from tests.support.claude import Claude, binary

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

MANAGED_MODS = {"cc-plugin-sec-default@builtin": {"options": {"allowManagedModsOnly": True}}}


def manage(world, policy):
    """A test can't write an administrator's file. `plugin test` takes no option before it."""
    program, flag = shlex.quote(str(binary())), shlex.quote(json.dumps(policy))
    (world.bin / "claude").unlink()
    (world.bin / "claude").write_text(
        f'#!/bin/sh\n[ "$2" = test ] && exec {program} "$@"\n'
        f'exec {program} --managed-settings {flag} "$@"\n'
    )
    (world.bin / "claude").chmod(0o755)


def test_each_switch_is_named_with_its_remedy(world, monkeypatch):
    Claude.install(world)
    monkeypatch.setenv("PATH", str(world.bin))
    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.chdir(world.project)
    settings = world.home / ".claude/settings.json"

    def problems(**variables):
        installer = ClaudeInstaller(Home(world.state), world.env | variables)
        found = installer.problems(HOST.tested_version)
        return [f"{each.detail}. {each.fix}" for each in found]

    assert problems() == []
    assert world.hubs() == []  # so no hook or server has run

    settings.write_text('{"enabledPlugins": {"crewline@skills-dir": false}}')
    assert problems() == ["the plugin is disabled. Run `claude plugin enable crewline@skills-dir`."]

    settings.write_text('{"disableAllHooks": true}')
    (hooks,) = problems()
    assert f"Remove disableAllHooks from {settings}" in hooks

    settings.write_text('{\n// mine\n"model": "opus"}')
    state = world.home / ".claude.json"
    switched_off = {"cachedGrowthBookFeatures": {"tengu_plugin_hooks_modules": False}}
    state.write_text(json.dumps(json.loads(state.read_text()) | switched_off))
    comment, remote = problems(CLAUDE_CODE_GB_DISK_CACHE_WHEN_TELEMETRY_OFF="1")
    assert f"it rejects {settings} (Invalid or malformed JSON)" in comment
    assert remote.startswith("mods are off")
    assert "the rollout switch" in remote
    settings.unlink()

    manage(world, {"allowManagedHooksOnly": True, "allowedMcpServers": []})
    hooks, server = problems()
    assert "hooks are off" in hooks
    assert "Ask your administrator about allowManagedHooksOnly" in hooks
    assert "it blocks Crewline's MCP server" in server

    manage(world, {"pluginConfigs": MANAGED_MODS})
    (mod,) = problems()
    assert "Ask your administrator about allowManagedModsOnly" in mod

    manage(world, {"strictPluginOnlyCustomization": True})
    (blocked,) = problems()
    assert blocked.startswith("managed settings keep the plugin from loading")
