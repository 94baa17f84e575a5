"""Keeps the benchmarks away from the real home, as the tests' fixtures keep the tests."""

import contextlib
import os
import tempfile
from unittest import mock

from tests.support.world import World


@contextlib.contextmanager
def throwaway_world():
    """A world whose environment is also this process's, since any client here may start a hub."""
    with (
        tempfile.TemporaryDirectory() as root,
        contextlib.closing(World(root)) as world,
        mock.patch.dict(os.environ, world.env, clear=True),
    ):
        yield world
