"""Operations: what tools, commands and pages can ask of the hub.

A part marks a method as one, and the annotation of its `request` says how its arguments are read.
A coroutine starts its own steps. A plain method is run as one step.
"""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from crewline.core.requests.basic import Request
from crewline.hub.base.sessions import Call
from crewline.hub.base.transactions import Transactions

Handler = TypeVar("Handler", bound=Callable[..., object])

_MARKS = "operations"


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    request: type[Request]
    run: Callable[..., Any]
    """Takes the call and the request."""
    needs_policy: str | None
    operator_only: bool
    once: bool


def operation(
    name: str, *, policy: str | None = None, operator_only: bool = False, once: bool = False
) -> Callable[[Handler], Handler]:
    """It is off for an agent whose `policy` is. With `once`, a retry gets the first result."""

    def mark(handler: Handler) -> Handler:
        _, _, request, *_ = inspect.signature(handler).parameters.values()
        marked = Operation(name, request.annotation, handler, policy, operator_only, once)
        vars(handler).setdefault(_MARKS, []).append(marked)
        return handler

    return mark


def operator_looks(name: str) -> Callable[[Handler], Handler]:
    """The operator's alone, and it may be repeated."""
    return operation(name, operator_only=True)


def operator_acts(name: str) -> Callable[[Handler], Handler]:
    """The operator's alone. As a plain method it is applied once; a coroutine sees to that."""
    return operation(name, operator_only=True, once=True)


class Operations(dict[str, Operation]):
    """Every operation, by its name."""

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions

    def register(self, *parts: object) -> None:
        for owner in parts:
            for _, handler in inspect.getmembers(type(owner), inspect.isfunction):
                for each in getattr(handler, _MARKS, ()):
                    if each.name in self:
                        raise ValueError(f"The operation {each.name} has two handlers.")
                    run: Callable[..., Any] = partial(handler, owner)
                    if not inspect.iscoroutinefunction(handler):
                        run = partial(self._as_step, run, each.once)
                    self[each.name] = replace(each, run=run)

    def _as_step(
        self, handler: Callable[..., object], once: bool, call: Call, request: Request
    ) -> Awaitable[object]:
        step, transactions = partial(handler, call, request), self._transactions
        return transactions.once(call, object, step) if once else transactions.commit(step)
