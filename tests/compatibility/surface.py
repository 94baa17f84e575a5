"""All that programs may rely on, a fact to a line. Run as a module, it pins the new facts."""

import dataclasses
import inspect
import json
import typing
from pathlib import Path

import crewline
from crewline.bridge.main import FLAGS
from crewline.core.errors import Code
from crewline.hosts.registry import SETTINGS
from crewline.mcp_server.catalog import CATALOG
from crewline.pipelines import reading
from crewline.project import personas
from crewline.relay.limits import Limits
from tests.support.reference import CLI, subcommands

PINNED = Path(__file__).with_name("surface.txt")


def facts():
    """Worded so that an addition changes no line."""
    yield from (each for name, entry in CATALOG.items() for each in _tool(name, entry.tool))
    yield from _command("command crewline", CLI)
    for name, flags in FLAGS.items():
        yield from (f"bridge {name} {flag}" for flag in flags)
    for each in SETTINGS.values():
        yield f"setting {each.key} = {json.dumps(each.default)}"
        yield from (f"setting {each.key} takes {choice}" for choice in each.choices)
    yield from (f"relay limit {name}" for name in vars(Limits()))
    yield from (f"pipeline stage key {key}" for key in reading._KEYS)
    yield from (f"persona key {key}" for key in personas._KEYS)
    yield from (f"refusal {code}" for code in typing.get_args(Code))
    for name in crewline.__all__:
        yield from _export(f"python {name}", getattr(crewline, name))


def _tool(name, tool):
    yield f"tool {name} {_requires(tool.input_schema.get('required', ()))}"
    yield from _schema(f"tool {name}", tool.input_schema)


def _requires(required):
    return f"requires: {' '.join(required) or 'nothing'}"


def _schema(path, schema):
    yield from (f"{path} takes {choice}" for choice in schema.get("enum", ()))
    if "items" in schema:
        yield from _schema(f"{path}[]", schema["items"])
    for key, each in schema.get("properties", {}).items():
        yield f"{path}.{key}: {each.get('type', 'string')}"
        yield from _schema(f"{path}.{key}", each)


def _command(words, command):
    yield f"{words} {_requires(each.name for each in command.params if each.required)}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"{words} argument {place} {each.name}" for place, each in enumerate(arguments, 1))
    options = [each for each in command.params if each not in arguments]
    yield from (f"{words} {flag}" for each in options for flag in each.opts)
    for name, each in subcommands(command).items():
        yield from _command(f"{words} {name}", each)


def _export(path, value):
    yield path
    if dataclasses.is_dataclass(value):
        yield from (f"{path}.{field.name}" for field in dataclasses.fields(value))
        return
    for name, method in vars(value).items():
        if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
            _, *parameters = inspect.signature(method).parameters.values()
            required = (each.name for each in parameters if each.default is each.empty)
            yield f"{path}.{name} {_requires(required)}"
            for place, each in enumerate(parameters, 1):
                how = "keyword" if each.kind >= each.KEYWORD_ONLY else f"argument {place}"
                yield f"{path}.{name} {how} {each.name}"


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*pinned(), *facts()})))
