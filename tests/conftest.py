import os
import shutil
import subprocess

import pytest
from hypothesis import settings

from crewline.git import preferences
from tests.support.crew import Crew
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

OPENSSL = shutil.which("openssl")
IN_CI = bool(os.environ.get("CI"))


@pytest.fixture
def world(tmp_path, monkeypatch):
    """A throwaway home and repository, which this process's own environment points to as well."""
    world = World(tmp_path)
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    preferences.follow(preferences.Source())  # and not the hub of an earlier test
    yield world
    world.close()


@pytest.fixture
async def crew(world, monkeypatch):
    monkeypatch.setattr("crewline.review.submissions._PATIENCE_SECONDS", 60)  # for a busy machine
    crew = Crew(world)
    yield crew
    await crew.close()


@pytest.fixture
def certificate(tmp_path):
    file = tmp_path / "relay.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=relay"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", file]
    subprocess.run([OPENSSL, *request.split(), *more], cwd=tmp_path, check=True)
    return file


def _fail_if_skipped(report):
    if IN_CI and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"In CI a skipped test fails: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
