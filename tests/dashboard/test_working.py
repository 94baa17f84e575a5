"""A night's work and single workers, from start to end with no terminal."""

import pytest
from playwright.async_api import expect

from tests.support.browser import audit, button, go, visit
from tests.support.nights import CHECK, Nightshop
from tests.support.puppets import Theatre

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ticking")]

PLAN = "\ufeff1. Prices\r\n2. Totals\r\n   After: 1\r\n"


async def test_a_plan_is_imported_worked_through_and_reported(crew, serve, either):
    page, shop = either, Nightshop(crew)
    await page.goto((await serve(crew))["url"])
    await visit(page, "Board")
    await page.get_by_role("link", name="Import a plan").click()
    file = {"name": "plan.md", "mimeType": "text/markdown", "buffer": PLAN.encode("utf-16")}
    await page.get_by_label("Or a file").set_input_files(file)
    await expect(page.locator("#toast")).to_contain_text("Save it as UTF-8")
    await page.get_by_label("Or a file").set_input_files({**file, "buffer": PLAN.encode()})
    await expect(page.get_by_label("The plan")).to_have_value("1. Prices\n2. Totals\n   After: 1\n")
    await button(page, "Preview").click()
    await expect(page.get_by_text("It would create 2 tasks")).to_be_visible()
    assert await crew.operator("tasks") == []
    await button(page, "Import").click()
    await expect(page.get_by_text("Created 2 tasks")).to_be_visible()
    await audit(page, "import")

    await page.get_by_role("link", name="Start the night's work").click()
    await page.get_by_label("What must pass").fill(CHECK)
    await page.get_by_label("Workers at a time").fill("99")
    await page.get_by_label("Pause at", exact=True).fill("07:00")
    await audit(page, "night")
    await button(page, "Start").click()
    await expect(page.locator("#toast")).to_contain_text("workers: Give at most 32")
    await page.get_by_label("Workers at a time").fill("2")
    await button(page, "Start").click()
    (run,) = await crew.until(bool, "run.list")
    shop.id = run.id
    assert 0 < crew.hub.runs.by_id[run.id].night.until - crew.clock.now() <= 25 * 3600
    await shop.land("Prices", prices="P = 1\n")
    await shop.land("Totals", totals="T = 2\n")
    await shop.ends()
    await expect(page.locator(".added code")).to_have_text(["+P = 1", "+T = 2"])

    await visit(page, "Report")
    await expect(page.locator(".item")).to_contain_text(["Prices", "Totals"])
    await audit(page, "report")
    await page.get_by_role("link", name="Totals").click()
    await expect(page.locator("dialog .added code")).to_have_text("+T = 2")


async def test_a_worker_is_started_steered_and_removed(crew, serve, either):
    page, theatre = either, Theatre(crew)
    await page.goto((await serve(crew))["url"])
    await go(page, "workers")
    await page.get_by_role("link", name="Start a worker").click()
    await page.get_by_label("The task").fill("Count the stock")
    await page.get_by_label("Host", exact=True).select_option("claude")
    await audit(page, "new-worker")
    await button(page, "Start").click()
    (job,) = await crew.until(bool, "job.list")
    worker = await theatre.next(job.task_id)
    await worker.use("Bash", command="wc -l stock.csv")
    await expect(page.locator("dialog .output")).to_contain_text("wc -l stock.csv")
    await audit(page, "worker")

    await page.get_by_label("Give it a prompt").fill("Skip the header")
    await button(page, "Prompt it").click()
    await expect(page.locator("#toast")).to_contain_text("when its turn has ended")
    await worker.end_turn()
    assert "Skip the header" in await worker.take_prompt(2)
    await button(page, "Pause").click()
    await worker.ends()
    await button(page, "Resume").click()
    await (await theatre.next(job.task_id)).run_into_limit(crew.clock.now() + 7200)

    await go(page, "usage")
    await expect(page.locator(".item").first).to_contain_text("Limited for")
    await audit(page, "usage")
    await button(page, "Try again now").click()
    third = await theatre.next(job.task_id)
    await page.locator("nav").get_by_role("link", name="Crew").click()
    await page.locator(".member").first.click()
    await expect(button(page, "Pause")).to_be_visible()
    await audit(page, "agent")
    await button(page, "Cancel its task").click()
    await third.ends()
    await go(page, "crew")
    await expect(page.locator(".member")).to_have_count(0)
    await button(page, "Show 1 ended worker").click()
    await expect(page.locator(".member")).to_contain_text("Offline")
    await go(page, "report")
    await expect(page.locator(".item", has_text="Count the stock").first).to_contain_text(
        "Canceled"
    )
    await expect(page.locator(".totals div", has_text="Held").locator("b")).to_have_text("0")
    await go(page, "workers")
    await expect(page.locator(".entry")).to_contain_text("Canceled")
    await audit(page, "workers")
    await page.locator(".entry").click()
    await button(page, "Remove").click()
    await crew.until(lambda jobs: not jobs, "job.list")
