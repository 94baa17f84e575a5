"""Claim, send and inbox on a full store and on an empty one, through real bridges.

Two hubs run side by side and take their samples in turn, so that both meet the same load.
"""

import asyncio
import contextlib
import itertools
from statistics import median
from time import perf_counter as now

from bench.crewline import SETTINGS
from bench.figures import LINE, SIZE
from bench.isolation import throwaway_world
from crewline.core.board import MAX_TASKS
from crewline.hub.base import Call
from tests.support.crew import Crew, task_id

TASKS = min(10_000 * SIZE, MAX_TASKS - 1000)  # with room for those that are measured
MESSAGES = 100_000 * SIZE
TARGET = 1.5
_BATCH = 50
_WARM_UP = 20


def rows(n):
    """For each call: its label, its median in µs on the full store and on the empty, the target."""
    with contextlib.ExitStack() as stack:
        full, empty = (_world(stack) for _ in range(2))
        asyncio.run(fill(full))
        crews = [
            [world.bridge(name, modern=True) for name in ("ann", "bob")] for world in (full, empty)
        ]
        samples = [[], []]
        for number in range(_WARM_UP + n):
            for side in (number % 2, 1 - number % 2):
                samples[side].append(_round(*crews[side]))
    for call in ("claim", "send", "inbox"):
        medians = [median(each[call] for each in side[_WARM_UP:]) for side in samples]
        stored = f"{TASKS:,} tasks and {MESSAGES:,} messages"
        yield f"`{call}` with {stored}, beside an empty store, p50 (µs)", *medians, TARGET


def _world(stack):
    world = stack.enter_context(throwaway_world())
    world.write_settings(SETTINGS)
    return world


def _round(ann, bob):
    """Leaves no open task and no unread mail, so that the empty store stays next to empty."""
    times = {}

    def timed(call, bridge, tool, **arguments):
        start = now()
        result = bridge.call(tool, **arguments)
        times[call] = (now() - start) * 1e6
        return result.ok

    task = task_id(ann.call("task", action="create", title="Measured", text=LINE).ok)
    assert f"You hold {task}" in timed("claim", bob, "task", action="claim", id=task)
    assert bob.call("task", action="complete", id=task).ok
    assert ann.call("inbox").ok
    timed("send", ann, "send", to="bob", text=LINE)
    assert LINE in timed("inbox", bob, "inbox")
    return times


async def fill(world):
    """Through a hub's own operations, in this process. The measured agents own what is stored.

    Half of the tasks are done and half queued. Half of the mail was read by bob, and half is
    unread by others.
    """
    crew = Crew(world)
    absent = [f"cat{number}" for number in range(SIZE)]
    ann, bob, *others = [await crew.join(name) for name in ("ann", "bob", *absent)]
    numbers = itertools.count(1000)

    def call(member, operation, **arguments):
        return crew.hub.dispatcher.perform(Call(member.link, next(numbers)), operation, arguments)

    async def create(*, is_done):
        task = await call(ann, "task", action="create", title="Stored", text=LINE)
        for action in ("claim", "complete") if is_done else ():
            await call(bob, "task", action=action, id=task.id)

    for _ in range(TASKS // _BATCH):
        await asyncio.gather(*(create(is_done=each % 2) for each in range(_BATCH)))
        await call(ann, "inbox", limit=_BATCH)
    for number in range(MESSAGES // _BATCH):
        recipients = ["bob", absent[number % SIZE]] * (_BATCH // 2)
        await asyncio.gather(*(call(ann, "send", to=to, text=LINE) for to in recipients))
        await call(bob, "inbox", limit=_BATCH)
    for member in (ann, bob):
        assert not (await call(member, "inbox")).messages
    assert len(crew.hub.board.table.tasks) == TASKS
    assert crew.hub.mail.latest_seq() >= MESSAGES
    for member in (ann, bob, *others):
        await member.leave()
    await crew.close()
