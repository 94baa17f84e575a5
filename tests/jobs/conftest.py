import pytest

from tests.hub.conftest import ann  # noqa: F401
from tests.support.puppets import Theatre


@pytest.fixture
def theatre(crew):
    return Theatre(crew)
