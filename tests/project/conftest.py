from tests.hub.conftest import ann, crew  # noqa: F401
