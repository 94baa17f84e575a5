"""Surveys and snapshots, on real repositories."""

import os
import subprocess
from pathlib import Path

import pytest

from crewline.handoff import snapshots
from crewline.handoff.git import survey


def git(folder, *arguments, check=True, **variables):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, capture_output=True, env=os.environ | variables
    )
    assert not (check and done.returncode), done.stderr
    return os.fsdecode(done.stdout).strip()


def write(top, files):
    for path, content in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(top, files, subject="Work", **variables):
    write(top, files)
    git(top, "add", "--all")
    git(top, "commit", "--allow-empty", "-m", subject, **variables)
    return git(top, "rev-parse", "HEAD")


def tree(top):
    """Every file's bytes and whether it can be run, and every link's target."""
    found = {}
    for path in top.rglob("*"):
        name = path.relative_to(top)
        if name.parts[0] == ".git":
            continue
        if path.is_symlink():
            found[str(name)] = os.readlink(path)
        elif path.is_file():
            found[str(name)] = (path.read_bytes(), bool(path.stat().st_mode & 0o100))
    return found


def state(top):
    """All that a snapshot must leave alone."""
    index = Path(git(top, "rev-parse", "--absolute-git-dir"), "index")
    return (
        tree(top),
        index.exists() and index.read_bytes(),
        index.with_name("HEAD").read_bytes(),
        git(top, "for-each-ref", "refs/heads/main", "refs/stash", "refs/tags"),
    )


def take(top, ignore=(), name="one"):
    return snapshots.take(str(top), name, top.parent / "bundles", ignore)


def restore(snapshot, top, name="restored"):
    snapshots.restore(snapshot, str(top), str(top.parent / name), f"crew/{name}")
    return top.parent / name


def round_trip(top):
    before = state(top)
    snapshot = take(top)
    assert snapshots.differences(snapshot, str(top)) == []
    restored = restore(snapshot, top)
    assert state(top) == before
    assert tree(restored) == before[0]
    assert git(restored, "branch", "--show-current") == "crew/restored"
    assert git(restored, "rev-parse", "-q", "--verify", "HEAD", check=False) == snapshot.base
    return snapshot


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """A repository with no commit, whose user has no name and no configuration."""
    for name in set(os.environ) - {"PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    git(tmp_path, "init", "--template=", "--initial-branch=main", "first")
    return tmp_path / "first"


@pytest.fixture
def top(empty):
    commit(empty, {"a.txt": "a\n", "b.txt": "b\n", "lib/c.txt": "c\n", ".gitignore": "*.log\n"})
    return empty


def test_every_kind_of_change_comes_back_byte_for_byte(top):
    commit(top, {"run.sh": "true\n", "to-folder": "x", "to-file/x": "x", "to-link/c.txt": "x"})
    write(top, {"a.txt": "stashed"})
    git(top, "stash")
    write(top, {"a.txt": "staged"})
    git(top, "add", "a.txt")
    git(top, "mv", "b.txt", "moved.txt")
    git(top, "rm", "-r", "to-folder", "to-file", "to-link")
    odd = ["with space", "line\nbreak", "-rf", os.fsdecode(b"caf\xe9"), 'q"\\*', ":(top)", "é/ü"]
    write(top, {name: os.fsencode(name) for name in odd})
    write(top, {"a.txt": "later", "blob": bytes(range(256)), "to-folder/x": "", "to-file": "y"})
    (top / "to-link").symlink_to("lib")
    (top / "dangling").symlink_to("/nowhere")
    (top / "run.sh").chmod(0o755)
    (top / ".git/index.lock").touch()
    snapshot = round_trip(top)
    assert (snapshot.branch, snapshot.left_out) == ("main", ())
    assert git(top, "rev-parse", "refs/crewline/snapshots/one") == snapshot.commit
    assert git(top, "rev-parse", f"{snapshot.commit}^") == git(top, "rev-parse", "HEAD")
    assert take(top) == snapshot


def test_a_repository_with_no_commit(empty):
    write(empty, {"staged": "1"})
    git(empty, "add", "staged")
    write(empty, {"new/file": "2"})
    found = survey(str(empty), 0, [])
    assert (found.branch, found.head, found.commits) == ("main", "", ())
    assert [each.how for each in found.files] == ["added", "added"]
    assert round_trip(empty).base == ""
