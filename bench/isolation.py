"""Keeps the benchmarks away from the real home, as the tests' fixtures keep the tests."""

import contextlib
import os
import tempfile
from unittest import mock

from tests.support.world import World


@contextlib.contextmanager
def throwaway_world():
    """A world whose environment is also this process's, since any client here may start a hub.

    Among several worlds at once, the process has the environment of the latest.
    """
    with tempfile.TemporaryDirectory() as root:
        world = World(root)
        with mock.patch.dict(os.environ, world.env, clear=True), contextlib.closing(world):
            yield world
