"""Runs, budgets, other devices and the demo, in real Chromium."""

import signal
import subprocess
from dataclasses import replace

import pytest
from playwright.async_api import expect

from crewline.core.budgets import Limits
from crewline.core.views import Need
from tests.support.browser import button, go, visit
from tests.support.delegating import told
from tests.support.nights import Nightshop
from tests.support.puppets import Theatre
from tests.support.relay import Relay
from tests.support.team import Crews, until
from tests.support.waiting import eventually
from tests.support.world import CREWLINE

pytestmark = pytest.mark.slow

PIPELINE = """
stages:
  - {id: plan, human: true}
  - {id: left, human: true, after: plan}
  - {id: right, human: true, after: plan}
  - {id: join, human: true, after: [left, right]}
"""


def novelty(project_id):
    return [Need("something_new", "x", "crewline", "It is new.", "crewline settle x")]


@pytest.mark.usefixtures("ticking")
async def test_runs_and_budgets_are_steered_from_the_page(crew, serve, page):
    (file := crew.world.project / ".crewline/pipelines/diamond.yml").parent.mkdir(parents=True)
    file.write_text(PIPELINE)
    await page.goto((await serve(crew))["url"])

    await a_budget_is_granted_again_and_its_worker_stopped(crew, page)
    await a_run_is_started_signed_off_paused_and_restarted(crew, page)

    await a_file_is_read_and_approved(crew, page, file.with_name("checked.yml"))

    crew.hub.events.needs.subscribe(novelty)
    await crew.join("ann")
    await expect(page.get_by_label("Something new: x")).to_contain_text("crewline settle x")


async def test_a_night_that_ran_out_of_time_is_resumed_from_the_page(crew, serve, page):
    shop = Nightshop(crew)
    await shop.add("Later", after=[await shop.add("One")])
    await shop.work(until="1h")
    hand = await shop.hand("One")
    await crew.clock.advance(3600)
    await hand.write("src/c.py", "C = 1\n").complete()
    await shop.rest()
    await page.goto((await serve(crew))["url"])
    await visit(page, "runs")

    await expect(page.locator(".job [data-state=done]")).to_have_text(["Landed", "Passed"])
    await expect(button(page, "Restart")).to_have_count(0)
    await button(page.locator(".run > form"), "Resume").click()  # a card may have one too

    await shop.job("Later", "working")
    night = crew.hub.runs.by_id[shop.id].night
    assert night.until is None

    await go(page, f"runs/{shop.id}")
    await page.get_by_text("Change the check, reserve or deadline").click()
    await page.get_by_label("Pause at").fill("07:00")
    await button(page, "Go on with that").click()
    await expect(page.locator("#toast")).to_contain_text("It goes on.")
    assert 0 < night.until - crew.clock.now() <= 25 * 3600


async def a_budget_is_granted_again_and_its_worker_stopped(crew, page):
    theatre = Theatre(crew)
    task = await theatre.staff(group="shop")
    await theatre.do("limit", "shop", Limits(tokens=1000))
    first = await theatre.next(task)
    await first.spend(2000)
    await first.ends()
    await expect(page.locator(".member .spending")).to_contain_text("2k")
    await button(page, "Allow as much again").click()
    second = await theatre.next(task)

    await page.locator(".member").click()
    await button(page, "Stop").click()
    await second.ends()
    assert theatre.staffing.why_paused(task)
    await page.keyboard.press("Escape")


async def a_run_is_started_signed_off_paused_and_restarted(crew, page):
    await visit(page, "Runs")
    await page.get_by_role("link", name="Start a run").click()
    await page.get_by_label("The story").fill("Sell gift cards")
    await page.get_by_label("Pipeline", exact=True).select_option("diamond")
    await button(page, "Start").click()
    stages = ("plan", "left", "right", "join")
    plan, left, right, join = (page.locator(f"[data-stage={each}]") for each in stages)
    await expect(join).to_have_accessible_name("join, after left and right")
    places = [(await each.bounding_box())["x"] for each in (plan, left, right, join)]
    assert places[0] < places[1] == places[2] < places[3]
    await expect(page.get_by_text("No check is set")).to_be_visible()

    await button(page, "Accept").click()
    await expect(plan).to_contain_text("Done")
    await page.locator("a.job").nth(1).click()
    await button(page.locator("dialog"), "Failed").click()
    await button(page.locator("dialog"), "Resume").click()
    await expect(page.locator("dialog .title")).not_to_contain_text("Failed")
    await page.keyboard.press("Escape")

    await button(page, "Pause").click()
    await crew.until(lambda runs: runs[0].state == "paused", "run.list")
    await button(page, "Restart").click()
    await expect(plan).to_contain_text("In review")


async def a_file_is_read_and_approved(crew, page, file):
    file.write_text("stages: [{id: look, human: true, check: make test}]")
    await visit(page, "Crew")
    await page.get_by_text("to approve it").click()
    await expect(page.locator(".need pre")).to_contain_text("check: make test")
    await button(page, "Approve").click()
    await crew.until(lambda found: found[0].state == "approved", "approval.list")


@pytest.fixture
async def devices(world):
    with Relay(world.root / "relay") as relay:
        async with Crews(world) as crews:
            yield crews.add("desk"), crews.add("laptop"), relay.url


async def test_a_knock_is_accepted_and_the_device_shows_with_its_agents(devices, serve, page):
    desk, laptop, relay = devices
    await desk.join("ann")
    bob = await laptop.join("bob")
    await page.goto((await serve(desk))["url"])
    await desk.operator("pair.discover", relays=[relay])
    await laptop.operator("pair.knock", other=desk.id, name="desk", relays=[relay])

    fingerprint = (await laptop.operator("pair.self"))["fingerprint"]
    await expect(page.locator(".need")).to_contain_text(fingerprint)
    await button(page, "Accept").click()
    await page.get_by_label("Trust in laptop").select_option("inform")
    await desk.until(lambda found: found[0]["trust"] == "inform", "pair.list")

    await page.get_by_text("Name a device").click()
    await page.get_by_label("A name for laptop").fill("attic")
    await button(page, "Rename").click()
    await expect(page.locator(".device")).to_contain_text("calls itself laptop")
    await expect(page.locator(".member", has_text="bob@attic")).to_contain_text("attic · project")

    await page.locator(".member", has_text="bob@attic").click()
    await page.get_by_label("Message bob@attic").fill("Hello")
    await button(page, "Send").click()
    assert await bob.mail(wait_seconds=30) == ["Hello"]

    await a_task_is_delegated_and_its_question_answered(desk, page, bob)


async def a_task_is_delegated_and_its_question_answered(desk, page, bob):
    await page.keyboard.press("Escape")
    await visit(page, "Board")
    await page.get_by_role("link", name="New task").click()
    await page.get_by_label("Title", exact=True).fill("Store the cart")
    await page.get_by_label("Assignee").select_option("bob@attic")
    await button(page.locator("dialog"), "Create").click()
    await until(lambda: bob.crew.hub.board.tasks)
    await bob.ok("task", action="claim")
    await bob.ok("ask_human", questions=[{"text": "Which?", "options": ["SQLite", "Files"]}])

    await visit(page, "Crew")
    await expect(page.locator(".need")).to_contain_text("bob@attic")
    await button(page, "Files").click()
    assert 'from="human@desk"' in await told(bob, "\nFiles\n")


async def test_the_demo_shows_a_crew_at_work_and_leaves_nothing_behind(world, page):
    demo = world.spawn([CREWLINE, "demo", "--dashboard"], stdout=subprocess.PIPE, text=True)
    await page.goto(next(line for line in demo.stdout if line.startswith("http")).strip())

    await expect(page.locator(".member", has_text="At its limit")).to_contain_text("resets")
    await expect(page.locator(".member .sparkline")).to_have_count(5)
    await button(page, "To even").click()
    await expect(page.locator(".feed")).to_contain_text("I am only a script")

    demo.send_signal(signal.SIGINT)
    assert demo.wait(30) == 0
    eventually(lambda: not world.running("crewline.daemon") + world.running("mcp"))
    assert list(world.home.iterdir()) == list((world.root / "tmp").glob("crewline*")) == []


async def test_a_task_behind_a_wall_is_left_to_others_from_the_page(crew, serve, page):
    ann = await crew.join("ann")
    task = await ann.create("Theirs", assignee="me")
    board = crew.hub.board
    board.table.apply(replace(board.tasks[task], devices=("another",)))
    await crew.operator("policy.set", agent="ann", changes={"reach": "machine"})
    await page.goto((await serve(crew))["url"])

    await button(page, "Leave it to others").click()

    await expect(button(page, "Leave it to others")).to_have_count(0)
    assert (await crew.task(task)).assignee is None
