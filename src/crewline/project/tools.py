"""Reading a project's tools from their source, which is never run to find out what it offers."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from crewline.core.errors import Refusal
from crewline.core.text import one_line
from crewline.project.files import Kind, Source

TOOLS = Kind("tool", endings=(".py",))
PREFIX = "project_"
MAX_SOURCE = 100_000
MAX_TOOLS = 50
MAX_DESCRIPTION = 1000

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,27}")
"""Hosts put a prefix of their own before ours, and providers allow 64 characters in all."""
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_KNOWN = "str, int, float, bool, list[…], dict[str, …], Literal[…] or one of those | None"

Schema = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Tool:
    function: str
    description: str
    schema: Schema
    source: Source

    @property
    def name(self) -> str:
        return PREFIX + self.function


@lru_cache(maxsize=256)
def read_tools(source: Source) -> tuple[Tool, ...]:
    """One for each function at the top of the file whose name has no leading underscore."""
    if len(source.data) > MAX_SOURCE:
        raise source.refusal(1, f"A file of tools has at most {MAX_SOURCE:,} bytes. Split it.")
    try:
        body = ast.parse(source.text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        why = one_line(str(getattr(error, "msg", error)))
        line = getattr(error, "lineno", None) or 1
        raise source.refusal(line, f"This is not valid Python: {why}.") from None
    functions = [each for each in body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)]
    public = {each.name: each for each in functions if not each.name.startswith("_")}
    return tuple(_tool(source, each) for each in public.values())


def _tool(source: Source, function: ast.FunctionDef | ast.AsyncFunctionDef) -> Tool:
    def refusal(reason: str) -> Refusal:
        way_out = "If it is no tool, start its name with an underscore."
        return source.refusal(function.lineno, f"{function.name}: {reason} {way_out}")

    arguments = function.args
    if not _NAME.fullmatch(function.name):
        raise refusal("A tool's name has at most 28 ASCII letters, digits and underscores.")
    if arguments.vararg or arguments.kwarg or arguments.posonlyargs:
        raise refusal("A tool takes named arguments only.")
    needed = arguments.args[: len(arguments.args) - len(arguments.defaults)]
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    needed += [each for each, usual in keywords if not usual]
    properties = {}
    for each in (*arguments.args, *arguments.kwonlyargs):
        if (schema := _schema(each.annotation)) is None:
            raise refusal(f"Give {each.arg} one of these types: {_KNOWN}.")
        properties[each.arg] = schema
    required = {"required": [each.arg for each in needed]} if needed else {}
    description = ast.get_docstring(function) or f"The project's {function.name}."
    whole = {"type": "object", "properties": properties, **required}
    return Tool(function.name, description[:MAX_DESCRIPTION], whole, source)


def _schema(node: ast.expr | None) -> Schema | None:
    match node:
        case ast.BinOp(kind, ast.BitOr(), ast.Constant(None)) | ast.BinOp(
            ast.Constant(None), ast.BitOr(), kind
        ) if not isinstance(kind, ast.BinOp):
            return _schema(kind)
        case ast.Subscript(generic, ast.Tuple(parts)):
            return _generic(_word(generic), parts)
        case ast.Subscript(generic, part):
            return _generic(_word(generic), [part])
    if (word := _word(node)) in _TYPES:
        return {"type": _TYPES[word]}
    return _generic(word, [ast.Name("str")]) if word in ("list", "dict") else None


def _generic(word: str, parts: list[ast.expr]) -> Schema | None:
    first = _schema(parts[0]) if parts else None
    values = [each.value for each in parts if isinstance(each, ast.Constant)]
    if word == "literal":
        kinds = {_TYPES.get(type(each).__name__) for each in values}
        is_plain = len(values) == len(parts) and len(kinds) == 1 and None not in kinds
        return {"type": kinds.pop(), "enum": values} if is_plain else None
    if first and word == "annotated" and values:
        return {**first, "description": str(values[0])[:MAX_DESCRIPTION]}
    shapes = {
        "optional": first,
        "annotated": first,
        "list": {"type": "array", "items": first},
        "dict": {"type": "object"},
    }
    return shapes.get(word) if first else None


def _word(node: ast.expr | None) -> str:
    """`typing.List` and `list` are the same to us."""
    return str(getattr(node, "id", None) or getattr(node, "attr", "")).lower()
