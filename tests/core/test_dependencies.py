"""The bounds in pyproject.toml. `scripts/least` runs these, and more, on the least versions."""

import inspect
import re
import tomllib

import pytest
import uvicorn
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from crewline.daemon.web import _Server
from tests.support.reference import ROOT

STATED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
BOUNDS = {canonicalize_name(each.name): each.specifier for each in map(Requirement, STATED)}
LOCKED = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / "requirements.lock").read_text()))


def test_what_is_locked_is_within_the_bounds():
    assert [name for name, bounds in BOUNDS.items() if LOCKED[name] not in bounds] == []


@pytest.mark.parametrize("name", ["mcp", "psutil", "uvicorn"])
def test_a_package_whose_insides_are_used_has_an_upper_bound(name):
    assert f"{Version(LOCKED[name]).major + 1}.0" not in BOUNDS[name]


def test_uvicorn_still_calls_what_is_overridden():
    source = inspect.getsource(uvicorn.Server)
    ours = [name for name, each in vars(_Server).items() if inspect.isfunction(each)]

    assert ours
    assert [name for name in ours if f"self.{name}(" not in source] == []


def test_help_describes_arguments(world):
    assert "Where it is now." in world.cli("projects", "relink", "--help")
