"""The real `gh`, against a stand-in for GitHub."""

import time

import pytest

from crewline.core.errors import Refusal
from crewline.git.forge import Forge, Gh, RateLimited
from tests.support.forge import HOST, REPOSITORY, StandInForge, rate_limit
from tests.support.model import Response

pytestmark = pytest.mark.slow


@pytest.fixture
def github(world):
    with StandInForge() as server:
        server.serve(world)
        yield server


def find(world, repository="", **changed):
    return Forge.find(Gh(str(world.project), world.env | changed), repository)


def test_the_repository_is_the_remotes_unless_one_is_named(world, github):
    found = find(world, GH_FORCE_TTY="80", CLICOLOR_FORCE="1")
    assert (found.host, found.repository) == (HOST, REPOSITORY)
    world.git("remote", "remove", "origin")
    with pytest.raises(Refusal, match="no git remotes"):
        find(world)
    assert find(world, "Acme/Shop").repository == REPOSITORY
    with pytest.raises(Refusal, match="acme/other"):
        find(world, "acme/other")


def test_a_list_is_read_to_its_last_page(world, github):
    for number in range(1, 206):
        github.add_issue(number, "Title")
    listed = find(world).pages("issues", direction="asc")
    assert [issue["number"] for issue in listed] == list(range(1, 206))


def test_a_body_arrives_as_it_was_given(world, github):
    github.route("POST", "pulls", lambda request: request.body)
    body = {"title": "@file {owner} $(x) é", "body": "a\r\n\r\nb"}
    assert find(world).send("POST", "pulls", body) == body


def test_a_rate_limit_says_when_it_ends(world, github):
    forge = find(world)
    github.route("GET", "issues", lambda _: rate_limit(2_000_000_000))
    with pytest.raises(RateLimited, match=r"after \d\d:\d\d") as caught:
        forge.get("issues")
    assert caught.value.until == 2_000_000_000
    slow_down = Response.json({"message": "Slow down."}, 429, {"retry-after": "600"})
    github.route("GET", "issues", lambda _: slow_down)
    started = time.time()
    with pytest.raises(RateLimited) as caught:
        forge.get("issues")
    assert started + 600 <= caught.value.until <= time.time() + 600


def test_without_a_login_it_says_how_to_log_in(world, github):
    with pytest.raises(Refusal, match=r"not logged in.*gh auth login"):
        find(world, GH_TOKEN="", GH_HOST="")
    assert not github.requests
    with pytest.raises(Refusal, match=r"does not accept.*gh auth login"):
        find(world, GH_TOKEN="expired")


def test_without_gh_it_says_what_to_install(world):
    with pytest.raises(Refusal, match="Install the GitHub CLI"):
        find(world)


def test_what_is_missing_is_named(world, github):
    with pytest.raises(Refusal, match="unknown: GitHub has no issues/7 in acme/shop"):
        find(world).get("issues/7")
