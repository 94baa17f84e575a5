"""The Chromium that is on the PATH, with a throwaway home and no errands of its own."""

import contextlib
import os
import shutil
import tempfile

from playwright.async_api import async_playwright, expect

from tests.support.host import pinned

# Now, before a test's world hides them.
_PATH = os.environ["PATH"]
_PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
_SCREENSHOTS = os.environ.get("CREWLINE_SCREENSHOTS")
_FLAGS = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]


@contextlib.asynccontextmanager
async def chromium():
    assert _PROGRAM, "These tests need Chromium on the PATH: apt-get install chromium"
    # Not in a world's temporary folder, whose path is too long for Chromium's socket.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        environment = {"HOME": home, "TMPDIR": home, "PATH": _PATH}
        async with async_playwright() as playwright:
            launch = playwright.chromium.launch
            async with await launch(executable_path=_PROGRAM, args=_FLAGS, env=environment) as it:
                yield it


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def visit(page, name):
    link = page.get_by_role("navigation").get_by_role("link", name=name)
    await link.click()
    await expect(link).to_have_attribute("aria-current", "page")


async def go(page, place):
    """Returns once the former page has gone, in which a locator might find too much."""
    await page.evaluate(
        """place => new Promise((drawn) => {
          const before = location.hash
          addEventListener('hashchange', () => drawn(), { once: true })
          location.hash = `#/${place}`
          if (location.hash === before) drawn()
        })""",
        place,
    )


async def unfold(page, path):
    """Whether a file of a diff starts out folded depends on the real date, and the hub's."""
    file = page.locator(".file", has_text=path)
    if await file.get_attribute("open") is None:
        await file.locator("summary").click()


async def audit(page, name):
    """What is on screen has no serious fault for axe-core in either theme, and fits the width.

    With `CREWLINE_SCREENSHOTS` set to a folder, its pictures are put there.
    """
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(pinned("axe-core/axe.min.js").read_text())
    for theme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
        await page.emulate_media(color_scheme=theme)
        found = await page.evaluate(
            "rules => axe.run({ ...rules, resultTypes: ['violations'] })", rules
        )
        serious = [
            (each["id"], node["target"], node["failureSummary"])
            for each in found["violations"]
            if each["impact"] in ("serious", "critical")
            for node in each["nodes"]
        ]
        assert serious == [], f"{name}, {theme}"
        if _SCREENSHOTS:
            width = page.viewport_size["width"]
            await page.screenshot(path=f"{_SCREENSHOTS}/{name}-{width}-{theme}.png")
    await page.emulate_media(color_scheme="light")
    too_wide = "each => each.scrollWidth > each.clientWidth"
    assert not await page.locator("main, dialog").evaluate_all(f"all => all.some({too_wide})"), name


async def press_twice(page, control):
    """As a hurried hand does: in one spot, the second time after the page has changed."""
    await control.click(trial=True)
    box, was = await control.bounding_box(), await control.element_handle()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    # The page's timers stand still, or on a busy machine the second press would come too late.
    await page.evaluate("() => { window.setTimeout = () => 0 }")
    press = page.touchscreen.tap if page.viewport_size["width"] < 900 else page.mouse.click
    await press(*spot)
    await page.wait_for_function("control => !control.isConnected", arg=was)
    await press(*spot)
    await page.reload()
