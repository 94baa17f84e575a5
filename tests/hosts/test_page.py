"""The real hosts, driven from the real page in Chromium."""

import pytest
from playwright.async_api import expect

from crewline.hosts.host import Capability
from tests.dashboard.conftest import page  # noqa: F401
from tests.support.browser import button, go, visit
from tests.support.claude import Claude
from tests.support.hosts import HOSTS
from tests.support.model import Reply, calls
from tests.support.waiting import eventually
from tests.support.workers import Foreman

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

RELAYING = [
    name for name, it in HOSTS.items() if Capability.REMOTE_PERMISSION not in it.profile.lacks
]


class Scene:
    """A session in its terminal, and the page."""

    def __init__(self, world, watcher, bob, tab):
        self.world, self.watcher, self.bob, self.page = world, watcher, bob, tab

    def card(self, text=""):
        cards = self.page.get_by_role("article").filter(has=button(self.page, "Allow"))
        return cards.filter(has_text=text)

    def made(self, name):
        file = self.world.project / name
        return file.read_text() if file.exists() else None

    async def asks(self, name, tool=None):
        """Start a turn whose one call needs permission, and return its card."""
        self.watcher.wait_for_state("bob", "idle")
        self.bob.model.forget_script()
        tool = tool or self.bob.asking(f"echo x >> {name}")
        self.bob.model.script(calls(tool), Reply(text=f"after-{name}"))
        self.bob.submit(f"try-{name}")
        await expect(self.card(name)).to_be_visible()
        return self.card(name)


@pytest.mark.parametrize("name", RELAYING)
async def test_a_session_is_woken_and_its_dialogs_are_answered(world, watcher, join, page, name):  # noqa: F811
    scene = Scene(world, watcher, join(HOSTS[name], "bob"), page)
    world.operate("settings.set", key="permissions.remote", value="on")
    await page.goto(world.operate("dashboard.open")["url"])

    # Starting a host and a browser takes seconds, so these share them.
    await a_message_wakes_it(scene)
    await an_edit_is_shown_as_text_and_allowed(scene)
    await a_command_is_denied_and_the_turn_goes_on(scene)
    await the_terminal_answers_first(scene)
    await esc_withdraws_the_card(scene)
    await two_subagents_ask_at_once_and_the_hub_is_killed(scene)


async def a_message_wakes_it(scene):
    tab, bob = scene.page, scene.bob
    bob.turn(calls(bob.crew("send", to="human", text="I am done")))
    scene.watcher.wait_for_state("bob", "idle")
    bob.model.script(Reply(text="bob is awake", when="Typed on the page"))
    await visit(tab, "Talk")
    await tab.get_by_role("link").filter(has_text="I am done").click()
    await tab.get_by_label("Message bob").fill("Typed on the page")
    await button(tab, "Send").click()

    await expect(tab.get_by_role("main").get_by_text("Typed on the page").first).to_be_visible()
    assert 'source="the operator"' in bob.model.wait_for("Typed on the page").newest_text
    bob.rest("bob is awake")
    await go(tab, "")


async def an_edit_is_shown_as_text_and_allowed(scene):
    content = "<b>first</b>\n**second**\n"
    card = await scene.asks("edit", scene.bob.write(scene.world.project / ".git/edit", content))
    for line in (*content.split(), ".git/edit"):
        await expect(card).to_contain_text(line)
    assert scene.made(".git/edit") is None

    await button(card, "Allow").click()

    await expect(card).to_have_count(0)
    scene.bob.rest("after-edit")
    assert scene.made(".git/edit") == content


async def a_command_is_denied_and_the_turn_goes_on(scene):
    card = await scene.asks("unwanted")
    scene.bob.shows(scene.bob.dialog)

    await button(card, "Deny").click()

    await expect(card).to_have_count(0)
    scene.bob.rest("after-unwanted")
    assert scene.made("unwanted") is None


async def the_terminal_answers_first(scene):
    command = "echo x >> slow; until [ -e finish ]; do sleep 0.05; done"
    card = await scene.asks("slow", scene.bob.asking(command))
    (need,) = scene.world.operate("needs")

    scene.bob.close_dialog("\r")

    await expect(card).to_have_count(0)  # while the command still runs
    late = scene.world.cli("answer", need["id"], "Allow", expect=1)
    assert "answered or closed in the terminal" in late
    (scene.world.project / "finish").touch()
    scene.bob.rest("after-slow")
    assert scene.made("slow") == "x\n"


async def esc_withdraws_the_card(scene):
    card = await scene.asks("dropped")

    scene.bob.close_dialog("\x1b")

    await expect(card).to_have_count(0)
    assert scene.made("dropped") is None


async def two_subagents_ask_at_once_and_the_hub_is_killed(scene):
    bob, jobs = scene.bob, ("left_job", "right_job")
    scene.watcher.wait_for_state("bob", "idle")
    bob.model.forget_script()
    bob.model.script(
        calls(*map(bob.delegating, jobs), when="delegate"),
        *(calls(bob.asking(f"echo x >> {job}"), when=job) for job in jobs),
    )
    bob.submit("delegate")
    await expect(scene.card("A subagent asks")).to_have_count(2)
    bob.shows(bob.dialog)
    before = scene.world.operate("needs")

    scene.world.kill_hub()

    assert scene.world.operate("needs") == before
    await scene.page.goto("about:blank")
    await scene.page.goto(scene.world.operate("dashboard.open")["url"])
    await button(scene.card("right_job"), "Allow").click()
    await expect(scene.card()).to_have_count(1)
    eventually(lambda: scene.made("right_job") == "x\n")
    await expect(scene.card("left_job")).to_be_visible()
    assert scene.made("left_job") is None


async def test_a_worker_is_paused_in_the_middle_of_a_command(world, page):  # noqa: F811
    Claude.install(world)
    model, foreman = Claude.for_workers(world), Foreman(world)
    foreman.call("settings.set", key="workers.permissions", value="all")
    model.script(calls(Claude.shell("sleep 987")))
    foreman.call("job.start", text="Take your time.", host="claude")
    await page.goto(foreman.call("dashboard.open")["url"])
    eventually(lambda: world.running("987"), 90, foreman.needs)

    await go(page, "workers")
    await page.get_by_role("main").get_by_role("link").filter(has_text="Take your time.").click()
    await button(page, "Pause").click()

    await expect(button(page, "Resume")).to_be_visible()
    eventually(lambda: not world.running("987") and not world.running("--print"))
    assert [job["state"] for job in foreman.call("job.list")] == ["paused"]
    assert len(model.turns) == 1
