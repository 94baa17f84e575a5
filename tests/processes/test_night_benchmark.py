"""The night's benchmark, at a size that shows only that it works."""

import pytest

from bench import night


@pytest.mark.slow
def test_every_task_lands_through_real_supervisors(world):
    assert night.measure(world, tasks=2, workers=2, seconds=0).landed == 2
