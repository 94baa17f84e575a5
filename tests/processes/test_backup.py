"""`crewline backup` and `crewline restore`, and one hub whatever is done to its folder."""

import shutil

import psutil

from crewline import Refusal
from crewline.workers import launching
from tests.support.storage import overwrite, root_page
from tests.support.waiting import eventually
from tests.support.world import is_running

SOCKETS = shutil.ignore_patterns("*.sock")


def test_a_restore_takes_sessions_along_and_stops_workers(world):
    ann, file = world.bridge("ann"), world.root / "crew.zip"
    ann.call("task", action="create", title="Before")
    assert "keep it private" in world.cli("backup", "../crew.zip")
    ann.call("task", action="create", title="After")
    plan = {"problem": "", "command": ["sleep", "600"], "cwd": "/", "environment": world.env}
    plan |= {"secrets": [], "umask": -1, "seconds": 600, "speaks": False, "instructions": []}
    assert launching.launch(launching.folder_of(world.state, "w-later"), plan) == ""
    (worker,) = eventually(lambda: world.running("600"))

    asked = world.cli("restore", file, expect=1)
    assert "stops 1 worker" in asked
    assert "add --yes" in asked
    assert "After" in ann.call("tasks").ok
    done = world.json("restore", file, "--yes")

    board = ann.call("tasks").ok
    assert ("Before" in board, "After" in board) == (True, False)
    assert (done["counts"]["tasks"], done["stopped_workers"]) == (1, 1)
    assert not is_running(worker)


def test_a_hub_that_cannot_start_names_the_command_that_salvages(world):
    ann, database = world.client("ann"), world.state / "crewline.db"
    ann.task("create", title="Kept")
    ann.lease("acquire", "src/")
    ann.close()
    world.cli("hub", "stop")
    overwrite(database, root_page(database, "leases"))

    assert "`crewline restore --salvage`" in world.cli("tasks", expect=1)
    assert "leases: an unknown number" in world.cli("restore", "--salvage", expect=1)
    assert "is kept as" in world.cli("restore", "--salvage", "--yes")

    assert [each["title"] for each in world.operate("tasks")] == ["Kept"]
    assert world.operate("hub.status")["problems"] == []


def test_two_hubs_never_grant_one_lease_whatever_is_done_to_the_home(world):
    home, copy = world.state, world.root / "copy"

    def restored():
        shutil.copytree(home, copy, ignore=SOCKETS)
        shutil.rmtree(home)
        copy.rename(home)

    def copied_over():
        shutil.copytree(home, copy, ignore=SOCKETS)
        shutil.copytree(copy, home, dirs_exist_ok=True)
        shutil.rmtree(copy)
        (home / "hub.sock").unlink()
        old.resume()  # it still has the lock, so no other can start

    def unlocked():
        for name in ("hub.lock", "hub.sock"):
            (home / name).unlink()

    ann = world.bridge("ann")
    ann.call("status")
    for number, accident in enumerate((restored, copied_over, unlocked, lambda: home.rename(copy))):
        old = world.hub()
        old.suspend()
        asked = ann.begin_call("lease", resources=[f"db:{number}"])
        accident()
        try:
            is_granted = bool(world.client(f"cat{number}").lease("acquire", f"db:{number}"))
        except Refusal:
            is_granted = False
        if is_running(old) and old.status() == psutil.STATUS_STOPPED:
            old.resume()

        answer = ann.result(asked)
        assert answer.is_error or not is_granted, accident
        eventually(lambda old=old: not is_running(old))
        assert ann.call("lease", resources=[f"db:{number}"]).is_error == is_granted, accident


def test_an_idle_hub_ends_when_its_home_is_deleted_and_nobody_makes_another(world):
    ann = world.bridge("ann")
    waiting = ann.begin_call("inbox", wait_seconds=50)
    ann.call("status")
    hub = world.hub()
    shutil.rmtree(world.state)

    assert "The hub was stopped" in ann.result(waiting).refusal
    eventually(lambda: not is_running(hub))
    assert not world.state.exists()
