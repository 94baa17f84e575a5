"""The page in real Chromium, on a real hub. Starting a browser is slow, so checks share one."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.support.browser import audit, button, go, unfold, visit
from tests.support.crew import bodies

pytestmark = pytest.mark.slow

HOSTILE = "<img src=x onerror=alert(1)><b>x</b> [y](javascript:alert(1))"


async def test_what_needs_the_operator_appears_and_is_settled_in_place(crew, serve, page):
    crew.world.write_settings("[guard]\nexchanges = 2\n")
    await page.goto((await serve(crew))["url"])
    await expect(page.get_by_text("Nobody is here yet")).to_be_visible()
    assert "key=" not in page.url
    ann, bob = await crew.join("ann"), await crew.join("bob")

    await a_choice_reaches_the_waiting_agent(page, ann)
    await what_is_typed_outlasts_other_news(page, ann, bob)
    await work_is_sent_back_and_then_accepted(crew, page, ann)
    await a_paused_pair_goes_on(page, ann, bob)
    await failed_mail_is_tried_again(crew, page, ann)
    await expect(page.get_by_text("Nothing needs you")).to_be_visible()


async def a_choice_reaches_the_waiting_agent(page, ann):
    question = {"text": "Which way?", "options": ["Up", "Down"]}
    waiting = await ann.blocked_in("ask_human", questions=[question], wait_seconds=50)
    await expect(page).to_have_title("(1) project · Crewline")
    await button(page, "Down").click()
    assert bodies((await waiting).ok) == ["Down"]


async def what_is_typed_outlasts_other_news(page, ann, bob):
    several = {"text": "Which?", "options": ["a, b", "c", "d"], "multiple": True}
    waiting = await ann.blocked_in("ask_human", questions=[several, "Why?"], wait_seconds=50)
    for option in ("a, b", "d"):
        await page.get_by_label(option, exact=True).check()
    await page.get_by_label("Your answer").fill("Just")
    await bob.ok("status", summary="Something new")
    await expect(page.get_by_text("Something new")).to_be_visible()
    await page.keyboard.type(" so\n")
    assert bodies((await waiting).ok) == ["Q1. a, b; d\nQ2. Just so"]


async def work_is_sent_back_and_then_accepted(crew, page, ann):
    task = (await crew.operator("task.create", action="create", title="Cart", review=True)).id
    for action in ("claim", "complete"):
        assert (await ann.do(action, task)).ok
    await page.get_by_label("What to fix").fill("Add tests")
    await button(page, "Send back").click()
    await expect(page.locator(".need")).to_have_count(0)
    assert "Add tests" in (await ann.do("claim", task)).ok
    await ann.do("complete", task)
    await button(page, "Accept").click()
    await crew.until(lambda found: found[0].state == "done", "tasks", id=task)


async def a_paused_pair_goes_on(page, ann, bob):
    for _ in range(4):
        await ann.call("send", to="bob", text="ping")
        await bob.call("send", to="ann", text="pong")
    assert (await ann.refused("send", to="bob", text="ping")).startswith("paused")
    await button(page, "Let them go on").click()
    await expect(page.locator(".need")).to_have_count(0)
    await ann.send("bob", "ping")


async def failed_mail_is_tried_again(crew, page, ann):
    cat = await crew.claude("cat")
    sent = await ann.send("cat", "Wake up")
    await crew.clock.advance(600)
    await expect(page.get_by_label("Not delivered: cat")).to_contain_text("Wake up")
    rings = cat.rings
    await button(page, "Try again").click()
    await crew.until(lambda _: cat.rings > rings, "needs")
    assert "queued" in await ann.state_of(sent)


async def test_the_operator_works_the_board_and_steers_an_agent(crew, serve, page):
    ann = await crew.join("ann")
    await page.goto((await serve(crew))["url"])

    await a_policy_change_takes_a_tool_away(page, ann)
    await talk_shows_where_a_message_stands(crew, page, ann)
    await a_card_is_made_dragged_and_moved_by_keyboard(crew, page)
    await a_task_shows_its_history_and_diff(crew, page, ann)


async def a_policy_change_takes_a_tool_away(page, ann):
    await page.locator(".member").click()
    assert "room" in await ann.tools()
    await page.get_by_label("Policy for rooms").select_option("off")
    await expect(page.locator("#toast")).to_have_text("ann now has rooms = off.")
    assert "room" not in await ann.tools()
    assert (await ann.refused("room")).startswith("not_allowed")
    await page.get_by_label("Policy for talk").select_option("off")
    await expect(page.locator(".member")).to_contain_text("be mailed: policy talk = off")
    await page.get_by_label("Policy for talk").select_option("open")
    await expect(page.locator(".member")).not_to_contain_text("be mailed")

    for label, words in (("Hand off", 'handoff(to="fresh")'), ("Stop", "Stop now")):
        await button(page, label).click()
        assert words in (await ann.mail(wait_seconds=30))[0]
    await page.keyboard.press("Escape")


async def talk_shows_where_a_message_stands(crew, page, ann):
    await ann.send("human", "Lunch?")
    await visit(page, "Talk")
    await page.locator(".entry", has_text="Lunch?").click()
    await page.get_by_label("Message ann").fill("At one")
    await page.keyboard.press("Enter")
    message = page.locator(".message", has_text="At one")
    await expect(message).to_contain_text("Queued")
    assert await ann.mail() == ["At one"]
    await ann.ok("status")
    await expect(message).to_contain_text("Read")
    assert await crew.operator_mail() == []


async def a_card_is_made_dragged_and_moved_by_keyboard(crew, page):
    await visit(page, "Board")
    await page.get_by_role("link", name="New task").click()
    await page.get_by_label("Title", exact=True).fill("Tidy up")
    await button(page, "Create").click()
    card = page.locator(".card", has_text="Tidy up")
    await expect(page.locator("body > #toast", has_text="Created.")).to_be_attached()

    async def is_in(column, state):
        await expect(page.get_by_role("region", name=column).locator(card)).to_be_visible()
        assert (await crew.operator("tasks", all=True))[0].state == state

    await card.drag_to(page.get_by_role("region", name="Backlog"))
    await is_in("Backlog", "backlog")
    await card.press("Shift+ArrowRight")
    await is_in("Queued", "queued")
    await page.keyboard.press("Shift+ArrowLeft")  # the focus has gone with it
    await is_in("Backlog", "backlog")


async def a_task_shows_its_history_and_diff(crew, page, ann):
    await ann.do("claim", await ann.create("Change a", text="As agreed"))
    (crew.world.project / "src/a.py").write_text("changed\n")
    await page.locator(".card", has_text="Change a").click()
    await expect(page.locator("dialog")).to_contain_text(re.compile("As agreed.*ann claimed"))
    await unfold(page, "src/a.py")
    await expect(page.locator(".patch .added code")).to_have_text("+changed")
    await button(page, "Close").click()


async def test_a_handoff_notice_links_to_a_chain_of_briefs(crew, serve, page):
    ann = await crew.claude("ann")
    await page.goto((await serve(crew))["url"])
    for step, before, after in (("First", 170_000, 20_000), ("Second", 180_000, 30_000)):
        await ann.prompt()
        assert await ann.is_due(before)
        await ann.stop()
        await ann.mod("write", was_cut=True)
        line = (await ann.mod("narrate", reply=f"## Next step\n- **{step}** thing"))["line"]
        notice = (await ann.hook("SessionStart", source="clear", session_id=step))["systemMessage"]
        await ann.prompt(line)
        await ann.is_due(after)

    await page.goto(re.search(r"The brief is (http://127.0.0.1:\d+/b/\w{6})\b", notice)[1])
    await expect(page.locator(".document strong")).to_have_text("Second")
    links = page.get_by_label("Chain").get_by_role("link")
    await expect(links).to_have_text([re.compile("1.*170k → 20k"), re.compile("2.*180k → 30k")])
    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await button(page, "Copy its text").click()
    await expect(page.locator("#toast")).to_have_text("Copied.")
    assert "**Second** thing" in await page.evaluate("navigator.clipboard.readText()")
    await audit(page, "briefs")
    await links.first.click()
    await expect(page.locator(".document strong")).to_have_text("First")

    await crew.operator("dashboard.stop")
    await ann.prompt()
    assert await ann.is_due(190_000)
    await ann.stop()
    await ann.mod("write", was_cut=True)
    await ann.mod("narrate")
    notice = (await ann.hook("SessionStart", source="clear", session_id="third"))["systemMessage"]
    assert f"The brief is {crew.world.state}/briefs/" in notice


async def test_what_agents_write_is_shown_as_text(crew, serve, page):
    crew.world.git("checkout", "-b", "<b>branch</b>")
    (crew.world.project / "<img src=x>").write_text(HOSTILE)
    ann, _ = await crew.join("ann"), await crew.join("bob")
    await ann.ok("status", role=HOSTILE, goal=HOSTILE, summary=HOSTILE, working_on=["<b>w</b>"])
    await ann.ok("lease", resources=["<img src=x>"], note=HOSTILE)
    await ann.ok("room", action="create", name="r", topic=HOSTILE, members=["bob"])
    await ann.send("#r", HOSTILE, topic=HOSTILE)
    await ann.send("bob", HOSTILE)
    question = {"text": f"{HOSTILE} \u202e", "options": [HOSTILE, "javascript:alert(1)"]}
    await ann.ok("ask_human", questions=[question])
    task = await ann.create(HOSTILE, text=HOSTILE, criteria=[HOSTILE], files=[HOSTILE])
    await ann.do("claim", task)
    links = "<javascript:alert(1)> ![i](https://a.example/i) [safe](https://a.example)"
    await ann.ok("handoff", to="queue", title=HOSTILE, text=f"{HOSTILE}\n\n{links}")
    await page.goto((await serve(crew))["url"])
    await expect(page.locator(".need .ask").first).to_contain_text(r"\u{202e}")

    async def is_text(where, times):
        shown = page.locator(where).get_by_text(HOSTILE)
        await expect(shown.nth(times - 1)).to_be_attached()
        made = page.locator("img:not([src='/icon.svg']), [onerror], b:text-is('x'), [href^=java]")
        assert await made.count() == 0

    for place, where, times in (
        ("", ".member", 2),
        ("", ".need", 3),
        ("?agent=ann", "dialog", 3),
        ("board", ".card", 1),
        ("talk/%23r", ".pane", 2),
        ("talk/ann/bob", ".message", 1),
        ("activity", ".feed", 5),
        ("briefs", ".document", 2),
    ):
        await go(page, place)
        await is_text(where, times)
    await expect(page.locator(".document").get_by_role("link", name="safe")).to_be_visible()
    await go(page, f"board?task={task}")
    await unfold(page, "<img src=x>")
    await is_text(".patch", 1)
    await is_text("dialog", 5)


async def test_an_answer_that_a_killed_hub_had_stored_is_given_once(world, either):
    page, line = either, either.locator(".bar .line")
    await page.goto((await asyncio.to_thread(world.json, "dashboard", "--no-open"))["url"])
    ann = await asyncio.to_thread(world.client, "ann")
    ann.ask_human(["Are you there?"])
    await page.get_by_label("Your answer").fill("Yes")
    await page.evaluate("window.isSamePage = true")

    async def die_before_the_reply(route):
        await route.fetch()
        world.kill_hub()
        await route.abort()

    await page.route("**/api/call", die_before_the_reply, times=1)
    await button(page, "Answer").click()
    await expect(line).to_have_text("Reconnecting")
    await expect(page.get_by_role("alert")).to_contain_text("open the link that it prints")
    inbox = await asyncio.to_thread(ann.inbox, wait_seconds=30)  # which starts the next hub

    await expect(line).to_have_text("Live")
    await expect(page.get_by_text("Nothing needs you")).to_be_visible()
    await expect(page.locator("#toast")).to_contain_text(re.compile("Answered ann|Not confirmed"))
    assert [mail.text for mail in (*inbox.messages, *ann.inbox().messages)] == ["Yes"]
    assert await page.evaluate("window.isSamePage")
