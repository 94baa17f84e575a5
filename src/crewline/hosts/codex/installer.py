"""Installing the plugin, whose hooks have keys of their own and so leave the user's trusted."""

from functools import partial
from pathlib import Path

from crewline.hosts.changes import Action, Change, OwnFolder, Step
from crewline.hosts.codex import HOST, plugin, trust
from crewline.hosts.codex.config import Config, Keys
from crewline.hosts.installing import Finding, Installer
from crewline.hosts.registry import HOSTS

_ENTRY = ("plugins", plugin.ID)
_TRUST = ("hooks", "state")
# By default a thread outlives its terminal by a minute, and nothing shows that it is alone.
_UNLOAD_DELAY = "thread_unload_delay_secs"
_LOST = "so sessions are not woken and leases are not enforced"


class CodexInstaller(Installer):
    host = HOST

    def install(self) -> list[Step]:
        config = self._config()
        config.add_default(_UNLOAD_DELAY, 0, "a closed terminal's thread must not be woken")
        if "enabled" not in config.table(*_ENTRY):
            config.update(_ENTRY, {"enabled": True})
        files = self._folder().install()
        steps = [*files, *config.changes()]
        # With no program to ask for the hashes, Codex asks the user when it next starts.
        if self.program is None or self._switched_off(config):
            return steps
        if files or not self._our_hooks(config) or self._doubts():
            description = (
                f"trust Crewline's hooks, and no others, in {config.path}: "
                "Codex will run them without asking you to review them"
            )
            steps.append(Action(description, partial(self._trust, self.program), [config.path]))
        return steps

    def uninstall(self) -> list[Step]:
        config = self._config()
        for key in self._our_hooks(config):
            config.remove((*_TRUST, key))
            if not config.get(*_TRUST):
                config.remove(_TRUST)  # Codex writes this header when it records trust
        config.remove(_ENTRY)
        config.remove_default(_UNLOAD_DELAY, 0)
        return [*config.changes(), *self._folder().uninstall()]

    def problems(self, version: str | None) -> list[Finding]:
        config = self._config()
        found = self._switched_off(config) or self._trust_problems(config)
        for other in config.table("plugins"):
            is_twin = other != plugin.ID and other.startswith(f"{plugin.NAME}@")
            if is_twin and config.get("plugins", other, "enabled") is not False:
                detail = f"Crewline is installed twice, also as the plugin {other}"
                found.append(self.problem(detail, f"Remove that plugin from {config.path}."))
        for file in dict.fromkeys((config.path, Path(".codex/config.toml").absolute())):
            found += self.doubles(Config(file).get("mcp_servers"), file)
        return found

    def _trust(self, program: str) -> None:
        """Codex reformats the file as it records trust, so only its entries are taken over."""
        config = self._config()
        trust.grant(program, self.configuration)
        rewritten = self._config()
        for keys in ((*_TRUST, key) for key in self._our_hooks(rewritten)):
            if config.get(*keys) != rewritten.get(*keys):
                config.remove(keys)
                config.update(keys, rewritten.table(*keys))
        Change(config.path, config.content).apply()

    def _switched_off(self, config: Config) -> list[Finding]:
        switches: dict[Keys, str] = {
            ("features", "plugins"): "plugins are off",
            ("features", "hooks"): f"hooks are off, {_LOST}",
            (*_ENTRY, "enabled"): "the plugin is disabled",
            (*_ENTRY, "mcp_servers", plugin.NAME, "enabled"): "its server is disabled",
            **{
                (*_TRUST, key, "enabled"): f"its hook {key} is disabled"
                for key in self._our_hooks(config)
            },
        }
        return [
            self.problem(detail, f"Set {_dotted(keys)} to true in {config.path}.")
            for keys, detail in switches.items()
            if config.get(*keys) is False
        ]

    def _trust_problems(self, config: Config) -> list[Finding]:
        doubts = self._doubts() if self._folder().is_installed else set()
        if "modified" in doubts:
            detail = f"its hooks have been modified since they were trusted, {_LOST}"
        elif doubts or not self._our_hooks(config):
            detail = f"its hooks are not trusted, {_LOST}"
        else:
            return []
        return [self.problem(detail, "Run `crewline setup codex`, with codex on PATH.")]

    def _doubts(self) -> set[str]:
        return trust.doubts(self.program, self.configuration) if self.program else set()

    def _our_hooks(self, config: Config) -> list[str]:
        return [key for key in config.table(*_TRUST) if key.startswith(f"{plugin.ID}:")]

    def _config(self) -> Config:
        return Config(self.configuration / "config.toml")

    def _folder(self) -> OwnFolder:
        # A worker that a session starts on another host uses the account that these choose.
        locators = {name for host in HOSTS.values() if host is not HOST for name in host.locators}
        return plugin.folder(self.configuration, self.command, locators)


def _dotted(keys: Keys) -> str:
    return ".".join(key if key.isidentifier() else f'"{key}"' for key in keys)
