import contextlib

import pytest
from playwright.async_api import expect

from tests.support.browser import chromium

expect.set_options(timeout=30_000)


@pytest.fixture
async def serve():
    """Gives the links to a crew's dashboard. Name it after the crew, so that it ends first."""
    async with contextlib.AsyncExitStack() as stack:

        async def serve(crew, **arguments):
            stack.push_async_callback(crew.hub.dashboard.stop)
            return await crew.operator("dashboard.open", **arguments)

        yield serve


@pytest.fixture
async def page(world):
    """A tab that agrees to every question. Any error in its scripts fails the test."""
    faults = []
    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": 1360, "height": 900})
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert faults == []
