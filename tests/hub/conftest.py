import pytest


@pytest.fixture
async def ann(crew):
    return await crew.join("ann")


@pytest.fixture
async def bob(crew):
    return await crew.join("bob")
