"""Frames as JSON. A frame is a dataclass, and its annotations are all the checking it gets."""

import base64
import json
import re
from collections.abc import Callable, Mapping, Sized
from dataclasses import MISSING, dataclass, fields
from functools import cache
from typing import Annotated, Any, TypeVar, dataclass_transform, get_args, get_origin

from crewline.protocol.layout import Rejected

MAX_FRAME_BYTES = 3 << 20
MAX_NUMBER = 2**53 - 1  # the most that every JSON parser keeps whole

T = TypeVar("T")
Check = Callable[[Any], Any]  # gives the field's value, or raises ValueError or TypeError


@dataclass_transform(frozen_default=True)
class Record:
    """A frame, or an object within one. Each subclass is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(frozen=True)(cls)


def encode(frame: object, n: int = 0) -> bytes:
    """`n` pairs a reply with its request. What the relay sends unasked has 0."""
    whole = {"type": type(frame).__name__, "n": n, **vars(frame)}
    return json.dumps(whole, separators=(",", ":"), default=_plain).encode()


def decode(data: bytes | str, types: Mapping[str, type[T]]) -> tuple[int, T | None]:
    """The frame is None if its type is unknown. Unknown fields are left out."""
    try:
        whole = json.loads(data)
        n, frame_type = _number(whole["n"]), types.get(whole["type"])
        return n, _record(frame_type, whole) if frame_type else None
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise Rejected("malformed", f"The frame is malformed: {str(error)[:80]}") from None


@dataclass(frozen=True)
class Matching:
    pattern: str

    def __call__(self, value: str) -> str:
        if not re.fullmatch(self.pattern, value):
            raise ValueError(f"must match {self.pattern}")
        return value


@dataclass(frozen=True)
class AtMost:
    """Bytes, or the items of a list."""

    limit: int


def _plain(value: object) -> object:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else vars(value)


def _number(value: object) -> int:
    if type(value) is not int or not 0 <= value <= MAX_NUMBER:
        raise ValueError("must be a whole number from 0 to 2^53 - 1")
    return value


def _seconds(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value <= MAX_NUMBER:
        raise ValueError("must be a number of seconds")
    return float(value)


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false")
    return value


def _sized(value: Any, expected: type[Sized], limit: int) -> Any:
    if not isinstance(value, expected) or len(value) > limit:
        raise ValueError(f"must be {expected.__name__} of at most {limit:,}")
    return value


def _check_for(annotation: Any) -> Check:
    if get_origin(annotation) is not Annotated:
        simple: dict[type, Check] = {int: _number, float: _seconds, bool: _flag}
        return simple.get(annotation) or (lambda value: _record(annotation, value))
    base, rule = get_args(annotation)
    if isinstance(rule, Matching):
        return rule
    if base is bytes:
        return lambda value: _sized(base64.b64decode(value, validate=True), bytes, rule.limit)
    item = _check_for(get_args(base)[0])
    return lambda value: tuple(map(item, _sized(value, list, rule.limit)))


@cache
def _checks(record: Any) -> list[tuple[str, Check, bool]]:
    return [(each.name, _check_for(each.type), each.default is MISSING) for each in fields(record)]


def _record(record: Any, given: object) -> Any:
    if not isinstance(given, dict):
        raise ValueError("must be an object")
    values = {}
    for name, check, is_required in _checks(record):
        if name in given:
            try:
                values[name] = check(given[name])
            except (ValueError, TypeError) as error:
                raise ValueError(f"{name}: {error}") from None
        elif is_required:
            raise ValueError(f"{name} is missing")
    return record(**values)
