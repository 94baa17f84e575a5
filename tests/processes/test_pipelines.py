"""Pipelines from the terminal, in a freshly cloned repository."""

from tests.support.waiting import eventually


def test_a_clones_check_waits_for_approval_and_outlives_the_hub(world):
    mark, go = world.root / "mark", world.root / "go"
    check = f"echo ran >> {mark}; until ls {go}; do sleep 0.1; done"
    file = world.project / ".crewline/pipelines/Test.yaml"
    file.parent.mkdir(parents=True)
    file.write_bytes(f"\ufeff# Ours\r\nstages:\r\n- id: test\r\n  check: {check}\r\n".encode())
    world.git("add", ".")
    world.git("commit", "-m", "Add a pipeline")
    world.git("clone", world.project, world.root / "clone")
    world.project = world.root / "clone"

    assert [each["name"] for each in world.json("pipeline", "list")] == ["story", "test"]
    assert world.json("pipeline", "check", "test")["stages"][0]["check"] == [check]
    assert "crewline approve .crewline/pipelines/Test.yaml" in world.cli(
        "run", "test", "Go", expect=1
    )
    assert "Move it to .crewline/pipelines/" in world.cli("run", file, "Go", expect=1)
    assert not mark.exists()

    assert world.json("approve", "test", "--yes")[0]["state"] == "approved"
    run = world.json("run", "test", "-", stdin="Go \x1b[2J")
    eventually(mark.exists)
    world.kill_hub()
    go.touch()

    assert f"{run['id']} is done" in world.cli("runs", "follow")
    assert mark.read_text() == "ran\n" * 2, "once, and once for the probe"
    assert "Go \\x1b[2J" in world.cli("runs", "list")
    assert "` unverified" in world.cli("runs", "show", run["id"][:6])
    assert "add --yes" in world.cli("runs", "apply", expect=1)
    eventually(lambda: world.processes() == [world.hub()], 5, world.processes)


def test_check_names_the_line_and_needs_no_hub(world):
    (world.project / "mine.yml").write_text(
        world.cli("pipeline", "show", "story").replace(": qa", ": qaa")
    )

    refusal = world.cli("pipeline", "check", "mine.yml", expect=1)

    assert refusal == 'invalid: mine.yml:15: There is no persona "qaa". Did you mean qa?\n'
    assert not world.state.exists()
