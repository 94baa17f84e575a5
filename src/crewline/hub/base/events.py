"""What a part can tell the parts above it. An event is published by calling it."""

from collections.abc import Callable
from typing import Generic, ParamSpec

About = ParamSpec("About")


class Event(Generic[About]):
    def __init__(self) -> None:
        self._subscribers: list[Callable[About, object]] = []

    def subscribe(self, *subscribers: Callable[About, object]) -> None:
        self._subscribers += subscribers

    def __call__(self, *about: About.args, **named: About.kwargs) -> None:
        for subscriber in self._subscribers:
            subscriber(*about, **named)
