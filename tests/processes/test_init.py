"""`crewline init` on a file that is there. tests/hosts has it write one, for real projects."""

import pytest


@pytest.fixture
def file(world):
    (world.project / ".crewline").mkdir()
    return world.project / ".crewline/project.yml"


def test_a_file_that_is_there_is_kept_approved_and_tried_in_a_fresh_worktree(world, file):
    text = "setup: echo ready > made\ncheck: cat made README.md\nteardown: echo $CREWLINE_PORT\n"
    file.write_text(text)
    assert "add --yes" in world.cli("init", expect=1)

    trials = world.json("init", "--yes")["trials"]

    assert [(each["step"], each["exit_code"]) for each in trials] == [
        ("setup", 0),
        ("check", 0),
        ("teardown", 0),
    ]
    assert (trials[1]["output"], trials[2]["output"].isdecimal()) == ("ready\noriginal", True)
    assert (file.read_text(), (world.project / "made").exists()) == (text, False)
    assert len(world.git("worktree", "list").splitlines()) == 1


def test_what_goes_wrong_is_named(world, file):
    assert "No tests were found" in world.cli("init")
    for text, words in {
        "setup: echo no disk; exit 3\ncheck: echo reached": ["│ no disk", "exit code 3"],
        "setup: sleep 600\nsetup_minutes: 0.01": ["longer than setup_minutes"],
        "check: pytest": ["pytest: not found", "exit code 127"],
        "check: exit 1": ["fails on your last commit"],
        "setup: make\nchek: x": ["project.yml:2:"],
    }.items():
        file.write_text(text)
        shown = world.cli("init", "--yes", expect=1)
        assert [each for each in words if each not in shown] == [], shown
        assert "check: echo reached\n" not in shown.replace("│ check", "")
    assert not world.running("600")
