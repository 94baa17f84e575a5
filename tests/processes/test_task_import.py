"""`crewline task import`, with the real `gh` against a stand-in for GitHub."""

import pytest

from tests.support.forge import StandInForge, rate_limit

pytestmark = pytest.mark.slow


@pytest.fixture
def github(world):
    with StandInForge() as server:
        server.serve(world)
        yield server


def test_a_plan_comes_from_a_file_or_from_standard_input(world):
    plan = "# Shop\n1. Größe \x1b[2J\n2. Totals\n\tAfter: 1\n"
    file = world.project / "plan.md"
    file.write_text(plan, encoding="utf-16")
    assert "Line 1 is not UTF-8" in world.cli("task", "import", file, expect=1)
    file.write_text(plan, encoding="utf-8-sig", newline="\r\n")

    shown = world.cli("task", "import", "plan.md", "--dry-run")
    assert "Größe \\x1b[2J" in shown
    assert "Would create 2 tasks." in shown
    first, second = world.json("task", "import", "plan.md")
    assert (second["outcome"], second["state"], second["after"]) == ("new", "blocked", [1])

    again = world.cli("task", "import", "-", stdin=plan.replace("1. ", "1. [x] ") + "\nProse.")
    assert first["id"] in again
    assert "there already, queued; ticked in the plan" in again
    assert "Created 0 tasks; 2 there already." in again
    assert "Line 6: in no item" in again


def test_issues_come_by_number_and_by_label_from_every_page(world, github):
    github.page_size = 2
    for number in range(1, 6):
        github.add_issue(number, f"Bug {number}", "It fails.\r\n", ["good first issue"])
    github.add_issue(6, "A pull request", labels=["good first issue"], pull_request={})
    github.add_issue(7, "Closed", labels=["good first issue"], state="closed")
    github.add_issue(8, "Unlabelled")

    items = world.json("task", "import", "--github", "#8,7", "2", "good first issue")

    assert [(each["source"].partition("#")[2], each["outcome"]) for each in items] == [
        (number, "skipped" if number == "7" else "new") for number in "8721345"
    ]
    assert len(world.operate("tasks")) == 6
    again = world.cli("task", "import", "--github", "--label", "good first issue")
    assert "Created 0 tasks; 5 there already." in again
    assert "#6 is a pull request" in world.cli("task", "import", "--github", "6", expect=1)


def test_nothing_is_imported_without_a_login_or_past_a_rate_limit(world, github):
    github.page_size = 1
    github.route(
        "GET",
        "issues",
        lambda request: (
            github.page(request, [*github.issues.values()])
            if request.query["page"] == "1"
            else rate_limit(2_000_000_000)
        ),
    )
    github.add_issue(1, "First")
    github.add_issue(2, "Second")
    command = "task", "import", "--github", "bug"

    assert "rate limit is reached. Try again after " in world.cli(*command, expect=1)
    assert "gh auth login" in world.cli(*command, expect=1, env={"GH_TOKEN": "", "GH_HOST": ""})
    assert world.operate("tasks") == []
