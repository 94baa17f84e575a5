"""The Chromium that is on the PATH, with a throwaway home and no errands of its own."""

import contextlib
import os
import shutil
import tempfile

from playwright.async_api import async_playwright

# Now, before a test's world hides them.
_PATH = os.environ["PATH"]
_PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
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
    await page.get_by_role("navigation").get_by_role("link", name=name).click()
