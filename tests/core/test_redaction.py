"""Secrets go and all else stays. The secrets here are made up, and put together from pieces."""

from random import Random
from string import printable

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core.ids import new_id
from crewline.core.redaction import redacted

NOISE = "q7Zr2LmX9vKd4TnB8wYc" + "3HsF6jPa1GuE5oRi0NbVxM2"
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
PREFIXES = (
    "sk- sk-ant-api03- sk-proj- sk_live_ ghp_ github_pat_ glpat- xoxb-1- AIza ya29. hf_ npm_ gsk_ "
    "xai- crewline_"
)
SHAPES = [
    *(prefix + NOISE for prefix in PREFIXES.split()),
    "AKIA" + NOISE[:16].upper(),
    ".".join(["eyJ" + NOISE, "eyJ" + NOISE, NOISE]),
    "\n".join([BEGIN, "Proc-Type: 4,ENCRYPTED", "", NOISE, "ab==", END]),
    "\\n".join([BEGIN, NOISE, END]),
    "\n".join([BEGIN, NOISE, NOISE]),
]
FORMS = [
    "export DB_PASSWORD=§ && make",
    "PGPASSWORD='§' psql",
    "GITHUB_TOKEN=§\r\nDEBUG=1",
    '{"apiKey": "§", "user": "me"}',
    '{\\"client_secret\\":\\"§\\"}',
    "db:\n  password: §\n  port: 5432",
    "secret: |\n  §\nnext: 1",
    "[db]\npassword = §\n",
    'api_key: str = "§"',
    'os.environ["API_KEY"] = "§"',
    "deploy --token § --force",
    "deploy --api-key=§",
    '["deploy", "--password", "§"]',
    "https://example.com/?access_token=§&page=2",
    "postgres://me:§@localhost:5432/db",
    "redis://:§@localhost",
    "curl -u me:§ localhost",
    "curl -H 'Authorization: Bearer §' localhost",
    '{"Authorization": "Basic §"}',
    "Cookie: §\nAccept: */*",
]


@pytest.mark.parametrize("around", ["§", "It said: §.", '"line\\n§"', "(§)", "KEY=§"])
def test_a_secret_is_known_by_its_shape(around):
    for secret in SHAPES:
        assert redacted(around.replace("§", secret)) == around.replace("§", "[redacted]")


@pytest.mark.parametrize("form", FORMS)
def test_a_named_secret_goes_and_its_name_stays(form):
    for secret in (NOISE, NOISE + "==", "hunter" + "2", "swordfish", "mysecret", "p@5s;w0(rd!"):
        assert redacted(form.replace("§", secret)) == form.replace("§", "[redacted]")


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ('password = "§" # mine', 'two \\"quoted\\" words'),
        ('password = "§\nnext line', "cut short"),
        ("MAPS_KEY=§", NOISE),
        ("aws_secret_access_key = §", f"{NOISE}/+x"),
        ("https://§@example.com/repo.git", NOISE),
        ("private_key: >-\n  §\nnext: 1", "one\n  two"),
    ],
)
def test_the_whole_value_goes(form, secret):
    assert redacted(form.replace("§", secret)) == form.replace("§", "[redacted]")


ORDINARY = """\
max_tokens=4000, "input_tokens": 1200, next_page_token=abc123, token: 5
token = read_token()
if self.token:  # a comment
self.token = nextchar
api_key = os.environ["API_KEY"]
connect(password=password, token=self.token, secret=new_secret)
def log_in(password: str, token: Token | None = None):
progress_token: ProgressToken
if token == other and password != "":
password = input("Password: ")
API_KEY=$API_KEY TOKEN="${TOKEN}" SECRET=<your secret> PASSWORD=
token: ${{ secrets.GITHUB_TOKEN }}
PWD=/srv/app TOKEN_FILE=token.txt CACHE_KEY = "users" primary_key=True
Check the token: it expires. Use --token to pass one, or --token TOKEN.
psql --no-password mydb; docker login --password-stdin; run --token --verbose
Send a Bearer token in the Authorization header.
https://example.com:8080/a@b ssh://git@example.com/x git@example.com:a/b.git
src/auth/token.py:42: task-runner-for-the-whole-crew sk-learn crewline_check
fetch(url, {credentials: "include"})
"""


@pytest.mark.parametrize("line", [*ORDINARY.splitlines(), f"It begins with {BEGIN}, then ends."])
def test_ordinary_text_stays(line):
    assert redacted(line) == line


@given(st.uuids(), st.binary(min_size=20, max_size=20), st.integers())
def test_hashes_and_ids_stay(uuid, digest, seed):
    text = f"commit {digest.hex()}, session_id={uuid}, task: {new_id('t', Random(seed))}"
    assert redacted(text) == text


TEXTS = st.text(printable + "é§\0")


@given(TEXTS, st.sampled_from(SHAPES), TEXTS)
def test_no_text_around_a_secret_hides_it(before, secret, after):
    assert NOISE[:16].lower() not in redacted(f"{before} {secret} {after}").lower()


PIECES = [
    *[
        "token",
        "PASSWORD",
        "--secret",
        "Authorization",
        "Cookie",
        "=",
        '"',
        "'",
        '\\"',
        "\\n",
        "\\",
        "abc",
        "x1",
        "://",
        "@",
        ":",
        "(",
        ")",
        ",",
    ],
    *["Bearer ", ": ", " ", "\n", "|\n  ", "curl -u ", "[redacted]", "$", "&", "-", ".", "/"],
    *[NOISE, "sk-" + NOISE, f"eyJ{NOISE}.", BEGIN, END],
]


def test_a_second_pass_changes_nothing():
    chance = Random(5)
    for _ in range(5000):
        once = redacted("".join(chance.choices(PIECES, k=chance.randint(2, 10))))
        assert redacted(once) == once


def test_repetition_does_not_make_it_quadratic():
    """A pattern that scanned the rest again from each piece would run into the time limit."""
    for piece in ("a", "token=a(", "://a:", "sk-", "eyJ-", " ", BEGIN):
        text = piece * (1_000_000 // len(piece))
        assert redacted(f"{text}\n\nsk-{NOISE}").endswith("[redacted]")
