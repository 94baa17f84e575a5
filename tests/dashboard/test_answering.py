"""What the operator gives is what arrives, once, for the card that they saw, in any project."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.support.browser import audit, button, go, press_twice, visit

pytestmark = pytest.mark.slow

FILES = {"text": "Old files?", "options": ["Keep", "Archive", "Delete them now"]}


async def test_answers_arrive_exactly_and_once(crew, serve, either):
    page, ann = either, await crew.join("ann")
    await page.goto((await serve(crew))["url"])

    await own_words_are_not_read_as_a_choice(page, ann)
    await a_tick_can_be_taken_back_and_a_gap_is_marked(page, ann)
    await a_double_press_settles_one_card(crew, page, ann)
    await a_second_tab_is_refused_and_keeps_its_words(crew, page, ann)
    await a_reply_under_a_question_answers_it(crew, page, ann)
    await what_is_typed_on_a_slow_network_is_kept(crew, page, ann)


async def own_words_are_not_read_as_a_choice(page, ann):
    await ann.ok("ask_human", questions=[FILES])
    await page.get_by_label("Or in your own words").fill("3")
    await expect(button(page, "Keep")).to_be_disabled()
    await button(page, "Answer").click()
    assert await ann.mail(wait_seconds=30) == ["3"]

    await ann.ok("ask_human", questions=[{"text": "Which?", "options": ["userId", "userID"]}])
    await button(page, "userId").click()
    assert await ann.mail(wait_seconds=30) == ["userId"]


async def a_tick_can_be_taken_back_and_a_gap_is_marked(page, ann):
    await ann.ok("ask_human", questions=[FILES, {"text": "When?", "options": ["Now", "Later"]}])
    files, when = (page.get_by_role("group", name=each) for each in ("Old files?", "When?"))
    await files.get_by_label("Keep").check()
    await files.get_by_role("textbox").fill("Ask me tomorrow")
    await when.get_by_label("Now").check()
    await when.get_by_label("Now").click()
    await button(page, "Answer").click()
    await expect(when.get_by_role("textbox")).to_have_attribute("aria-invalid", "true")
    await audit(page, "crew")

    await when.get_by_label("Later").check()
    await button(page, "Answer").click()
    assert await ann.mail(wait_seconds=30) == ["Q1. Ask me tomorrow\nQ2. Later"]


async def a_double_press_settles_one_card(crew, page, ann):
    tasks = []
    for title in ("First", "Other"):
        tasks += [
            (await crew.operator("task.create", action="create", title=title, review=True)).id
        ]
        for action in ("claim", "complete"):
            assert (await ann.do(action, tasks[-1])).ok
    await expect(button(page, "Accept")).to_have_count(2)

    await press_twice(page, button(page, "Accept").first)

    await expect(button(page, "Accept")).to_have_count(1)
    assert [(await crew.task(each)).state for each in tasks] == ["done", "review"]
    await button(page, "Accept").click()
    await expect(page.get_by_text("Nothing needs you")).to_be_visible()


async def a_second_tab_is_refused_and_keeps_its_words(crew, page, ann):
    await ann.mail()
    await ann.ok("ask_human", questions=[FILES])
    other = await page.context.new_page()
    await other.goto(page.url)
    await other.get_by_label("Or in your own words").fill("Too late")
    is_first_done = asyncio.Event()

    async def delay(route):
        await is_first_done.wait()
        await route.continue_()

    await other.route("**/api/call", delay)
    await button(other, "Answer").click()
    (need,) = await crew.operator("needs")
    await crew.operator("answer", id=need.id, answers=["1"])
    is_first_done.set()

    await expect(other.locator("#toast")).to_contain_text("Not done. That was settled")
    assert await ann.mail() == ["Keep"]
    await other.close()
    await visit(page, "More")
    await expect(page.locator(".item", has_text="An answer to ann")).to_contain_text("Too late")
    await audit(page, "more")


async def a_reply_under_a_question_answers_it(crew, page, ann):
    await ann.ok("ask_human", questions=[FILES])
    await go(page, "talk/ann")
    await expect(page.get_by_text("This answers: Old files?")).to_be_visible()
    await page.get_by_label("Message ann").fill("2")
    await ann.ok("ask_human", questions=["May I also drop the table?"])
    await ann.ok("status", name="anna")
    await expect(page.locator(".need")).to_have_count(2)
    await expect(page.get_by_label("Message anna")).to_have_value("2")
    await audit(page, "talk")

    await button(page, "Send the answer").click()

    assert await ann.mail(wait_seconds=30) == ["2"]
    (left,) = await crew.operator("needs")
    assert left.text == "May I also drop the table?"
    await crew.operator("answer", id=left.id, answers=["No"])
    await ann.mail()


async def what_is_typed_on_a_slow_network_is_kept(crew, page, ann):
    box, may_arrive = page.get_by_label("Message anna"), asyncio.Event()
    await expect(button(page, "Send")).to_be_visible()
    await box.fill("   ")
    await button(page, "Send").click()
    await expect(box).to_have_attribute("aria-invalid", "true")

    async def delay(route):
        await may_arrive.wait()
        await route.continue_()

    await page.route("**/api/call", delay)
    await box.fill("First.")
    await button(page, "Send").dblclick()
    await box.fill("First. And then")
    may_arrive.set()

    await expect(box).to_have_value("And then")
    assert await ann.mail() == ["First."]
    toast, below = await page.locator("#toast").bounding_box(), await box.bounding_box()
    assert toast is None or toast["y"] + toast["height"] < below["y"]
    await visit(page, "Board")
    await page.reload()
    await page.go_back()
    await expect(box).to_have_value("And then")


async def test_all_projects_are_in_one_view(crew, serve, either, world):
    page, other = either, world.root / "clients/project"
    other.mkdir(parents=True)
    ann, bob = await crew.join("ann"), await crew.join("bob", cwd=other)
    await crew.clock.advance(1)
    await ann.ok("status")
    await page.goto((await serve(crew))["url"])
    await expect(page.get_by_text("all clear")).to_be_visible()

    await bob.ok("ask_human", questions=[FILES])

    await expect(page).to_have_title(f"(1) {world.root.name}/project · Crewline")
    await expect(page.get_by_label("Project").locator("option")).to_have_text(
        sorted(["clients/project (1)", f"{world.root.name}/project"])
    )
    (need,) = await crew.operator("needs", folder=other)
    await go(page, f"needs/{need.id}")
    await expect(page.locator(".need[data-linked]")).to_contain_text("clients/project")
    await button(page.get_by_label("Question: bob, in clients/project"), "Archive").click()
    assert await bob.mail(wait_seconds=30) == ["Archive"]
    await expect(page.get_by_text("waits no more")).to_be_visible()

    await it_keeps_to_the_project_that_it_began_with(crew, page, ann, bob)


async def it_keeps_to_the_project_that_it_began_with(crew, page, ann, bob):
    await page.goto(page.url.partition("?")[0])
    await expect(page).to_have_url(re.compile(r"\?project=p-"))
    here = ann if await page.locator(".member b").first.inner_text() == "ann" else bob
    await visit(page, "Talk")
    await page.get_by_role("link", name="Message all").click()
    await page.get_by_label("Message all").fill("Stop for lunch")
    await crew.clock.advance(100)
    newcomer = await crew.join("cat", cwd=(bob if here is ann else ann).hello.cwd)

    await button(page, "Send").click()

    assert await here.mail(wait_seconds=30) == ["Stop for lunch"]
    assert await newcomer.mail() == []
