"""Installing the plugin as a folder that Claude Code finds by itself, with no settings edited."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from crewline.core.errors import Refusal
from crewline.hosts.claude import plugin
from crewline.hosts.installing import Change, Finding, Installer, differences

_WRITTEN_BY_HOST = (".claude-plugin/types", "tsconfig.json")


class ClaudeInstaller(Installer):
    host = "claude"
    title = "Claude Code"

    @property
    def _configuration(self) -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()

    @property
    def _folder(self) -> Path:
        return self._configuration / "skills" / plugin.NAME

    def is_present(self) -> bool:
        return shutil.which("claude") is not None or self._configuration.is_dir()

    def install(self) -> list[Change]:
        if not self._is_ours() and self._folder.is_dir() and any(self._folder.iterdir()):
            raise Refusal(
                "conflict",
                f"{self._folder} is not Crewline's plugin. Move it away, then try again.",
            )
        return differences(self._files())

    def uninstall(self) -> list[Change]:
        if not self._is_ours():
            return []
        ours = [*self._files(), *(self._folder / each for each in _WRITTEN_BY_HOST)]
        others = [
            path
            for path in self._folder.rglob("*")
            if not path.is_dir() and not any(path.is_relative_to(each) for each in ours)
        ]
        return [
            Change(path, None) for path in (ours if others else [self._folder]) if path.exists()
        ]

    def check(self) -> list[Finding]:
        setup = "Run `crewline setup claude`, then restart Claude Code."
        if not self._is_ours():
            return [Finding(self.title, "the plugin is not installed", setup)]
        if differences(self._files()):
            return [
                Finding(self.title, "the plugin is from another version, home or Python", setup)
            ]
        settings_file = self._configuration / "settings.json"
        settings = _read_object(settings_file)
        enabled = settings.get("enabledPlugins")
        if isinstance(enabled, dict) and enabled.get(f"{plugin.NAME}@skills-dir") is False:
            fix = f"Run `claude plugin enable {plugin.NAME}@skills-dir`."
            return [Finding(self.title, "the plugin is disabled", fix)]
        if settings.get("disableAllHooks"):
            detail = "hooks are off, so sessions are not woken and leases are not enforced"
            return [Finding(self.title, detail, f"Remove disableAllHooks from {settings_file}.")]
        return [Finding(self.title, f"the plugin is installed in {self._folder}")]

    def _files(self) -> dict[Path, str]:
        return {
            self._folder / path: text for path, text in plugin.plugin_files(self.command).items()
        }

    def _is_ours(self) -> bool:
        return _read_object(self._folder / plugin.MANIFEST).get("name") == plugin.NAME


def _read_object(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}
