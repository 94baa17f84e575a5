"""Installing the plugin as a file that opencode finds by itself, and the sidebar in tui.json."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.hosts import changes, jsonc
from crewline.hosts.changes import Change, Step, as_json, differences, read_text
from crewline.hosts.installing import Finding, Installer, command
from crewline.hosts.opencode import HOST, plugin

_ENTRY = f"./{plugin.SIDEBAR}"
_TUI_FILES = ("tui.json", "tui.jsonc")
_LISTS = {**dict.fromkeys(_TUI_FILES, "plugin"), "cli.json": "plugins"}
"""Where the entry may be: opencode 2 copies it into cli.json."""
_SETTINGS_FILES = ("config.json", "opencode.json", "opencode.jsonc")
_ONLY_OURS = as_json({"$schema": "https://opencode.ai/tui.json", "plugin": [_ENTRY]})


class OpencodeInstaller(Installer):
    host = HOST

    @property
    def configuration(self) -> Path:
        """opencode reads all of its folders, so an install stays in the one where it is."""
        folders = _folders(self.environment)
        return next((each for each in folders if _is_ours(each / plugin.SERVER)), folders[0])

    def install(self) -> list[Step]:
        folder = self.configuration
        files = plugin.plugin_files(lambda host: command(self.home, "mcp", "--host", host))
        for path in (folder / name for name in files):
            if read_text(path) and not _is_ours(path):
                raise changes.not_ours(path)
        steps = differences({folder / name: content for name, content in files.items()})
        candidates = [folder / name for name in _TUI_FILES]
        if not any(_without_entry(each) for each in candidates):
            steps.append(_with_entry(candidates))
        return steps

    def uninstall(self) -> list[Step]:
        steps: list[Step] = []
        for folder in _folders(self.environment):
            for name, key in _LISTS.items():
                file = folder / name
                if plugin.SIDEBAR in read_text(file) and (change := _without_entry(file, key)):
                    steps.append(change)
            files = (folder / plugin.SIDEBAR, folder / plugin.SERVER)
            steps += [Change(each, None) for each in files if _is_ours(each)]
        return steps

    def problems(self, version: str | None) -> list[Finding]:
        found = []
        if self.environment.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            found.append(self.problem("plugins are turned off", "Unset OPENCODE_PURE."))
        folders = [*_folders(self.environment), Path(".opencode").absolute()]
        ours = (self.configuration / plugin.SERVER).resolve()
        for copy in (path for each in folders for path in each.glob("plugin*/*.js")):
            if _is_ours(copy) and copy.resolve() != ours:
                found.append(self.problem("the plugin is installed twice", f"Remove {copy}."))
        for file in _settings_files([*folders, Path.cwd()], self.environment):
            found += self.doubles(jsonc.read_object(file).get("mcp"), file)
        return found


def _folders(environment: Mapping[str, str]) -> list[Path]:
    chosen = filter(None, [environment.get("OPENCODE_CONFIG_DIR"), HOST.folder(environment)])
    return list(dict.fromkeys(Path(each).expanduser().absolute() for each in chosen))


def _settings_files(folders: list[Path], environment: Mapping[str, str]) -> Iterator[Path]:
    yield from (folder / name for folder in dict.fromkeys(folders) for name in _SETTINGS_FILES)
    if named := environment.get("OPENCODE_CONFIG"):
        yield Path(named)


def _is_ours(path: Path) -> bool:
    try:
        return plugin.MARK in read_text(path)
    except Refusal:
        return False


def _with_entry(candidates: list[Path]) -> Change:
    file = next((each for each in candidates if each.exists()), None)
    if file is None:
        return Change(candidates[0], _ONLY_OURS)
    content = _edited(file, lambda text: jsonc.with_item(text, "plugin", _ENTRY))
    return Change(file, content, is_users=True)


def _without_entry(file: Path, key: str = "plugin") -> Change | None:
    """None if the file does not list the sidebar."""
    before = read_text(file)
    after = _edited(file, lambda text: jsonc.without_items(text, key, _is_entry))
    if after == before:
        return None
    is_only_ours = before == _ONLY_OURS and not file.is_symlink()
    return Change(file, None if is_only_ours else after, is_users=not is_only_ours)


def _is_entry(item: object) -> bool:
    """An entry is a path, or a path and its options."""
    path = item[0] if isinstance(item, list) and item else item
    return isinstance(path, str) and path.rpartition("/")[2] == plugin.SIDEBAR


def _edited(file: Path, edit: Callable[[str], str]) -> str:
    try:
        return edit(read_text(file))
    except ValueError as error:
        raise changes.unreadable(file, error) from None
