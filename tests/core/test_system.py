"""Replacing a file whole, which every writer of a key, a setting or a host's file relies on."""

import stat

import pytest

from crewline.system.files import replacing


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    file = tmp_path / "settings"
    file.write_text("old")

    def write_half():
        with replacing(file) as draft:
            draft.write_text("ne")
            raise OSError("The disk is full")

    with pytest.raises(OSError, match="full"):
        write_half()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_private_file_is_private_even_over_the_open_draft_of_a_crash(tmp_path):
    (tmp_path / "left").write_text("half")
    (tmp_path / "left").chmod(0o644)
    with replacing(tmp_path / "key", draft_name="left", is_private=True) as draft:
        assert (mode_of(draft), draft.read_text()) == (0o600, "")
    assert [(each.name, mode_of(each)) for each in tmp_path.iterdir()] == [("key", 0o600)]


@pytest.mark.parametrize("mode", [0o400, 0o640, 0o755])
def test_a_kept_mode_is_not_exceeded_meanwhile(tmp_path, mode):
    file = tmp_path / "config"
    file.touch()
    file.chmod(mode)
    with replacing(file, keeps_mode=True) as draft:
        assert not mode_of(draft) & 0o077
        draft.write_text("new")
    assert (mode_of(file), file.read_text()) == (mode, "new")
