"""Secrets go and all else stays. The secrets here are made up, and put together from pieces."""

import pytest

from crewline.core.redaction import redacted

NOISE = "q7Zr2LmX9vKd4TnB8wYc3HsF6jPa1GuE5oRi0NbVxM2k"


@pytest.mark.parametrize(
    "form", ["API_KEY={}", '{{"password": "{}"}}', "run --token {} now", "db://me:{}@host/x"]
)
def test_a_named_secret_goes_and_its_name_stays(form):
    assert redacted(form.format(NOISE)) == form.format("[redacted]")


@pytest.mark.parametrize("text", ["max_tokens=4000", "token = read_token()", "password: str"])
def test_ordinary_text_stays(text):
    assert redacted(text) == text
