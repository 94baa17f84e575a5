"""What a release has offered, every later one offers."""

import re
from pathlib import Path

import httpx2

import crewline
from tests.compatibility import surface
from tests.support.relay import Relay


def test_nothing_that_was_offered_has_gone_or_changed():
    assert sorted(surface.pinned() - set(surface.facts())) == []


def test_all_that_is_offered_is_pinned():
    assert sorted(set(surface.facts()) - surface.pinned()) == [], "Run scripts/reference."


def test_the_routes_stay_where_they_are(world):
    """The dashboard's other routes are private to its page."""
    ann, issued = world.client("ann"), world.json("agent", "token", "bot")
    ann.task("claim", id=ann.task("create", title="Discounts").id)
    brief, link = ann.handoff("queue"), world.json("dashboard", "--no-open")["url"]

    with Relay(world.root / "relay") as relay, httpx2.Client() as http:
        for path in ("/healthz", "/metrics"):
            assert http.get(f"http://127.0.0.1:{relay.port}{path}").status_code == 200
        assert httpx2.URL(issued["url"]).path == "/mcp"
        assert http.post(issued["url"]).status_code == 401
        page = http.get(link, follow_redirects=True)
        assert (httpx2.URL(link).path, page.url.path, page.status_code) == ("/login", "/", 200)
        assert brief.id in http.get(page.url.join(f"/b/{brief.id[:6]}")).headers["location"]


def test_type_checkers_know_every_exported_name():
    stub = Path(crewline.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == crewline.__all__
