from tests.hub.conftest import ann  # noqa: F401
