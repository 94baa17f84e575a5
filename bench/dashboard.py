"""The dashboard on a large crew: how soon a page is usable, and what an open one costs a sender.

Spells with the page open and closed take turns, so that both meet the same load. The browser runs
on the same machine, and so its work counts too.
"""

import asyncio
import itertools
from statistics import median
from time import perf_counter as now

from bench.crewline import SETTINGS
from bench.figures import LINE, SIZE
from crewline.core.board import MAX_TASKS
from crewline.hub.base import Call
from crewline.hub.links import MAX_SESSIONS
from tests.support.browser import chromium
from tests.support.crew import Crew

AGENTS, TASKS = min(200 * SIZE, MAX_SESSIONS), min(10_000 * SIZE, MAX_TASKS - 1000)
PROJECTS = 10
_BATCH = 50
_SPELL_SECONDS = 6
_PAGES = {"Crew": ("", ".member"), "Board": ("board", ".card")}


def rows(world, rounds):
    """Each is a label, a figure and the most that it may be."""
    world.write_settings(SETTINGS)
    asyncio.run(_fill(world))
    for number in range(AGENTS - 1):
        world.client(f"agent-{number}").status(summary=LINE)
    sender = world.bridge("sender", modern=True)
    assert len(world.operate("peers")) >= AGENTS
    loads, slowdown = asyncio.run(_measure(world, sender, rounds))
    size = f"{AGENTS} agents and {TASKS:,} tasks, in one of {PROJECTS} projects"
    for name, times in loads.items():
        yield f"Dashboard: {name} page usable with {size}, p50 (ms)", median(times), 1000
    yield "Time per send with the Crew page open, as a percentage of that without", slowdown, 110


async def _fill(world):
    crew = Crew(world)
    member, numbers = await crew.join("agent-0"), itertools.count(1000)

    def create():
        arguments = {"action": "create", "title": "Stored", "text": LINE}
        return crew.hub.dispatcher.perform(Call(member.link, next(numbers)), "task", arguments)

    for _ in range(TASKS // _BATCH):
        await asyncio.gather(*(create() for _ in range(_BATCH)))
    await member.leave()
    for number in range(1, PROJECTS):  # each with work, and with a question that waits
        (folder := world.root / f"project-{number}").mkdir()
        world.git("init", cwd=folder)
        other = await crew.join("ann", cwd=folder)
        for _ in range(_BATCH):
            await other.create("Stored", text=LINE)
        await other.ok("ask_human", questions=[{"text": LINE, "options": ["Yes", "No"]}])
        await other.leave()
    await crew.close()


async def _measure(world, sender, rounds):
    loads, ratios = {name: [] for name in _PAGES}, []
    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": 1360, "height": 900})
        await page.goto(world.operate("dashboard.open")["url"])
        await page.locator(".member").first.wait_for()
        home = page.url

        async def load(name):
            await page.goto("about:blank")
            path, content = _PAGES[name]
            await page.goto(home + path, wait_until="commit")
            # On the page's own clock, which starts with the navigation.
            shown = f"document.querySelector('{content}') && performance.now()"
            loads[name].append(await (await page.wait_for_function(f"() => {shown}")).json_value())

        for number in range(rounds):
            spells = {}
            await load("Board")
            for is_open in (True, False) if number % 2 else (False, True):
                await (load("Crew") if is_open else page.goto("about:blank"))
                await asyncio.sleep(1)
                spells[is_open] = _seconds_per_send(sender)
                if is_open:
                    await page.locator(".feed", has_text=LINE).wait_for()
            ratios.append(100 * spells[True] / spells[False])
    return loads, median(ratios)


def _seconds_per_send(sender):
    """The mean, since a page's cost comes in rare pauses that a median would hide."""
    start = now()
    sent = 0
    while now() - start < _SPELL_SECONDS:
        assert sender.call("send", to=f"agent-{sent % (AGENTS - 1)}", text=LINE).ok
        sent += 1
    return (now() - start) / sent
