"""Files and folders that only their owner can use."""

import os


def make_folder(path: str | os.PathLike[str], *, even_if_there: bool = False) -> None:
    """A folder that is already there keeps its permissions, unless `even_if_there`."""
    os.makedirs(path, mode=0o700, exist_ok=True)
    if even_if_there and os.stat(path).st_mode & 0o077:
        os.chmod(path, 0o700)


def make_file(path: str | os.PathLike[str]) -> None:
    """An empty one, unless it is there."""
    if not os.path.exists(path):
        os.close(os.open(path, os.O_CREAT, 0o600))


def restrict_file(path: str | os.PathLike[str]) -> None:
    os.chmod(path, 0o600)


def restrict_new_files() -> None:
    """Whatever this process and its children create from now on is private."""
    os.umask(0o077)


def file_mask() -> int:
    """The permissions that this process withholds from new files, for `start_group` to pass on."""
    os.umask(mask := os.umask(0o077))
    return mask
