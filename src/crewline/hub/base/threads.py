"""The threads beside the hub's loop. Hooks have their own, so no slow work is ahead of them."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

MOST_THREADS = 32
"""In each pool. Most only wait for git, so the number of cores is no guide."""
_SWITCH_SECONDS = 0.0001
"""The loop lets go of Python's lock at every read, write and query. While a thread computes, the
loop waits this long each time to get it back, and Python's own choice is 5 ms."""

_for_hooks = ThreadPoolExecutor(MOST_THREADS, "hook")


def put_loop_first() -> None:
    """For the hub's own process."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MOST_THREADS, "slow"))


async def for_hook(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """`asyncio.to_thread`, for bounded work that a host is waiting for."""
    return await asyncio.get_running_loop().run_in_executor(_for_hooks, work, *arguments)
