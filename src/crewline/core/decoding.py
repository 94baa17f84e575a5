"""Turning an operation's result, as JSON, back into the type that the hub made it from.

The hub has checked it, so nothing is checked again: loading pydantic for that would take as long as
the rest of a command. Fields that a newer hub has added are ignored.
"""

from dataclasses import fields, is_dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

_AS_IT_IS = (Any, object, str, int, bool, Literal)


def decoded(kind: Any, value: Any) -> Any:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if value is None or origin in _AS_IT_IS:
        return value
    if origin is list and inner:
        return [decoded(inner[0], each) for each in value]
    if origin is dict and inner[:1] == (str,):
        return {key: decoded(inner[1], each) for key, each in value.items()}
    if origin in (Union, UnionType):
        choices = [each for each in inner if each not in (NoneType, list[str], *_AS_IT_IS)]
        if not choices:
            return value
        if inner == (choices[0], NoneType):
            return decoded(choices[0], value)
    elif kind is float or (isinstance(kind, type) and issubclass(kind, Enum)):
        return kind(value)
    elif isinstance(kind, type) and is_dataclass(kind):
        known = [each for each in fields(kind) if each.name in value]
        if not any(isinstance(each.type, str) for each in known):
            return kind(**{each.name: decoded(each.type, value[each.name]) for each in known})
    from pydantic import TypeAdapter  # for the rarer kinds

    return TypeAdapter(kind).validate_python(value)
