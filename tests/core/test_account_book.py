"""Which folder is which account, and whose values a worker on one gets."""

import json
import time

import pytest

from crewline.accounts.book import AccountBook
from crewline.bridge.connection import Dialer
from crewline.bridge.home import Home
from crewline.core.errors import Refusal
from crewline.hosts.registry import HOSTS
from crewline.workers import environment
from crewline.workers.environment import Shared

TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"


@pytest.fixture
def book(world):
    world.state.mkdir()
    return AccountBook(world.state, HOSTS)


def folder(path):
    return {"CLAUDE_CONFIG_DIR": str(path)}


def test_a_folder_is_one_account_however_it_is_spelled(world, book, monkeypatch):
    (real := world.home / ".claude-work").mkdir()
    (world.root / "link").symlink_to(real)
    work = book.add("claude", folder(real))
    monkeypatch.chdir(world.home)

    for spelling in (f"{real}/", world.root / "link", ".claude-work", "~/x/../.claude-work"):
        assert book.at("claude", folder(spelling)) == work
    for spelling in ("", "~/.claude/", ".claude"):
        assert book.at("claude", folder(spelling)).name == "default"
    assert book.add("claude", folder(".claude-work/")) == work


def test_the_hub_takes_a_relative_folder_from_where_the_terminal_is(world, book, monkeypatch):
    work = book.add("claude", folder(world.project / "work"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "work")

    hello = Dialer(Home(), "operator", cwd=str(world.project))._hello

    assert book.at("claude", hello["env"]) == work


def test_folders_of_one_name_keep_their_names_and_the_first_stays_usual(world, book, monkeypatch):
    first = book.add("claude", folder(world.home / "z/work"))
    monkeypatch.setattr(time, "time", lambda: 1000.0)  # a clock that has been put back
    second = book.add("claude", folder(world.home / "a/work"))
    book.add("claude", {})

    assert [each.name for each in book.all("claude")] == ["work", "work-2", "default"]
    book.remove(first)
    assert book.at("claude", second.locators) == book.usual("claude") == second


@pytest.mark.parametrize("variable", ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_CONFIG_DIR"])
def test_opencode_is_on_another_account_with_another_login_or_configuration(world, book, variable):
    usual = {"XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share"}

    assert book.at("opencode", usual).name == "default"
    assert book.at("opencode", {variable: str(world.home / "work")}).name == "work"


def test_a_terminal_that_sets_nothing_has_the_usual_account_until_its_own_is_set_up(world, book):
    book.add("claude", folder(world.home / "work"))
    assert book.chosen_by({})["claude"] == "work"
    assert book.chosen_by({}, at_work="claude")["claude"] == "default"

    book.add("claude", {})
    assert book.chosen_by({})["claude"] == "default"


@pytest.mark.parametrize(
    "damage",
    [
        "",
        "[" * 100_000,
        "[]",
        {"name": "other"},
        {"host": 5},
        {"locators": []},
        {"locators": {}},
        {"locators": folder("/a\0b")},
        {"locators": {"CLAUDE_CONFIG_DIR": 5}},
        {"set_up_at": []},
    ],
    ids=lambda damage: str(damage)[:30],
)
def test_a_damaged_file_is_named_and_its_account_is_unknown_until_setup(world, book, damage):
    work = book.add("claude", folder(world.home / "work"))
    book.chosen_by(folder(world.home / "seen"))
    file = world.state / "accounts/claude.work.json"
    whole = json.loads(file.read_text())
    file.write_text(damage if isinstance(damage, str) else json.dumps(whole | damage))

    with pytest.raises(Refusal, match="claude has no account"):
        book.find("claude", "work")
    assert book.damaged() == [file]
    book.add("claude", work.locators)
    assert (book.find("claude", "work").locators, book.damaged()) == (work.locators, [])


@pytest.fixture
def terminal(world, book, monkeypatch):
    def share(name, **variables):
        with monkeypatch.context() as patch:
            for key, value in (folder(world.home / name) | variables).items():
                patch.setenv(key, value)
            environment.share(world.state, [TOKEN, "OTHER"], book)

    return share


def given_to(world, book, name, owner=""):
    shared, account = Shared.read(world.state, owner), book.find("claude", name)
    values = shared.on_accounts(world.state, [TOKEN, "OTHER"], book, [account])
    return values.get(TOKEN), values.get("OTHER")


def test_a_key_reaches_only_workers_on_the_account_of_its_terminal(world, book, terminal):
    terminal("work", **{TOKEN: "token-of-work", "OTHER": "1"})
    terminal("stored")
    terminal("mine", **{TOKEN: "token-of-mine", "OTHER": "2"})
    terminal("work")

    assert given_to(world, book, "work") == ("token-of-work", "1")
    assert given_to(world, book, "mine") == ("token-of-mine", "2")
    assert given_to(world, book, "stored") == (None, "2")
    assert Shared.read(world.state).hidden("token-of-work token-of-mine") == f"${TOKEN} ${TOKEN}"


def test_a_job_keeps_its_accounts_key_and_gets_one_that_is_named_later(world, book, terminal):
    terminal("work", **{TOKEN: "first"})
    environment.keep(world.state, "job")
    terminal("work", **{TOKEN: "second", "OTHER": "late"})

    assert given_to(world, book, "work", "job") == ("first", "late")


def test_the_first_releases_key_stays_with_the_account_of_its_workers(world, book, terminal):
    old = {"basics": {}, "named": {TOKEN: "old"}, "locators": folder(world.home / "work")}
    (world.state / environment.FILE).write_text(json.dumps(old))
    assert given_to(world, book, "") == given_to(world, book, "work") == ("old", None)

    terminal("mine", **{TOKEN: "new"})

    assert given_to(world, book, "") == ("old", None)
    assert given_to(world, book, "default") == (None, None)


def test_a_folder_that_gets_a_forgotten_accounts_name_does_not_get_its_key(world, book, terminal):
    terminal("a/work", **{TOKEN: "of-the-first"})

    environment.forget_accounts(world.state, book, book.all("claude"))
    terminal("b/work")

    assert given_to(world, book, "work") == (None, None)
