"""A run's worktrees are set up, its checks are tried first, and a tick is earned."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from crewline.core.errors import Refusal
from crewline.git import worktrees
from crewline.git.spoiling import spoil
from crewline.workers.environment import Shared
from tests.support.puppets import until
from tests.support.runs import Shop

pytestmark = pytest.mark.slow

BUILD = "id: build, persona: dev, check: true"
SIGN_OFF = "id: sign-off, human: true, check: true"
TEST = "python -B tests/test_shop.py"
GOOD, BROKEN = "TOTAL = 5  # tidied\n", "raise RuntimeError('line 1')\n"


@pytest.fixture
def shop(crew, world):
    """A `src` layout whose tests find the code by a path file, as after `pip install -e`."""
    (world.bin / "python").symlink_to(sys.executable)
    (world.project / "tests").mkdir()
    (world.project / "tests/test_shop.py").write_text(
        "import os, sys\n"
        f"own, main = 'shop.pth', {str(world.project / 'src')!r}\n"
        "sys.path.insert(0, open(own).read().strip() if os.path.exists(own) else main)\n"
        "import shop\n"
        "assert shop.TOTAL == 5\n"
    )
    (world.project / "src/shop.py").write_text("TOTAL = 5\n")
    world.git("add", ".")
    world.git("commit", "-m", "Add the shop")
    return Shop(crew)


async def test_a_check_that_reads_the_main_checkout_is_never_ticked(shop, crew):
    await shop.start([BUILD], checks=[TEST])
    dev = await shop.take("build", "dev")
    (warning,) = (await shop.do("show")).warnings
    assert "passes, but is unverified" in warning, "before any work is done"
    assert f"{shop.id}: {warning}" in await crew.operator_mail()
    assert "crewline init" in warning

    await dev.write("src/shop.py", BROKEN).complete()

    (job,) = (await shop.ends()).jobs
    assert (job.checks, list(job.unverified)) == ({TEST: None}, [TEST])
    text = await shop.do("pull_request")
    assert ("[x]" in text, "**unverified**" in text) == (False, True)

    own = "python -B -c 'import src.shop'"
    await shop.do("resume", checks=[own])
    await shop.until(lambda info: info.jobs[0].rounds)
    again = await shop.take("build", "dev")
    assert "RuntimeError: line 1" in again.sheet
    await again.write("src/shop.py", GOOD).complete()
    assert (await shop.ends()).warnings == []
    assert f"- [x] `{own}` passed" in await shop.do("pull_request")


async def test_with_the_worktree_set_up_broken_code_fails_and_good_code_is_ticked(shop, world):
    log = world.root / "log"
    await shop.set_project(
        setup=["echo $PWD/src > shop.pth", f"echo up $CREWLINE_PORT $PWD >> {log}"],
        check=f"echo check $CREWLINE_PORT $PWD >> {log}; {TEST}",
        teardown=f"cat shop.pth && echo down $CREWLINE_PORT $PWD >> {log}",
    )
    world.write_settings('pipeline.check = "exit 1"')
    await shop.start([BUILD])
    dev = await shop.take("build", "dev")
    assert (dev.folder / "shop.pth").exists()
    await dev.write("src/shop.py", BROKEN).complete()
    await shop.until(lambda info: info.jobs[0].rounds)
    again = await shop.take("build", "dev")
    assert "RuntimeError: line 1" in again.sheet
    await again.write("src/shop.py", GOOD).complete()

    info = await shop.ends()

    assert (info.warnings, dev.folder.exists()) == ([], False)
    assert "- [x] `echo check" in await shop.do("pull_request")
    assert world.git("diff", "--name-only", "main", shop.branch) == "src/shop.py\n"
    lives = {}
    for what, port, folder in map(str.split, log.read_text().splitlines()):
        lives.setdefault((int(port), Path(folder).name[11:]), []).append(what)
    assert {name: life for (_, name), life in lives.items()} == {
        "0-trial.check": ["up", "check", "down"],
        "0-trial.probe.check": ["up", "check", "down"],
        "1-build": ["up", "down"],
        "1-build.check": ["up", "check", "up", "check", "down"],
    }
    assert len({port // 20 for port, _ in lives}) == len(lives) == 4


@pytest.mark.parametrize("check", [".venv/bin/pytest", "python -m no_such_runner"])
async def test_a_check_that_cannot_run_is_found_first_and_can_be_changed(shop, crew, check):
    await shop.start([BUILD], checks=[check])

    need = await shop.need()
    assert f'The check "{check}" could not be run.' in need.text
    assert f"crewline runs resume {shop.id} --check" in need.text
    assert crew.hub.jobs.jobs(shop.id) == []
    with pytest.raises(Refusal, match="The check is empty"):
        await shop.do("resume", checks=[" "])

    await shop.do("resume", checks=["echo no coupons yet; exit 1"])
    dev = await shop.take("build", "dev")
    assert "already failed" in dev.sheet
    assert "> no coupons yet" in dev.sheet
    assert "already fails on" in "".join(await crew.operator_mail())
    assert crew.hub.jobs.job(dev.task).commands == ("echo no coupons yet; exit 1",)


async def test_the_trial_can_be_skipped_and_the_check_changed_at_the_sign_off(shop):
    await shop.start(["id: build, persona: dev", SIGN_OFF], checks=["sh later.sh || exit 127"])
    await shop.job("trial", "held")
    await shop.do("skip")
    await (await shop.take("build", "dev")).write("later.sh", "true\n").complete()
    assert ", but is unverified: it also passes" in (await shop.need()).text

    await shop.do("resume", checks=["python -B -c 'import src.shop'"])

    await shop.until(
        lambda info: [each for each in info.needs if "src.shop'\" passed" in each.text]
    )
    assert "- [x] `python -B -c" in await shop.do("pull_request")


@pytest.mark.parametrize(
    ("ending", "words"),
    [("exit 3", "failed with exit code 3"), ("sleep 604", "did not end within")],
)
async def test_a_setup_that_fails_or_hangs_holds_the_run(shop, crew, world, ending, words):
    go = world.root / "go"
    minutes = 0.08 if "sleep" in ending else 1
    setup = f"test -e {go} || {{ echo no $((6 * 7)); {ending}; }}"
    await shop.set_project(setup=setup, setup_minutes=minutes)
    await shop.start(["id: build, persona: dev"])

    need = await shop.need()

    assert words in need.text
    assert "no 42" in need.text
    assert crew.hub.jobs.jobs(shop.id) == world.running("604") == []
    go.touch()
    await shop.do("resume")
    await shop.job("build", "working")


async def test_a_setup_outlives_the_hub_and_ends_with_its_run(shop, crew, world):
    await shop.set_project(setup=f"echo ran >> {world.root}/log; sleep 605")
    await shop.start(["id: build, persona: dev"])
    await until(crew, lambda: world.running("605"))
    await crew.restart()
    await shop.job("build", "setting up")

    await shop.do("stop")

    await until(crew, lambda: not crew.hub.runs.is_busy(crew.hub.runs.by_id[shop.id]))
    assert (world.running("605"), (world.root / "log").read_text()) == ([], "ran\n")


async def test_work_among_what_the_setup_made_is_committed_or_named_and_kept(shop, world):
    made = "import os; os.mkdir('gen'); [open(f, 'w') for f in ('gen/a', 'lock', 'junk')]"
    await shop.set_project(setup=f'python -c "{made}"', teardown="rm -r gen")
    await shop.start(["id: build, persona: dev"])
    dev = await shop.take("build", "dev")

    await dev.write("lock", "newer\n").write("gen/mine", "work\n").complete()

    await shop.ends()
    assert world.git("diff", "--name-only", "main", shop.branch) == "lock\n"
    assert "- `gen/`" in await shop.do("pull_request")
    assert (dev.folder / "gen/mine").read_text() == "work\n"


async def test_a_run_keeps_the_environment_with_which_it_began(shop, crew, world):
    path, seen = world.env["PATH"], world.root / "seen"
    world.write_settings('workers.env = "KEY"')
    Shared({"PATH": path}, {"KEY": "first-value"}).write(world.state)
    await shop.start([BUILD], checks=[f"echo $PATH $KEY >> {seen}"])
    dev = await shop.take("build", "dev")

    Shared({"PATH": f"/second{os.pathsep}{path}"}, {"KEY": "second-value"}).write(world.state)
    await shop.do("pause")
    await shop.do("resume")
    seen.unlink()
    await dev.write("a.txt", "a\n").complete()

    await shop.ends()
    assert set(seen.read_text().splitlines()) == {f"{path} first-value"}
    assert not any(b"first-value" in each.read_bytes() for each in world.state.glob("crewline.db*"))
    await shop.do("remove")
    assert list((world.state / "environments").iterdir()) == []


async def test_a_run_from_before_trials_and_probes_goes_on(shop, crew, world):
    check = "python -B -c 'import src.shop'"
    await shop.start([BUILD], checks=[check])
    dev = await shop.take("build", "dev")
    newer = "'$.recipe', '$.trial', '$.findings', '$.jobs[0].probe', '$.commands'"
    for table in ("runs", "jobs"):
        sql = f"UPDATE {table} SET fields = json_remove(fields, {newer})"
        await crew.hub.transactions.commit(partial(crew.database.write, sql, ()))
    shutil.rmtree(world.state / "environments")
    await crew.restart()

    await dev.write("src/shop.py", GOOD).complete()

    assert (await shop.ends()).trial is None
    assert f"- [x] `{check}` passed" in await shop.do("pull_request")


def test_a_probe_spoils_nothing_through_a_link_to_the_checkout(world):
    root, copy = str(world.project), world.root / "copy"
    worktrees.find_or_add(root, str(copy), "", "HEAD")
    (copy / "src/a.py").unlink()
    (copy / "src/a.py").hardlink_to(world.project / "src/a.py")
    assert spoil(str(copy), "HEAD", []).files == 2

    shutil.rmtree(copy / "src")
    (copy / "src").symlink_to(world.project / "src")
    assert spoil(str(copy), "HEAD", []).files == 0
    assert world.git("status", "--porcelain") == ""
