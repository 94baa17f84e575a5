"""`crewline approve`, `personas` and `worker`, as the operator types them."""


def test_approving_shows_the_file_and_needs_a_yes(world):
    (file := world.project / ".crewline/personas/wide.yml").parent.mkdir(parents=True)
    file.write_text("prompt: Go.\ntools: all\n")
    assert "`crewline approve .crewline/personas/wide.yml`" in world.cli("personas", expect=1)

    shown = world.cli("approve", stdin="y\n", expect=1)

    assert "│ tools: all" in shown
    assert "workers.permissions = all, in place of edit" in shown
    assert world.json("approve")[0]["state"] == "new"
    assert "Approved" in world.cli("approve", "wide.yml", "--yes", cwd=file.parent)
    assert world.json("personas")[-1]["tools"] == ["all"]
    assert "is not approved" in world.cli("approve", "wide", "--revoke")


def test_a_worker_that_cannot_start_says_why_and_can_be_cleared_away(world):
    shown = world.cli("worker", "start", "-", "--branch", "side", "-f", stdin="Fix it.", expect=1)

    assert "paused. 1 worker failed at it. The last: claude is not on the workers' PATH" in shown
    (worker,) = world.json("worker")
    assert (worker["title"], worker["branch"]) == ("Fix it.", "side")
    assert "Its changes stay" in world.cli("worker", "stop", worker["agent"])
    assert "canceled" in world.cli("worker", "list")
    assert "The branch side stays" in world.cli("worker", "remove", worker["task_id"])
