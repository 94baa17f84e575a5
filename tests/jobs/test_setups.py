"""A job's own worktree is set up before its worker starts, and torn down before it goes."""

from pathlib import Path

import psutil
import pytest

from crewline.core.errors import Refusal
from crewline.workers.environment import Shared
from tests.support.puppets import until
from tests.support.runs import set_project


@pytest.mark.parametrize("remover", ["worker remove", "clean"])
async def test_a_branch_is_set_up_first_and_torn_down_last(crew, theatre, world, remover):
    (world.project / ".git/info/exclude").write_text("local.db\n")
    go, log = world.root / "go", world.root / "log"
    setup = f"echo $CREWLINE_PORT > port; echo > local.db; cat {go}"
    await set_project(crew, setup=setup, check="make test", teardown=f"cat port > {log}; exit 4")
    task = await crew.operator("job.start", text="Fix it.", host="claude", branch="fix")
    folder = Path(task.worktree)

    (need,) = await crew.until(bool, "needs")
    assert "failed with exit code 1" in need.text
    assert "No such file" in need.text
    assert [each.order.host for each in theatre.workers] == ["command"]

    go.touch()
    await crew.operator("job.resume", id=task.id)
    Shared(basics={"PATH": "/of/another/repository"}).write(world.state)
    worker = await theatre.next(task.id)
    port = (folder / "port").read_text()
    assert psutil.Process(worker.pid).environ()["CREWLINE_PORT"] == port.strip()
    assert worker.worker.order.lines == (setup, "make test")

    (folder / "fix.txt").write_text("fixed\n")
    assert (await worker.do("complete", task.id, "Done.")).ok
    assert world.git("diff", "--name-only", "main", "fix") == "fix.txt\n"
    await worker.end_turn()
    await until(crew, lambda: not theatre.staffing.is_running(task.id))
    await worker.leave()
    if remover == "clean":
        await crew.operator("clean.remove", leftovers=await crew.operator("clean.preview"))
    else:
        await crew.operator("job.remove", id=task.id)
    assert (world.git("worktree", "list").count("\n"), log.read_text()) == (1, port)
    assert "failed with exit code 4" in "".join(await crew.operator_mail())


async def test_a_setup_that_is_not_approved_makes_no_worktree(crew, theatre, world):
    (world.project / ".crewline").mkdir()
    (world.project / ".crewline/project.yml").write_text("setup: make\n")

    with pytest.raises(Refusal, match="crewline approve"):
        await crew.operator("job.start", text="Fix it.", host="claude", branch="fix")

    assert world.git("branch") == "* main\n"
    task = await crew.operator("job.start", text="Fix it here.", host="claude")
    assert (await theatre.next(task.id)).worker.order.lines == ()
