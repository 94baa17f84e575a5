"""`crewline projects`, and a working folder that can be no project."""

import os
import shutil

import pytest


@pytest.mark.slow
def test_listing_relinking_and_forgetting(world):
    world.cli("task", "create", "Ours")
    world.git("clone", world.project, clone := world.root / "clone")
    shutil.rmtree(world.project)
    world.project = clone

    (found,) = world.json("projects")
    assert (found["state"], found["holds"]) == ("missing", ["1 task"])
    assert "There is no folder" in world.cli("projects", "relink", "project", "nowhere", expect=1)
    assert "may lack the branches" in world.cli("projects", "relink", found["id"][:6])
    assert "deletes 1 task" in world.cli("projects", "forget", ".", expect=1)
    assert "Ours" in world.cli("tasks")
    assert world.json("projects", "forget", "clone", "--yes")["id"] == found["id"]
    assert "There is no project yet." in world.cli("projects")


@pytest.mark.slow
def test_a_folder_whose_name_is_not_utf8_is_named_with_the_way_out(world):
    folder = world.root / os.fsdecode(b"caf\xe9")
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("This file system takes only UTF-8.")

    said = world.cli("tasks", cwd=folder, expect=1)
    bridge = world.bridge("ann", cwd=folder, handshake=False)

    assert "xe9" in said
    assert "is not UTF-8 text. Rename it" in said
    assert "is not UTF-8 text" in str(bridge.handshake())
