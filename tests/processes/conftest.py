import pytest


def pytest_itemcollected(item):
    """Starting a hub's process takes two seconds, and each command half of one."""
    item.add_marker(pytest.mark.slow)
