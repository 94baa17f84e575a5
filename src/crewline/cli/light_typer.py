"""Typer's names for the modules that define commands, without the cost of loading Typer.

`Option` and `Argument` only note what they were given. `quick` reads the notes, and `for_typer`
turns them into Typer's own. Any other name loads Typer when it is first used.
"""

from collections.abc import Callable
from functools import partial, wraps
from inspect import signature
from typing import TYPE_CHECKING, Annotated, Any, get_args

Function = Callable[..., Any]


class Declared:
    """A call of `typer.Option` or `typer.Argument` that has not been made yet."""

    def __init__(self, kind: str, *names: str, **details: object) -> None:
        self.kind = kind
        self.names = names
        self.details = details


if TYPE_CHECKING:
    from typer import *  # noqa: F403
else:
    Argument, Option, Exit = partial(Declared, "Argument"), partial(Declared, "Option"), SystemExit

    def __getattr__(name: str) -> object:
        if name.startswith("__"):  # the import system asks for these
            raise AttributeError(name)
        import typer

        return getattr(typer, name)


def declaration(annotation: object) -> tuple[object, Declared] | None:
    """A parameter's type and its note, if it has one."""
    match get_args(annotation):
        case (kind, Declared() as declared):
            return kind, declared
    return None


def for_typer(command: Function) -> Function:
    """The same command, with Typer's own options and arguments in its signature."""
    import typer

    def real(annotation: Any) -> Any:
        if (found := declaration(annotation)) is None:
            return annotation
        kind, declared = found
        return Annotated[kind, getattr(typer, declared.kind)(*declared.names, **declared.details)]

    @wraps(command)
    def run(**arguments: object) -> object:
        return command(**arguments)

    written = signature(command)
    run.__annotations__ = {name: real(each.annotation) for name, each in written.parameters.items()}
    vars(run)["__signature__"] = written.replace(
        parameters=[
            each.replace(annotation=run.__annotations__[name])
            for name, each in written.parameters.items()
        ]
    )
    return run
