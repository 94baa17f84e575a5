"""Sets by topic, which leave nothing behind once empty."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class Index(Generic[T]):
    """Items by topic, each held for the length of a `with` block."""

    def __init__(self) -> None:
        self._sets: dict[str, set[T]] = {}

    def __getitem__(self, topic: str) -> Collection[T]:
        return self._sets.get(topic, ())

    def __len__(self) -> int:
        return len(self._sets)

    @contextmanager
    def holding(self, topic: str, item: T) -> Iterator[None]:
        self._sets.setdefault(topic, set()).add(item)
        try:
            yield
        finally:
            self._sets[topic].remove(item)
            if not self._sets[topic]:
                del self._sets[topic]
