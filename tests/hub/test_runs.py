"""Runs from story to branch: pieces, checks, sending back, conflicts and questions."""

import pytest

from crewline.core.errors import Refusal
from tests.support.runs import PIECES, Shop

pytestmark = pytest.mark.slow

ANALYSE = "id: analyse, persona: product, split: true"
BUILD = "id: build, persona: dev, parallel: 3"
VERIFY = "id: verify, persona: qa, check: true, send_back: build"
NO_BAD_FILE = (
    'for f in *.txt; do case "$(cat $f)" in bad*) echo "$f: $(cat $f)"; exit 1;; esac; done'
)


@pytest.fixture
def shop(crew):
    return Shop(crew)


async def test_a_story_becomes_a_checked_branch(shop, crew, world):
    await shop.start(
        checks=[f'echo junk > litter; {NO_BAD_FILE}; test "$(cat src/a.*)" = original']
    )
    analyst = await shop.take("analyse", "product")
    assert "> Add three parts" in analyst.sheet
    await analyst.member.ok("notes", topic="plan", text="One file each.")
    await analyst.complete(
        "x" * 1500 + " MIDDLE " + "x" * 500 + " END", pieces=PIECES, criteria=["It is fast"]
    )

    a, b, c = [await shop.take(f"Part {name}", "dev") for name in "abc"]
    assert len({a.folder, b.folder, c.folder, shop.worktree}) == 4
    assert ("MIDDLE" in a.sheet, "END" in a.sheet, "Write b." in a.sheet) == (True, False, False)
    assert "END" in await a.member.ok("tasks", id=analyst.task)
    assert "One file each." in await a.member.ok("notes", topic="plan")
    assert await crew.operator("notes") == [], "a run's notes stay in the run"
    await a.member.send((await shop.do("show")).room, "@dev-2 I take a.txt.")
    assert "@dev-2 I take a.txt." in await b.member.mail()
    await a.write("a.txt", "good\n").write(".env", "KEY=1\n").complete("- [x] All tests pass")
    await b.write("b.txt", "bad\n").complete()
    await crew.restart()
    await c.write("c.txt", "good\n").complete()

    qa = await shop.take("verify", "qa")
    assert "failed (exit code 1)" in qa.sheet
    assert "b.txt: bad" in qa.sheet
    assert "The pieces: " in (await qa.send_back("Wrong.")).refusal
    assert "No piece has changed" in (await qa.send_back("Wrong.", files="z.txt")).refusal
    assert 'Sent back to "build: Part b"' in (await qa.send_back("Mend b.", files="./b.txt:1")).ok

    b = await shop.take("Part b", "dev")
    assert "Mend b." in b.sheet
    assert "b.txt: bad" in b.sheet
    assert (b.folder / "c.txt").exists(), "it has caught up with the others"
    assert [(await crew.task(each.task)).state for each in (a, c, qa)] == [
        "done",
        "done",
        "backlog",
    ]
    await b.write("b.txt", "good\n").complete()
    qa = await shop.take("verify", "qa")
    assert " passed on " in qa.sheet
    await qa.complete()
    await (await shop.take("review", "reviewer")).complete()

    need = await shop.need()
    assert (need.kind, " passed on " in need.text) == ("review", True)
    assert "not_yours" in (await qa.member.do("complete", need.id)).refusal
    await crew.operator("task.move", id=need.id, state="done", only_from="review")
    info = await shop.ends()

    files = world.git("ls-tree", "--name-only", shop.branch).split()
    assert files == ["README.md", "a.txt", "b.txt", "c.txt", "src"]
    assert not (world.project / "a.txt").exists()
    assert [each.exists() for each in (a.folder, b.folder)] == [True, False], "a has its .env"
    assert str(a.folder) in info.warnings[0]
    text = await shop.do("pull_request")
    prose = "".join(text.split("```")[::2])
    assert [line[:17] for line in prose.splitlines() if "[x]" in line] == ["- [x] `echo junk "]
    for fact in ("- [ ] It is fast", "sent back 1 time", "signed off by the operator", "- `.env`"):
        assert fact in text
    ran = [each.order.cwd.rpartition("-")[2] for each in await crew.operator("worker.list")]
    on_changed_text = ["verify.check", "verify.check", "verify.probe.check"]
    assert ran == ["trial.check", "trial.probe.check", *on_changed_text], "once on the same files"


async def test_two_pieces_that_conflict_give_a_task(shop, crew):
    await shop.start([ANALYSE, BUILD])
    await (await shop.take("analyse", "product")).complete(pieces=PIECES[:2])
    a, b = await shop.take("Part a", "dev"), await shop.take("Part b", "dev")
    await a.write("README.md", "from a\n").complete()
    await shop.job("Part a", "done")
    await b.write("README.md", "from b\n").write("b.txt", "kept\n").complete()
    await shop.job("Part b", "resolving")
    await crew.restart()

    fixer = await shop.take("Part b", "dev", "resolving")
    assert (await crew.task(fixer.task)).title == "Resolve the conflict in build: Part b"
    assert {"from a", "from b"} < set((fixer.folder / "README.md").read_text().splitlines())
    assert shop.on_branch("README.md") == "from a\n"
    shop.world.git("add", "README.md", cwd=fixer.folder)
    await fixer.complete("I staged the markers.")
    await shop.until(lambda _: crew.hub.board.table.tasks[fixer.task].state == "queued")
    await (await shop.take("Part b", "dev", "resolving")).complete("I did nothing.")

    assert "Conflict markers are still in README.md" in (await shop.need()).text
    with pytest.raises(Refusal, match="can be skipped"):
        await shop.do("skip")
    with pytest.raises(Refusal, match="Only a run of `work` has a deadline"):
        await shop.do("resume", until="2h")
    fixer.write("README.md", "from a\nfrom b\n")
    await shop.do("resume")
    await shop.ends()
    assert [shop.on_branch(each) for each in ("README.md", "b.txt")] == [
        "from a\nfrom b\n",
        "kept\n",
    ]
    assert "conflicts resolved in `README.md`" in await shop.do("pull_request")


async def test_after_three_rounds_the_operator_decides(shop, crew):
    await shop.start([ANALYSE, BUILD, VERIFY], checks=[NO_BAD_FILE])
    await shop.build(b="bad 0\n")
    for attempt in (1, 2, 3):
        assert (await (await shop.take("verify", "qa")).send_back("Again.", pieces="part b")).ok
        await (await shop.take("Part b", "dev")).write("b.txt", f"bad {attempt}\n").complete()

    reply = await (await shop.take("verify", "qa")).send_back("Still wrong.", pieces=["2"])

    assert "3 rounds of sending work back. The operator decides." in reply.ok
    need = await shop.need()
    assert (need.command, "Still wrong." in need.text) == (
        f"crewline runs resume {shop.id} 5",
        True,
    )
    assert f"{shop.id} waits for you at verify. See `crewline needs`." in await crew.operator_mail()
    assert (await shop.states())["Part b"] == "done"
    await shop.do("resume", job=5)
    await (await shop.take("Part b", "dev")).write("b.txt", "good\n").complete()
    await (await shop.take("verify", "qa")).complete()
    await shop.ends()


async def test_the_same_failure_twice_goes_to_the_operator_who_may_skip_it(shop):
    await shop.start([ANALYSE, BUILD, VERIFY], checks=[f"echo in 0.$$s; {NO_BAD_FILE}"])
    await shop.build(b="bad\n")
    await (await shop.take("verify", "qa")).send_back("b is wrong.", files="b.txt")
    await (await shop.take("Part b", "dev")).write("other", "x").complete("Fixed, honestly.")

    reply = await (await shop.take("verify", "qa")).send_back("In other words.", files="b.txt")

    assert "The same failure has come up twice." in reply.ok
    assert "crewline runs skip" in (await shop.need()).text
    await shop.do("skip")
    await shop.ends()
    text = await shop.do("pull_request")
    assert ("[x]" in text, "**failed** on" in text) == (False, True)
    assert "verify: **skipped by the operator**" in text


async def test_a_failing_check_outweighs_an_agents_word(shop):
    await shop.start(["id: build, persona: dev, check: true"], checks=[NO_BAD_FILE])
    await (await shop.take("build", "dev")).write("a.txt", "bad\n").complete("All tests pass.")
    await shop.until(lambda info: info.jobs[0].rounds)

    again = await shop.take("build", "dev")

    assert "It is not done while a check fails" in again.sheet
    assert "a.txt" not in shop.world.git("ls-tree", shop.branch)
    await again.write("a.txt", "good\n").complete()
    await shop.ends()
    assert shop.on_branch("a.txt") == "good\n"


async def test_a_stage_of_checks_alone_finds_the_author_by_the_files_in_the_output(shop):
    stages = [ANALYSE, BUILD, "id: test, check: true, send_back: build", "id: polish, persona: qa"]
    await shop.start(stages, checks=[NO_BAD_FILE])
    await shop.build(c="bad\n")
    await shop.until(lambda info: info.jobs[-2].rounds)

    c = await shop.take("Part c", "dev")

    assert [(await shop.states())[f"Part {name}"] for name in "ab"] == ["done", "done"]
    await c.write("c.txt", "good\n").complete()
    await (await shop.take("polish", "qa")).write("late.txt", "bad\n").complete()
    await shop.ends()
    text = await shop.do("pull_request")
    assert "[x]" not in text
    assert "has not run on the files as they are now" in text


async def test_a_check_that_hangs_is_ended_with_all_that_it_started(shop, world):
    await shop.start(
        ["id: test, check: true, check_minutes: 0.01"], checks=["sleep 601 & sleep 602"]
    )

    assert "out of time" in (await shop.need()).text
    assert world.running("601") == world.running("602") == []


async def test_a_check_that_cannot_be_run_blames_no_author(shop, world):
    (world.bin / "my-tests").symlink_to(world.bin / "true")
    await shop.start(["id: build, persona: dev, check: true"], checks=["my-tests"])
    await shop.job("build", "working")
    (world.bin / "my-tests").unlink()
    await (await shop.take("build", "dev")).write("a.txt", "a\n").complete()

    assert 'The check "my-tests" could not be run.' in (await shop.need()).text
    (world.bin / "my-tests").symlink_to(world.bin / "true")
    await shop.do("resume")
    assert (await shop.ends()).jobs[0].rounds == 0


async def test_a_stage_that_is_held_when_it_looks_again_can_be_skipped(shop, world):
    (world.bin / "my-tests").symlink_to(world.bin / "true")
    await shop.start(["id: build, persona: dev", VERIFY], checks=["my-tests"])
    await (await shop.take("build", "dev")).write(".env", "KEY=1\n").complete()
    await (await shop.take("verify", "qa")).send_back("There is no .env.")
    (world.bin / "my-tests").unlink()
    again = await shop.take("build", "dev")
    assert "not committed as possible secrets" in again.sheet
    assert "or nested repositories: .env" in again.sheet
    await again.write("a.txt", "a\n").complete()
    await shop.job("verify", "held")

    await shop.do("skip")

    assert (await shop.ends()).jobs[1].state == "skipped"


async def test_pieces_are_built_a_few_at_a_time(shop):
    await shop.start([ANALYSE, "id: build, persona: dev, parallel: 2"])
    analyst = await shop.take("analyse", "product")
    for pieces, refusal in (
        (["One", "one"], "a title of its own"),
        ([{"title": "One", "tier": "huge"}], "A tier is easy, normal, hard"),
        ([f"Part {each}" for each in range(51)], "too_large"),
    ):
        assert refusal in (await analyst.member.do("complete", analyst.task, pieces=pieces)).refusal
    await analyst.complete(pieces='["Part a", "Part b", {"name": "Part c", "files": null}]')

    a, _ = await shop.take("Part a", "dev"), await shop.take("Part b", "dev")

    assert (await shop.states())["Part c"] == "waiting"
    assert "sends nothing back" in (await a.send_back("No.", to_stage="analyse")).refusal
    await a.complete()
    await shop.job("Part c", "working")


async def test_open_questions_hold_the_run_until_the_operator_answers(shop, crew):
    await shop.start()
    analyst = await shop.take("analyse", "product")

    reply = await analyst.complete(pieces=PIECES, questions=["Cents or dollars?"])

    assert "the operator has your questions" in reply
    assert "questions are open" in (await analyst.member.do("complete", analyst.task)).refusal
    need = await shop.need()
    assert (need.text, (await shop.states())["build"]) == ("Cents or dollars?", "waiting")
    await crew.operator("answer", id=need.id, answers=["Cents."])
    assert "Cents." in await analyst.member.mail()
    await analyst.complete(questions=["Cents or dollars?"])
    assert "the operator answered:\n> > Cents." in (await shop.take("Part a", "dev")).sheet
    assert "- Cents or dollars? **Cents.**" in await shop.do("pull_request")


async def test_a_completions_questions_can_have_options(shop, crew):
    await shop.start()
    analyst = await shop.take("analyse", "product")
    unit = {"text": "Which unit?", "options": ["Cents", "Dollars"]}
    too_long = await analyst.member.do(
        "complete", analyst.task, questions=[{**unit, "options": ["x" * 500] * 2}]
    )
    assert "at most 1,000 characters" in too_long.refusal

    await analyst.complete(pieces=PIECES, questions=[unit, "Why?"])

    need = await shop.need()
    assert [each.options for each in need.questions] == [["Cents", "Dollars"], []]
    await crew.operator("answer", id=need.id, answers=["2", "Tax"])
    assert "Q1. Dollars\nQ2. Tax" in await analyst.member.mail()
    await analyst.complete(questions=[unit])
    builder = await shop.take("Part a", "dev")
    await builder.complete(questions=[{"text": "Round?", "options": ["Up", "Down"]}])
    assert "Question: Round? Options: Up; Down" in (await crew.task(builder.task)).history[-1].text
    assert "Round? Options: Up; Down" in await shop.do("pull_request")


async def test_the_operator_sends_work_back_from_the_sign_off(shop, crew):
    await shop.start([ANALYSE, BUILD, "id: sign-off, human: true"])
    a, _, _ = await shop.build()
    sign_off = (await shop.need()).id

    async def send_back(task, text, **where):
        return (
            await crew.operator("task", action="send_back", id=task, text=text, **where)
        ).outlook

    with pytest.raises(Refusal, match="belongs to"):
        await crew.operator("task.move", id=a.task, state="queued")
    assert "Part a" in await send_back(a.task, "Shorter.")
    a = await shop.take("Part a", "dev")
    assert "From the operator:\n> > Shorter." in a.sheet
    assert await crew.needs() == [], "what is being changed can't be signed off"
    await a.complete()

    assert (await shop.need()).id == sign_off
    await send_back(sign_off, "Add a fourth.", to_stage="Analyse")
    await (await shop.take("analyse", "product")).complete(pieces=[PIECES[0], "Part d"])
    for name in "ad":
        await (await shop.take(f"Part {name}", "dev")).write(f"{name}.txt", "new\n").complete()
    await crew.operator("task.move", id=(await shop.need()).id, state="done")
    await shop.ends()
    assert [shop.on_branch(f"{name}.txt") for name in "abd"] == ["new\n", "good\n", "new\n"]


async def test_work_that_changes_during_a_check_is_checked_again(shop, crew, world):
    check = f"until ls {world.root}/go || ! ls a.txt; do sleep 0.02; done; {NO_BAD_FILE}"
    await shop.start(["id: build, persona: dev", VERIFY], checks=[check])
    dev = await shop.take("build", "dev")
    await dev.write("a.txt", "good\n").complete()
    await shop.job("verify", "checking")
    await crew.operator("task", action="send_back", id=dev.task, text="Change it.")
    await (await shop.take("build", "dev")).write("a.txt", "bad\n").complete()
    await shop.job("build", "done")

    (world.root / "go").touch()

    assert "a.txt: bad" in (await shop.take("verify", "qa")).sheet
