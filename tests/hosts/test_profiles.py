"""The hosts' pages say what their profiles do, which the contract suite holds them to."""

import re

import pytest

from crewline.hosts.host import Capability
from crewline.hosts.registry import HOSTS
from tests.support.reference import ROOT


@pytest.mark.parametrize("profile", HOSTS.values(), ids=HOSTS)
def test_the_table_of_capabilities_matches_the_profile(profile):
    page = (ROOT / "docs/hosts.md").read_text(encoding="utf-8")
    table = re.search(r"(?m)(^\|.*\n)+", page)[0]
    headings, _, *rows = ([*map(str.strip, row.split("|")[1:])] for row in table.splitlines())
    (column,) = (i for i, each in enumerate(headings) if each.startswith(f"[{profile.title}]("))

    assert {row[0]: row[column] for row in rows} == {
        "Version tested": profile.tested_version,
        **dict.fromkeys(Capability, "Yes"),
        **{capability: f"No. {instead}" for capability, instead in profile.lacks.items()},
    }
