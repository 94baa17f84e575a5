"""What a snapshot takes first, and that all it leaves is named. On real repositories."""

import fnmatch
import os
import random
import resource
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from crewline.core.checkouts import in_short
from crewline.core.errors import Refusal
from crewline.git import checkouts, files, snapshots
from tests.handoff import test_snapshots
from tests.handoff.test_snapshots import (
    commit,
    git,
    kept,
    noise,
    reasons,
    restore,
    take,
    tree,
    write,
)

empty, top = test_snapshots.empty, test_snapshots.top


def many(pattern, count):
    return {pattern.format(number): "x" for number in range(count)}


def add_submodule(top, name):
    git(top, "init", name)
    commit(top / name, {"file": "1", "other": "1", ".gitignore": "*.log\n"})
    git(top, "submodule", "add", f"./{name}")
    git(top, "commit", "-m", "Add a submodule")


def test_a_committed_file_is_carried_whatever_its_name(top):
    names = [".env", "locales/auth.json", "node_modules/patched.js"]
    commit(top, dict.fromkeys([*names, "untracked.pem"], "old"))
    write(top, dict.fromkeys([*names, "staged/auth.json"], "new"))
    git(top, "add", "staged")
    git(top, "rm", "--cached", "untracked.pem")
    snapshot = take(top)
    assert kept(top, snapshot) == names
    assert reasons(snapshot) == dict.fromkeys(["staged/auth.json", "untracked.pem"], files.SECRET)


def test_small_new_files_do_not_crowd_out_an_edit(top, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_BYTES", 100_000)
    write(top, {"a.txt": noise(60_000)} | {f"data/{n}": noise(9000 + n) for n in range(9)})
    snapshot = take(top)
    assert kept(top, snapshot) == ["a.txt", *(f"data/{n}" for n in range(4))]
    assert set(reasons(snapshot)) == {f"data/{n}" for n in range(4, 9)}


@pytest.mark.parametrize("is_staged", [False, True])
def test_generated_folders_are_left_whole_and_named_once(top, is_staged):
    generated = ["web/node_modules/", "py311/", "target/", "lib/__pycache__/"]
    own = ["Cargo.toml", "build/deploy.sh", "lib/target/aim.py", "web/app.js"]
    write(top, dict.fromkeys([*own, "py311/pyvenv.cfg", *(f"{f}a/b" for f in generated)], "x"))
    if is_staged:
        git(top, "add", "--all")
    snapshot = take(top)
    assert kept(top, snapshot) == own
    assert sorted((e.path, e.why) for e in snapshot.left_out) == [
        (each, "it is generated") for each in sorted(generated)
    ]
    listed = [each.path for each in checkouts.survey(str(top), 0, []).files]
    assert listed == sorted([*own, *generated])


def test_a_crowd_of_any_name_is_left_and_the_work_beside_it_is_not(top, monkeypatch):
    monkeypatch.setattr(checkouts, "MAX_NEW_FILES", 20)
    write(top, many("dump/{}/x", 30) | many("feature/out/{}", 21) | many("lib/{}.tmp", 25))
    write(top, {"feature/code.py": "", "lib/new.py": ""} | many("lib/{}.log", 60))
    snapshot = take(top)
    assert kept(top, snapshot) == ["feature/code.py", "lib/new.py"]
    assert in_short(snapshot.left_out) == (
        "dump/, feature/out/, lib/*.tmp (too many new files); lib/*.log (ignored by git)"
    )


def test_a_long_list_is_counted_and_hides_no_other_reason(top):
    write(top, many("{}.csv", 230) | {"z.log": ""})
    said = in_short(take(top, ["*.csv"]).left_out)
    assert said.endswith(" and 222 more (it matches handoff.ignore_files); z.log (ignored by git)")


def test_what_is_hidden_from_git_is_named_only_if_it_differs(top):
    flagged = ["edited", "gone", "odd\nname", "same"]
    commit(top, dict.fromkeys([*flagged, "skipped"], "1") | {".gitattributes": "*.txt filter=cut"})
    for name in ("clean", "flagged", "ignoring", "unlisted"):
        add_submodule(top, name)
    git(top, "config", "--global", "filter.cut.clean", "cat")
    git(top, "update-index", "--assume-unchanged", *flagged)
    git(top, "update-index", "--skip-worktree", "skipped")
    git(top / "flagged", "update-index", "--skip-worktree", "file")
    git(top, "rm", ".gitmodules")
    git(top, "init", "lib")
    (top / "gone").unlink()
    edited = ["edited", "odd\nname", "skipped", "flagged/file", "ignoring/a.log", "unlisted/file"]
    write(top, dict.fromkeys(edited, "22"))
    assert reasons(take(top)) == {
        "(filter cut)": "git sees no change in what it strips, such as a notebook's output",
        **dict.fromkeys(flagged[:3], "it is changed, but marked assume-unchanged"),
        "skipped": "it is changed, but marked skip-worktree",
        **dict.fromkeys(["flagged", "ignoring", "unlisted"], "it is a submodule"),
        "lib/.git": "it is a nested repository",
    }


def test_a_sparse_checkout_has_lost_nothing(top):
    git(top, "sparse-checkout", "set", "elsewhere")
    assert not (top / "lib").exists()
    assert take(top).left_out == ()


def test_on_a_small_disk_the_edit_goes_and_the_large_file_is_named(top, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20 + 90_000))
    write(top, {"a.txt": "new", "blob": noise(100_000)})
    snapshot = take(top)
    assert (kept(top, snapshot), os.path.exists(snapshot.bundle)) == (["a.txt"], True)
    assert reasons(snapshot) == {"blob": "the disk has no room for it"}


def test_a_bundle_that_the_disk_refuses_leaves_no_file(top):
    write(top, {f"{n}": noise(30_000 + n) for n in range(3)})
    commit(top, {})
    write(top, {"a.txt": "new"})
    program = "from crewline.git.snapshots import take; print(take('.', 'one', '../bundles', []))"
    said = subprocess.check_output(
        [sys.executable, "-Bc", program],
        cwd=top,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert "the disk has no room for it, so there is no bundle" in said
    assert os.listdir(top.parent / "bundles") == []
    assert git(top, "show", "refs/crewline/snapshots/one:a.txt") == "new"


def test_a_restore_that_fails_leaves_no_half_of_a_worktree(top, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    write(top, {"a.txt": "new"})
    snapshot = take(top)
    with monkeypatch.context() as patch:
        patch.setattr(files, "create", full)
        with pytest.raises(Refusal, match="No space left"):
            restore(snapshot, top)
    assert not list(top.parent.glob("restored*"))
    assert tree(restore(snapshot, top)) == tree(top)


def disturb(top, chance):
    """One thing that people and tools do to a worktree."""
    tracked = chance.choice(["a.txt", "b.txt", "lib/c.txt", "lib/auth.json"])
    folder = chance.choice(["", "lib/", "new/", "new/é x/"])
    new = folder + chance.choice(["f", "g.py", "x.log", ".env", "k.csv", "venv/lib/m", "l\nb"])
    content = chance.randbytes(chance.choice([0, 9, 9, 15_000, 50_000]))
    match chance.randrange(12):
        case 0 | 1:
            write(top, {tracked: content})
        case 2 | 3 | 4:
            write(top, {new: content})
        case 5:
            (top / tracked).unlink(missing_ok=True)
        case 6:
            flag = chance.choice(["--assume-unchanged", "--skip-worktree"])
            git(top, "update-index", flag, tracked, check=False)
            write(top, {tracked: content})
        case 7:
            write(top, many(folder + chance.choice(["out/{}", "{}.tmp", "{}.log", "p{}/x"]), 12))
        case 8:
            write(top, {chance.choice(["sub/file", "sub/new", "sub/x.log"]): content})
        case 9:
            git(top, "init", f"{folder}inner")
            commit(top / f"{folder}inner", {"file": content})
        case 10:
            write(top, {f"{folder}.gitignore": chance.choice(["*", "f\n*.py\n"])})
        case 11:
            moves = [
                ("add", "-A"),
                ("rm", "--cached", tracked),
                ("mv", tracked, f"moved{len(content)}"),
            ]
            git(top, *chance.choice(moves), check=False)


def is_named(path, name):
    """As itself, by a folder that holds it, or as in `lib/*.tmp`."""
    is_of_kind = os.path.dirname(path) == os.path.dirname(name) and fnmatch.fnmatch(path, name)
    return is_of_kind or f"{path}/".startswith(f"{name.removesuffix('/')}/")


@pytest.mark.parametrize("seed", range(16, 16 + 4 * int(os.environ.get("SIZE", "1"))))
def test_every_changed_file_is_restored_byte_for_byte_or_named(top, monkeypatch, seed):
    monkeypatch.setattr(snapshots, "MAX_BYTES", 40_000)
    monkeypatch.setattr(checkouts, "MAX_NEW_FILES", 10)
    monkeypatch.setattr(checkouts, "MAX_IGNORED", 5)
    commit(top, {"lib/auth.json": "{}"})
    add_submodule(top, "sub")
    chance, start = random.Random(seed), tree(top)
    for number in range(4):
        for _ in range(6):
            disturb(top, chance)
        now, snapshot = tree(top), take(top, ["*.csv"])
        restored = tree(restore(snapshot, top, f"round{number}"))
        changed = {p for p in {*start, *now} if start.get(p) != now.get(p) and "/.git/" not in p}
        lost = {path for path in changed if restored.get(path) != now.get(path)}
        assert changed
        named = reasons(snapshot)
        assert not [p for p in lost if not any(is_named(p, name) for name in named)], named
        assert tree(top) == now


def test_a_key_that_is_typed_into_a_committed_file_of_secrets_stays_behind(top):
    commit(top, {".env": "API_KEY="})
    write(top, {".env": "API_KEY=sk-ant-" + "a1B2" * 8})
    assert reasons(take(top)) == {".env": files.SECRET}
