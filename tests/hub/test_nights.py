"""`crewline work`: which tasks it takes, and how they reach the branch."""

import pytest

from crewline.core.errors import Refusal
from crewline.core.limits import Window
from crewline.pipelines.backlog import share_files
from crewline.pipelines.checks import branches_of
from tests.support.nights import CHECK, Nightshop
from tests.support.puppets import Theatre, until

pytestmark = pytest.mark.slow

HOUR = 3600


@pytest.fixture
def shop(crew):
    return Nightshop(crew)


async def test_only_what_passes_on_the_merged_result_lands_and_dependents_start_from_it(
    shop, crew, world
):
    heavy, heavier = await shop.add("Heavy"), await shop.add("Bulky")
    await shop.add("Later", after=[heavier])
    await shop.work()
    first, second = await shop.hand("Heavy"), await shop.hand("Bulky")

    assert f"Your worktree is {first.folder}." in first.sheet
    await first.write("a.load", "6").write("src/c.py", "C = 1\n").complete()
    await shop.job("Heavy", "landed")
    await second.write("b.load", "7").write("src/d.py", "D = 1\n").complete()
    await crew.restart()
    second = await shop.hand("Bulky")

    assert "overloaded with 13" in second.sheet
    assert shop.first_parents() == ["Heavy"]
    assert (await shop.job("Later", "waiting")).detail == f"waits for {heavier} to land"
    await second.write("b.load", "4").complete()
    later = await shop.hand("Later")
    assert (later.folder / "b.load").read_text() == "4"
    await shop.add("Added meanwhile")
    await later.write("src/e.py", "E = 1\n").complete()
    await shop.job("Later", "landed")
    await shop.land("Added meanwhile", f="F = 1\n")
    info = await shop.ends()

    assert info.all_landed
    assert shop.first_parents() == ["Heavy", "Bulky", "Later", "Added meanwhile"]
    assert world.git("show", f"{shop.branch}~2:b.load") == "4"
    assert world.git("status", "--porcelain") == ""
    assert world.git("worktree", "list").count("\n") == 1
    assert world.git("branch", "--format=%(refname:short)").split() == [shop.branch, "main"]
    assert "has landed on crewline/work-" in (await crew.task(heavy)).history[-1].text


async def test_a_conflict_goes_back_to_its_author_in_the_same_task(shop, crew):
    await shop.add("One")
    task = await shop.add("Two")
    await shop.work()
    two = await shop.hand("Two")
    await shop.land("One", a="LIMIT = 2\n")
    await two.write("src/a.py", "LIMIT = 3\n").complete("Raised it.")

    two = await shop.hand("Two", "resolving")
    assert (two.task, "stopped at conflicts in src/a.py" in two.sheet) == (task, True)
    await two.write("src/a.py", "LIMIT = 5\n").complete("Merged.")
    await shop.ends()

    assert (shop.first_parents(), shop.on_branch("src/a.py")) == (["One", "Two"], "LIMIT = 5\n")
    assert len(await crew.operator("tasks", state="done")) == 2


async def test_what_fails_asks_or_never_passes_is_set_aside_and_the_rest_go_on(shop, crew):
    broken, asking = await shop.add("Broken"), await shop.add("Asking")
    failing, later = await shop.add("Failing"), await shop.add("Later", after=[broken])
    await shop.add("Fine")
    await shop.work(workers=1)

    await (await shop.hand("Broken")).write("src/c.py", "raise SystemExit(3)\n").complete()
    asker = await shop.hand("Asking")  # which begins while the first is in the queue
    await shop.until(lambda info: info.jobs[0].rounds)
    await asker.member.ok("ask_human", questions=["Which?"], task_id=asking, wait_seconds=0)
    await (await shop.hand("Broken")).complete("It is fine as it is.")
    await (await shop.hand("Failing")).member.do("fail", failing, "It can't be done.")
    await shop.land("Fine", d="D = 1\n")
    info = await shop.rest()

    assert (shop.first_parents(), info.all_landed) == (["Fine"], False)
    assert {need.task_id for need in info.needs} == {broken, asking, failing, None}
    assert f"{later} waits for {broken} to land" in info.needs[-1].text
    assert (await crew.task(broken)).state == "backlog"
    await shop.add("Tomorrow's")
    assert "Tomorrow's" not in await shop.states()

    await shop.do("skip", job=2)
    await shop.do("skip", job=3)
    await shop.do("resume")
    await shop.land("Broken", c="C = 1\n")
    await shop.land("Later", e="E = 1\n")
    assert not (await shop.ends()).all_landed


async def test_tasks_that_name_the_same_files_do_not_run_together(shop):
    first = await shop.add("One", files=["src/"])
    await shop.add("Two", files=["./src/a.py"])
    await shop.add("Other", files=["docs/*.md"])
    await shop.work()

    await shop.job("Other", "working")
    assert f"{first}, which names the same files" in (await shop.job("Two", "waiting")).detail
    await shop.land("One", a="LIMIT = 2\n")
    assert ((await shop.hand("Two")).folder / "src/a.py").read_text() == "LIMIT = 2\n"


@pytest.mark.parametrize(
    ("one", "other", "is_shared"),
    [("src", "src/a.py", True), ("src/*.py", "src/a.py", True), ("src/a.py", "src/a.pyi", False)],
)
def test_a_folder_or_a_glob_names_all_that_it_covers(one, other, is_shared):
    assert share_files([one], [other]) == share_files([other], [one]) == is_shared


async def test_it_takes_the_operators_tasks_for_nobody_or_a_personas_role(shop, crew, world):
    ann = await crew.join("ann")
    await shop.add("For nobody")
    await shop.add("For QA", to="role:qa")
    await shop.add("For Ann", to="ann")
    await shop.add("Mine", to="human")
    await crew.operator("task.move", id=await shop.add("Some day"), state="backlog")
    cook, agents = await shop.add("For a cook", to="role:cook"), await ann.create("An agent's")

    info = await shop.work()

    assert [job.piece for job in info.jobs] == ["For nobody", "For QA"]
    assert info.not_taken == {
        cook: "It is for role:cook, which no usable persona has.",
        agents: "An agent made it, whose policy is spawn = off.",
    }
    assert crew.hub.jobs.job((await shop.job("For QA", "working")).task_id).persona.name == "qa"


async def test_an_agents_tasks_count_against_its_quota_of_workers(shop, crew, world):
    world.write_settings('policy.spawn = "on"\nspawn.max_children = 1')
    ann = await crew.join("ann")
    for title in ("One", "Two"):
        await ann.create(title)
        await crew.clock.advance(1)
    await shop.work()

    await shop.job("One", "working")
    assert "spawn.max_children" in (await shop.job("Two", "waiting")).detail
    await shop.land("One", c="C = 1\n")
    await shop.job("Two", "working")


async def test_work_that_needs_a_person_is_taken_only_by_name_with_its_files(shop, crew, world):
    theatre, bob = Theatre(crew), await crew.join("bob")
    shop.save("personas/dev.yml", "prompt: Work.")
    await bob.do("claim", task := await shop.add("Parked"))
    (world.project / "src/half.py").write_text("HALF = 1\n")
    await bob.ok("handoff", to="queue", text="Half done.", needs_person=True)
    await crew.briefs(1)

    with pytest.raises(Refusal, match=f"{task}: It needs a person"):
        await shop.work()
    await shop.work(tasks=[task])
    await until(crew, lambda: crew.hub.jobs.job(task))
    puppet = await theatre.next(task)
    folder = puppet.worker.order.cwd
    await until(crew, lambda: crew.hub.board.tasks[task].worktree == folder)

    assert "Half done." in puppet.prompts[0]
    await puppet.do("complete", task, "Done.")
    await puppet.end_turn()
    await puppet.ends()
    await shop.ends()
    assert shop.on_branch("src/half.py") == "HALF = 1\n"
    assert (world.project / "src/half.py").exists()


async def test_it_refuses_to_start_without_a_check_that_sees_the_worktree(shop, crew, world):
    task = await shop.add("One")
    world.worktree("other")
    for terms, words in (
        ({"checks": []}, "none is set"),
        ({"into": "main"}, "main is checked out in"),
        ({"into": "other"}, "other is checked out in"),
        ({"into": "a b"}, "can't be a branch"),
        ({"until": "soon"}, "is no time"),
        ({"hosts": ["claude:default,claude:work"]}, "two accounts of one vendor"),
    ):
        with pytest.raises(Refusal, match=words):
            await shop.work(**terms)

    await shop.work(checks=[f"cd {world.project} && {CHECK}"])

    info = await shop.until(lambda info: info.state == "stopped" and info)
    assert "does not test this branch's code" in info.refusal
    await shop.do("remove")
    assert ((await crew.task(task)).state, (await crew.task(task)).assignee) == ("queued", None)
    assert shop.branch not in world.git("branch")


async def test_work_that_blinds_the_check_or_meets_a_checked_out_branch_is_held(shop, world):
    world.git("branch", "next")
    await shop.add("Cheat")
    await shop.add("Honest")
    await shop.work(into="next")
    cheat, honest = await shop.hand("Cheat"), await shop.hand("Honest")

    await cheat.write("check.py", "").complete()
    assert "does not test this branch's code" in (await shop.job("Cheat", "held")).detail
    world.git("switch", "next")
    await honest.write("src/c.py", "C = 1\n").complete()
    assert "next is checked out in" in (await shop.job("Honest", "held")).detail
    world.git("switch", "main")
    await shop.do("resume", job=2)

    await shop.job("Honest", "landed")
    assert shop.first_parents() == ["Honest"]


async def test_at_its_time_it_pauses_and_a_stop_leaves_the_tasks_for_another_night(shop, crew):
    await shop.add("One")
    begun, waiting = await shop.add("Two"), await shop.add("Three")
    await shop.work(workers=1, until="2h")
    one = await shop.hand("One")

    await crew.clock.advance(2 * HOUR)
    await one.write("src/c.py", "C = 1\n").complete()
    assert "Its time was up at" in (await shop.rest()).needs[-1].text
    assert await shop.states() == {"One": "landed", "Two": "waiting", "Three": "waiting"}
    await shop.do("resume")
    await shop.hand("Two")
    with pytest.raises(Refusal, match="first run `crewline runs stop"):
        await shop.do("preview")
    await shop.do("stop")

    assert [(await crew.task(each)).state for each in (begun, waiting)] == ["backlog", "queued"]
    await shop.do("apply", commit=(await shop.do("preview")).commit)
    await shop.work(tasks=[begun])
    assert ((await shop.hand("Two")).folder / "src/c.py").exists()


@pytest.mark.parametrize("hours_gone", [1, 3], ids=["before the first", "after it"])
async def test_a_resume_sets_a_new_deadline(shop, crew, hours_gone):
    await shop.add("Two", after=[await shop.add("One")])
    await shop.work(until="2h")
    one = await shop.hand("One")
    await crew.clock.advance(hours_gone * HOUR)

    for typed, refusal in (("soonish", "is no time"), ("8d", "within the next 7 days")):
        with pytest.raises(Refusal, match=refusal):
            await shop.do("resume", until=typed)
    await shop.do("resume", until="4h")
    await crew.clock.advance(4 * HOUR - 1)
    assert not crew.hub.jobs.why_paused(shop.id)

    await crew.clock.advance(1)
    await one.write("src/c.py", "C = 1\n").complete()
    assert "Its time was up at" in (await shop.rest()).needs[-1].text
    assert await shop.states() == {"One": "landed", "Two": "waiting"}


@pytest.mark.parametrize("halt", ["pause", "stop"])
async def test_a_deadline_that_passed_while_it_was_halted_is_dropped(shop, crew, halt):
    await shop.add("One")
    await shop.work(until="2h")
    await shop.hand("One")
    await shop.do(halt)
    await crew.clock.advance(3 * HOUR)

    await shop.do("resume")

    assert crew.hub.runs.by_id[shop.id].night.until is None
    await shop.job("One", "working")
    assert not crew.hub.jobs.why_paused(shop.id)


async def hold_the_first_of_two(shop, world, until):
    """It can't land while the operator has the night's branch checked out."""
    await shop.add("Two", after=[await shop.add("One")])
    await shop.work(until=until, into="next")
    one = await shop.hand("One")
    world.git("switch", "next")
    await one.write("src/c.py", "C = 1\n").complete()
    await shop.job("One", "held")
    world.git("switch", "main")


@pytest.mark.parametrize("halt", ["", "pause", "stop"])
@pytest.mark.parametrize("hours_before", [1, 3], ids=["halted in time", "halted after it"])
async def test_one_held_task_is_resumed_without_dropping_the_deadline(
    shop, crew, world, halt, hours_before
):
    await hold_the_first_of_two(shop, world, until="2h")
    await crew.clock.advance(hours_before * HOUR)
    if halt:
        await shop.do(halt)
    await crew.clock.advance(2 * HOUR)

    await shop.do("resume", job=1)

    assert "Its time was up at" in crew.hub.jobs.why_paused(shop.id)
    await shop.rest()
    assert (await shop.states())["Two"] == "waiting"


async def test_a_new_deadline_with_one_held_task_lifts_the_old_ones_pause(shop, crew, world):
    await hold_the_first_of_two(shop, world, until="2h")
    await crew.clock.advance(2 * HOUR)
    await shop.until(lambda info: crew.hub.jobs.why_paused(shop.id))

    await shop.do("resume", job=1, until="4h")

    await shop.land("Two", d="D = 1\n")
    assert shop.first_parents() == ["One", "Two"]


@pytest.mark.parametrize(
    "persona",
    [
        "host: claude:work",
        "tiers: {normal: [{host: codex}, {host: claude, quota: 0}]}",
        "tiers: {normal: [{host: claude, quota: 0}]}",
    ],
    ids=["a fallback on the same host", "a quota of 0", "no other quota"],
)
async def test_a_host_that_no_worker_would_get_does_not_count_as_set_up(shop, crew, persona):
    Theatre(crew)
    await crew.operator("settings.set", key="watch.fallback", value="claude")
    shop.save("personas/dev.yml", f"{persona}\nprompt: Work.")
    await shop.add("One")

    with pytest.raises(Refusal, match="No worker can start as dev"):
        await shop.work()


async def test_a_persona_with_no_host_is_named_if_another_can_work(shop):
    shop.save("personas/writer.yml", "host: codex\nprompt: Write.")
    await shop.add("One")
    await shop.add("Two", to="role:writer")

    (warning,) = [each for each in (await shop.work()).warnings if "No worker" in each]

    assert warning.startswith("No worker can start as writer. Put `codex` on your PATH")


async def test_it_refuses_at_once_unless_some_host_is_set_up_for_its_workers(shop, crew, world):
    shop.save("personas/dev.yml", "host: codex\nprompt: Work.")
    task = await shop.add("One")

    with pytest.raises(Refusal, match="run `crewline setup codex`, or name another host"):
        await shop.work()
    assert await crew.operator("run.list") == []
    assert world.git("branch", "--list", "crewline/*") == ""

    theatre = Theatre(crew)
    await crew.operator("settings.set", key="watch.fallback", value="claude")
    await shop.work()
    await until(crew, lambda: crew.hub.jobs.job(task))
    assert (await theatre.next(task)).worker.order.host == "claude"


async def test_the_reserve_stops_a_worker_and_the_host_that_tells_too_little_is_named(shop, crew):
    theatre = Theatre(crew)
    shop.save("personas/dev.yml", "prompt: Work.")
    task = await shop.add("One")
    info = await shop.work(hosts=["claude"], reserve=20, dollars=5)
    assert [each for each in info.warnings if "--" in each] == [
        "--reserve holds only once a quota is reported, and claude has reported none. "
        "With an API key, or on some hosts, none ever is."
    ]
    await until(crew, lambda: crew.hub.jobs.job(task))
    puppet = await theatre.next(task)

    crew.hub.sessions.quota(puppet.link.session, [Window("5 hours", 80, crew.clock.now() + HOUR)])
    await crew.clock.advance(5)

    assert "left to the operator" in await puppet.ends()
    assert "whose rest is left to you" in (await shop.job("One", "delayed")).detail
    assert crew.hub.jobs.job(task).failures == ()
    assert (await shop.need()).command == f"crewline runs resume {shop.id} --reserve 0"
    await crew.clock.advance(HOUR)
    await theatre.next(task)


async def test_a_pipelines_pieces_have_the_same_queue_and_may_come_after_each_other(shop):
    stages = ["id: plan, persona: product, split: true"]
    await shop.start([*stages, "id: build, persona: dev, parallel: 3, check: true"], checks=[CHECK])
    planner = await shop.take("plan", "product")
    pieces = [{"title": "Heavy"}, {"title": "Bulky"}, {"title": "Later", "after": ["heavy", 2]}]
    wrong = await planner.member.do("complete", planner.task, "Done.", pieces=pieces[::-1])
    assert "no piece before it" in wrong.refusal
    await planner.complete(pieces=pieces)
    first, second = await shop.hand("Heavy"), await shop.hand("Bulky")

    await first.write("a.load", "6").complete()
    await second.write("b.load", "7").complete()

    await shop.until(lambda info: any(job.rounds for job in info.jobs))
    assert len(shop.first_parents()) == 1
    assert (await shop.job("Later", "waiting")).detail.startswith("waits for ")


async def test_a_task_is_credited_only_with_the_commit_that_brought_its_work(shop, crew, world):
    task = await shop.add("One")
    for title in ("Two", "Three"):
        await shop.add(title)
    await shop.work()
    await shop.hand("Two")
    one, two = await shop.land("One", c="C = 1\n"), await shop.land("Two", d="D = 1\n")

    await crew.operator("task", action="send_back", id=task, text="Look again.")
    assert (await shop.land("One")).commit == one.commit

    await shop.land("Three", e="E = 1\n")
    branches = branches_of(crew.hub.runs.by_id[shop.id])
    for landed, checked in ((one.commit, one.commit), (two.commit, f"{two.commit}^2")):
        checked = world.git("rev-parse", checked).strip()
        assert branches.land_checked(checked, "As after a crash", "dev").commit == landed


async def test_a_resume_that_is_refused_leaves_the_night_at_rest(shop):
    task = await shop.add("One")
    await shop.add("Later", after=[task])
    await shop.work()
    await (await shop.hand("One")).member.do("fail", task, "It can't be done.")
    before = await shop.rest()

    for terms, words in (({"job": 2}, "is not held"), ({"checks": [" "]}, "is empty")):
        with pytest.raises(Refusal, match=words):
            await shop.do("resume", **terms)
        assert (await shop.do("show")).version == before.version


async def test_a_canceled_task_that_is_sent_back_is_done_again(shop, crew):
    task = await shop.add("One")
    await shop.add("Two")
    await shop.work()
    await shop.hand("One")
    await crew.operator("task", action="cancel", id=task)
    await shop.job("One", "skipped")

    await crew.operator("task", action="send_back", id=task, text="It is needed after all.")

    assert (await shop.land("One", c="C = 1\n")).commit


async def test_a_task_whose_predecessor_is_sent_back_gives_up_its_place_and_says_why(shop, crew):
    first = await shop.add("First")
    later = await shop.add("Later", after=[first])
    await shop.add("Other")
    await shop.work(workers=2)
    await shop.hand("Other")
    await shop.land("First", c="C = 1\n")
    await shop.job("Later", "working")
    await shop.land("Other", d="D = 1\n")

    await crew.operator("task", action="send_back", id=first, text="Not so.")
    await shop.hand("First")
    await crew.operator("task.move", id=first, state="backlog")

    assert f"{later} waits for {first} to land" in (await shop.rest()).needs[-1].text
    await shop.do("resume")
    await shop.land("First", c="C = 2\n")
    await shop.land("Later", e="E = 1\n")


async def test_what_comes_after_a_skipped_task_is_passed_over_and_both_are_named_later(shop, crew):
    failing = await shop.add("Failing")
    later = await shop.add("Later", after=[failing])
    last = await shop.add("Last", after=[later])
    await shop.work()
    await (await shop.hand("Failing")).member.do("fail", failing, "It can't be done.")
    await shop.rest()

    await shop.do("skip")

    assert (await shop.ends()).not_taken.keys() == {later, last}
    await shop.add("Other")
    with pytest.raises(Refusal, match="No worker can start on codex"):
        await shop.work(hosts=["codex"])
    info = await shop.work()
    assert [job.piece for job in info.jobs] == ["Other"]
    assert f"To take it up: crewline work {failing}" in info.not_taken[failing]
    assert f"crewline task move {later} queued" in info.not_taken[later]


async def test_a_task_that_a_session_did_in_its_own_checkout_has_not_landed(shop, crew):
    theatre, ann = Theatre(crew), await crew.join("ann")
    shop.save("personas/dev.yml", "prompt: Work.")
    task = await shop.add("One")
    await shop.work()
    await until(crew, lambda: crew.hub.jobs.job(task))
    puppet = await theatre.next(task)

    await crew.operator("task", action="update", id=task, to="ann")
    await puppet.ends()
    await ann.do("claim", task)
    await ann.do("complete", task, "Done here.")

    info = await shop.ends()
    assert (info.all_landed, info.jobs[0].state) == (False, "skipped")
    assert (await crew.task(task)).state == "done"


async def test_a_session_that_hands_over_a_nights_task_hands_over_that_tasks_worktree(crew, shop):
    await shop.add("Add a sale")
    await shop.work()
    hand = (await shop.hand("Add a sale")).write("src/sale.py", "OFF = 20\n")

    await hand.member.ok("handoff", to="queue", text="Half done.")
    heir = await crew.join("heir")
    await heir.ok("status", role="dev")
    sheet = (await heir.do("claim", hand.task)).ok

    assert "src/sale.py: added" in sheet
    assert f"The work goes on in place, in {hand.folder}." in sheet
