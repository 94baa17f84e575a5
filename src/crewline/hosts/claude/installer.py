"""Installing the plugin as a folder that Claude Code finds by itself, with no settings edited."""

from pathlib import Path

from crewline.hosts.changes import OwnFolder, Step, read_object
from crewline.hosts.claude import HOST, plugin
from crewline.hosts.installing import Finding, Installer


class ClaudeInstaller(Installer):
    host = HOST

    def install(self) -> list[Step]:
        return self._folder().install()

    def uninstall(self) -> list[Step]:
        return self._folder().uninstall()

    def problems(self, version: str | None) -> list[Finding]:
        settings_file = self.configuration / "settings.json"
        settings = read_object(settings_file)
        enabled = settings.get("enabledPlugins")
        found = []
        if isinstance(enabled, dict) and enabled.get(f"{plugin.NAME}@skills-dir") is False:
            fix = f"Run `claude plugin enable {plugin.NAME}@skills-dir`."
            found.append(self.problem("the plugin is disabled", fix))
        if settings.get("disableAllHooks"):
            detail = "hooks are off, so sessions are not woken and leases are not enforced"
            found.append(self.problem(detail, f"Remove disableAllHooks from {settings_file}."))
        state = Path(self.environment.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json").expanduser()
        for file in (state, Path(".mcp.json").absolute()):
            found += self.doubles(read_object(file).get("mcpServers"), file)
        return found

    def _folder(self) -> OwnFolder:
        return OwnFolder(
            self.configuration / "skills" / plugin.NAME,
            plugin.plugin_files(self.command),
            plugin.MANIFEST,
            written_by_host=(".claude-plugin/types", "tsconfig.json"),
        )
