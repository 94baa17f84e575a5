"""Installing the plugin as a folder that Claude Code finds by itself, with no settings edited."""

from functools import cached_property
from pathlib import Path

from crewline.core.text import one_line
from crewline.hosts import versions
from crewline.hosts.changes import OwnFolder, Step, read_object
from crewline.hosts.claude import HOST, plugin
from crewline.hosts.claude.switches import PLUGIN_ID, Switches
from crewline.hosts.installing import Finding, Installer
from crewline.hosts.transcripts import Row, at, objects, text_at

_HOOK_SWITCHES = ("disableAllHooks", "allowManagedHooksOnly")
_MODS_GUARD = "cc-plugin-sec-default@builtin"
_NO_HOOKS = "hooks are off, so sessions are not woken and leases are not enforced"
_NO_MOD = "mods are off, so sessions don't hand off in place or report their quota"
_ASK = "Ask your administrator about {} in the managed settings."


class ClaudeInstaller(Installer):
    host = HOST

    def install(self) -> list[Step]:
        return self._folder().install()

    def uninstall(self) -> list[Step]:
        return self._folder().uninstall()

    def problems(self, version: str | None) -> list[Finding]:
        switches = Switches(self.program if version else None, self.environment)
        settings = switches.settings() or {"effective": read_object(self._settings_file)}
        found = [self._invalid(each) for each in objects(settings.get("errors"))]
        found += self._not_loaded(switches, settings) or self._turned_off(switches, settings)
        state = Path(self.environment.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json").expanduser()
        for file in (state, Path(".mcp.json").absolute()):
            found += self.doubles(read_object(file).get("mcpServers"), file)
        return found

    @property
    def _settings_file(self) -> Path:
        return self.configuration / "settings.json"

    def _invalid(self, error: Row) -> Finding:
        file = text_at(error, "file") or "its settings"
        why = ": ".join(filter(None, [text_at(error, "path"), text_at(error, "message")]))
        detail = f"it rejects {file} ({one_line(why)}), and a worker may run without all of that"
        return self.problem(detail, f"Mend {file}. It is strict JSON, with no comments.")

    def _not_loaded(self, switches: Switches, settings: Row) -> list[Finding]:
        entry, managed = switches.listing(), _managed(settings)
        is_disabled = at(settings, "effective", "enabledPlugins", PLUGIN_ID) is False
        if at(managed, "enabledPlugins", PLUGIN_ID) is False or (entry == {} and managed):
            fix = f"Ask your administrator to allow the plugin {PLUGIN_ID}."
            return [self.problem("managed settings keep the plugin from loading", fix)]
        if is_disabled:
            fix = f"Run `claude plugin enable {PLUGIN_ID}`."
            return [self.problem("the plugin is disabled", fix)]
        if entry is not None and (not entry.get("enabled") or entry.get("errors")):
            return [self.problem("it does not load the plugin", "See `claude plugin list`.")]
        return []

    def _turned_off(self, switches: Switches, settings: Row) -> list[Finding]:
        found, managed = [], _managed(settings)
        if keys := [key for key in _HOOK_SWITCHES if managed.get(key)]:
            found.append(self.problem(_NO_HOOKS, _ASK.format(keys[0])))
        elif at(settings, "effective", "disableAllHooks"):
            fix = f"Remove disableAllHooks from {self._settings_file}."
            found.append(self.problem(_NO_HOOKS, fix))
        elif at(managed, "pluginConfigs", _MODS_GUARD, "options", "allowManagedModsOnly"):
            found.append(self.problem(_NO_MOD, _ASK.format("allowManagedModsOnly")))
        elif why := switches.why_mods_are_off():
            found.append(self.problem(_NO_MOD, f"Claude Code says: {why}."))
        if switches.refuses_server():
            detail = "it blocks Crewline's MCP server, so sessions have no tools"
            fix = "See its settings allowedMcpServers and deniedMcpServers, and managed-mcp.json."
            found.append(self.problem(detail, fix))
        return found

    @cached_property
    def _relays_dialogs(self) -> bool:
        return not versions.is_older(HOST, self.program, plugin.DIALOGS_FROM)

    def _folder(self) -> OwnFolder:
        return OwnFolder(
            self.configuration / "skills" / plugin.NAME,
            plugin.plugin_files(self.command, relays_dialogs=self._relays_dialogs),
            plugin.MANIFEST,
            written_by_host=(".claude-plugin/types", "tsconfig.json"),
        )


def _managed(settings: Row) -> Row:
    sources = objects(settings.get("sources"))
    policies = (each.get("settings") for each in sources if each.get("source") == "policySettings")
    return next((each for each in policies if isinstance(each, dict)), {})
