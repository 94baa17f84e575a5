"""The manual's pages, and the blocks in them."""

import re

from tests.support.reference import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def prose(text):
    return FENCE.sub("", text)


def blocks(text, *languages):
    return [body for language, body in FENCE.findall(text) if language in languages]
