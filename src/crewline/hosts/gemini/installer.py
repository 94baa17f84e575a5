"""Installing an extension folder and a policy file, with no settings edited."""

from collections.abc import Iterator
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.hosts.changes import Change, OwnFolder, Step, differences, read_text
from crewline.hosts.gemini import HOST, extension
from crewline.hosts.gemini.extension import NAME
from crewline.hosts.installing import Finding, Installer
from crewline.hosts.jsonc import read_object
from crewline.hosts.transcripts import at


class GeminiInstaller(Installer):
    host = HOST

    def install(self) -> list[Step]:
        if read_text(self._policy) and not self._has_policy():
            raise Refusal(
                "conflict", f"{self._policy} is not Crewline's. Rename it, then try again."
            )
        return [*self._folder().install(), *differences({self._policy: extension.POLICY})]

    def uninstall(self) -> list[Step]:
        policy = [Change(self._policy, None)] if self._has_policy() else []
        return [*self._folder().uninstall(), *policy]

    def problems(self, version: str | None) -> list[Finding]:
        found = [*self._switched_off()]
        for folder in dict.fromkeys((self.configuration, Path(".gemini").absolute())):
            found += self._in_settings(folder / "settings.json")
        for manifest in sorted(self.configuration.glob(f"extensions/*/{extension.MANIFEST}")):
            if manifest.parent != self._folder().path:
                found += self.doubles(read_object(manifest).get("mcpServers"), manifest)
        return found

    def _switched_off(self) -> Iterator[Finding]:
        extensions = read_object(self.configuration / "extensions/extension-enablement.json")
        if not _is_enabled(at(extensions, NAME, "overrides"), Path.cwd()):
            fix = f"Run `gemini extensions enable {NAME} --scope workspace` in this folder."
            yield self.problem("the extension is disabled", fix)
        servers = read_object(self.configuration / "mcp-server-enablement.json")
        if at(servers, NAME, "enabled") is False:
            yield self.problem("its server is disabled", f"Run `gemini mcp enable {NAME}`.")

    def _in_settings(self, file: Path) -> Iterator[Finding]:
        settings = read_object(file)
        no_hooks = "hooks are off, so mail is not pushed and leases are not enforced"
        if at(settings, "hooksConfig", "enabled") is False:
            yield self.problem(no_hooks, f"Remove hooksConfig.enabled from {file}.")
        if _lists_us(at(settings, "hooksConfig", "disabled")):
            yield self.problem(no_hooks, f"Remove {NAME} from hooksConfig.disabled in {file}.")
        if _lists_us(at(settings, "mcp", "excluded")):
            yield self.problem("its server is off", f"Remove {NAME} from mcp.excluded in {file}.")
        if (allowed := at(settings, "mcp", "allowed")) and not _lists_us(allowed):
            yield self.problem("its server is off", f"Add {NAME} to mcp.allowed in {file}.")
        yield from self.doubles(settings.get("mcpServers"), file)

    @property
    def _policy(self) -> Path:
        """Apart from the extension, which may not approve its own tools."""
        return self.configuration / "policies" / f"{NAME}.toml"

    def _has_policy(self) -> bool:
        return read_text(self._policy).startswith(extension.POLICY_HEADING)

    def _folder(self) -> OwnFolder:
        files = extension.extension_files(self.command)
        return OwnFolder(self.configuration / "extensions" / NAME, files, extension.MANIFEST)


def _lists_us(names: object) -> bool:
    return isinstance(names, list) and NAME in names


def _is_enabled(overrides: object, folder: Path) -> bool:
    """The last rule that matches decides. `!` disables, and a final `*` takes in subfolders."""
    here = f"{folder}/".replace("//", "/")
    for rule in map(str, reversed(overrides) if isinstance(overrides, list) else ()):
        path = rule.removeprefix("!")
        if here == path or (path.endswith("*") and here.startswith(path[:-1])):
            return path == rule
    return True
