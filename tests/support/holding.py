"""Holding slow work where it stands, to see what the hub does meanwhile."""

import asyncio
import contextlib
import threading
from unittest import mock


class Hold:
    def __init__(self):
        self.count = 0
        self.was_on_loop = False
        self.is_over = threading.Event()

    async def reached(self, count=1):
        async with asyncio.timeout(30):
            while self.count < count:  # noqa: ASYNC110 - a thread counts
                await asyncio.sleep(0.005)
        assert not self.was_on_loop


@contextlib.contextmanager
def holding(owner, name):
    """Each call of that function in a thread waits for the block's end. None may be on the loop."""
    hold, work, counting = Hold(), getattr(owner, name), threading.Lock()

    def held(*arguments):
        is_on_loop = threading.current_thread() is threading.main_thread()
        with counting:
            hold.was_on_loop |= is_on_loop
            hold.count += 1
        assert is_on_loop or hold.is_over.wait(60)
        return work(*arguments)

    with mock.patch.object(owner, name, held):
        try:
            yield hold
        finally:
            hold.is_over.set()
    assert not hold.was_on_loop
