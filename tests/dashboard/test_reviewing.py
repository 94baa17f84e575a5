"""Reading work on the page, sending it back with comments on lines, and applying it."""

import pytest
from playwright.async_api import expect

from tests.support.browser import audit, button, go, visit
from tests.support.runs import Shop

pytestmark = pytest.mark.slow

CHECK = (
    "i=0; while [ $i -lt 2000 ]; do echo $((i += 1)); done; "
    'read word <b.txt; echo "b.txt:$word"; [ "$word" != bad ]'
)


async def comment(page, where, text):
    await button(page, f"Comment on {where}").click()
    await page.get_by_label(f"Your comment on {where}").fill(text)


async def test_a_result_is_read_as_it_was_handed_in(crew, serve, either, world):
    page, tree = either, world.worktree("feature")
    ann = await crew.join("ann", cwd=tree)
    task = (await crew.operator("task.create", action="create", title="Cart", review=True)).id
    await ann.do("claim", task)
    (tree / "src/a.py").write_text("first try\n")
    (tree / "README.md").rename(tree / "GUIDE.md")
    (tree / "logo.png").write_bytes(b"\0png")
    await ann.do("complete", task, "It adds up now.")
    (tree / "src/a.py").write_text("another task's\n")
    await crew.operator("task", action="update", id=task, text="I will look after lunch.")
    await page.goto((await serve(crew))["url"])

    await expect(page.locator(".need")).to_contain_text("It adds up now.")
    await page.get_by_role("link", name="Review").click()
    await expect(page.locator(".added code")).to_have_text("+first try")
    await expect(page.locator(".file summary")).to_have_text(
        ["README.md → GUIDE.mdrenamed+0 −0", "logo.pngaddedbinary", "src/a.py+1 −1"]  # noqa: RUF001
    )
    await button(page, "Send back").last.click()
    await expect(page.get_by_label("What must change")).to_have_attribute("aria-invalid", "true")
    await comment(page, "line 1 of src/a.py", "Round it.")
    await comment(page, "removed line 1 of src/a.py", "Keep this.")
    await audit(page, "review")
    await button(page.locator("dialog"), "Send back").click()

    await expect(page.locator("dialog .title")).to_contain_text("Queued")
    (sent,) = (each.text for each in (await crew.task(task)).history if each.what == "sent back")
    assert sent == (
        "src/a.py:1 (a removed line), at `original`:\nKeep this.\n\n"
        "src/a.py:1, at `first try`:\nRound it."
    )
    await ann.do("claim", task)
    (tree / "src/a.py").write_text("second try\n")
    await ann.do("complete", task)
    await expect(page.locator("dialog .title")).to_contain_text("Review")
    await expect(page.locator(".added code")).to_have_text("+second try")
    await button(page, "Result 1").click()
    await expect(page.locator(".added code")).to_have_text("+first try")
    await button(page.locator("dialog"), "Accept").click()
    await crew.until(lambda found: found[0].state == "done", "tasks", id=task)


@pytest.mark.usefixtures("ticking")
async def test_a_run_is_reviewed_sent_back_to_one_author_and_applied(crew, serve, either, world):
    page, shop = either, Shop(crew)
    stages = [
        "id: plan, persona: product, split: true",
        "id: build, persona: dev, after: plan, parallel: 2",
        "id: accept, human: true, after: build, check: true, send_back: build",
    ]
    await shop.start(stages, "Sell gift cards", checks=[CHECK])
    pieces = [{"title": "Part a"}, {"title": "Part b"}]
    await (await shop.take("plan", "product")).complete(pieces=pieces)
    await page.goto((await serve(crew))["url"])
    await visit(page, "Runs")
    await expect(page.locator(".job", has_text="Part a")).to_contain_text("Unclaimed")
    await expect(page.get_by_role("link", name="Its room")).to_be_visible()
    for name, text in (("a", "good\n"), ("b", "bad\n")):
        await (await shop.take(f"Part {name}", "dev")).write(f"{name}.txt", text).complete()

    await expect(page.locator(".need mark")).to_have_text("> b.txt:bad")
    await expect(page.locator(".job [data-state=failed]")).to_have_text("Failed")
    await audit(page, "runs")
    await page.get_by_role("link", name="Review", exact=True).click()
    await expect(page.locator("dialog .output")).to_contain_text("b.txt:bad")
    await comment(page, "line 1 of b.txt", "Make it good.")
    await button(page, "Send back").click()

    hand = await shop.take("Part b", "dev")
    assert "b.txt:1, at `bad`:" in hand.sheet
    assert (await shop.states())["Part a"] == "done"
    await hand.write("b.txt", "mended\n").complete()
    await expect(page.locator("dialog .added code")).to_have_text(["+good", "+mended"])
    await button(page.locator("dialog"), "Accept").click()
    await shop.ends()

    await go(page, "runs")
    await expect(page.get_by_role("link", name="Its room")).to_have_count(0)
    await page.get_by_role("link", name="Review and apply").click()
    await expect(page.get_by_role("region", name="Pull request")).to_contain_text("Sell gift cards")
    await audit(page, "run")
    await button(page, "Apply").click()
    await crew.until(lambda runs: runs[0].state == "applied", "run.list")
    assert (world.project / "b.txt").read_text() == "mended\n"
    await expect(page.locator("#toast")).to_contain_text("Applied to")
    await button(page, "Remove").click()
    await crew.until(lambda runs: not runs, "run.list")
