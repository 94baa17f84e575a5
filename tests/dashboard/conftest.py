import asyncio
import contextlib

import pytest
from playwright.async_api import expect

from tests.support.browser import chromium

expect.set_options(timeout=30_000)

SCREENS = {
    "desk": {"viewport": {"width": 1360, "height": 900}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}

# A drawing between the two halves of a click may move the button away, and the click is then lost.
WHOLE_CLICKS = """{
  const soon = queueMicrotask.bind(window)
  let held = null
  const release = () => {
    held?.forEach((each) => soon(each))
    held = null
  }
  window.queueMicrotask = (work) => (held ? held.push(work) : soon(work))
  addEventListener('mousedown', () => (held ??= []), true)
  for (const end of ['mouseup', 'dragstart']) addEventListener(end, release, true)
}"""


def pytest_collection_modifyitems(items):
    """One browser does many steps, each with a bound of its own."""
    for item in items:
        if {"page", "either"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.timeout(400))


@pytest.fixture
async def serve():
    """Gives the links to a crew's dashboard. Name it after the crew, so that it ends first."""
    async with contextlib.AsyncExitStack() as stack:

        async def serve(crew, **arguments):
            stack.push_async_callback(crew.hub.dashboard.stop)
            return await crew.operator("dashboard.open", **arguments)

        yield serve


@contextlib.asynccontextmanager
async def tab(**screen):
    """It agrees to every question. Any error in its scripts, or a second tab's, fails the test."""
    faults = []
    async with chromium() as browser:
        context = await browser.new_context(**screen)
        await context.add_init_script(WHOLE_CLICKS)
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        context.on("dialog", lambda dialog: dialog.accept())
        yield await context.new_page()
    assert faults == []


@pytest.fixture
async def page(world):
    async with tab(**SCREENS["desk"]) as page:
        yield page


@pytest.fixture(params=SCREENS)
async def either(world, request):
    """A page on a desk, and then one on a phone."""
    async with tab(**SCREENS[request.param]) as page:
        yield page


@pytest.fixture
async def ticking(crew):
    """Runs and jobs are reviewed on the hub's clock, which here moves only when it is told to."""

    async def tick():
        while True:
            await crew.clock.advance(0.05)
            await asyncio.sleep(0.02)

    task = asyncio.create_task(tick())
    yield
    task.cancel()
