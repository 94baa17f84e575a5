import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json

from crewline.core.errors import Refusal
from crewline.pipelines import rules
from crewline.pipelines.definition import Pipeline, Stage
from crewline.pipelines.reading import PIPELINES, as_written, read_pipeline
from crewline.pipelines.run import Check, Feedback, Piece, Round, Run, StagePhase, StageRun
from crewline.project.files import Source

PERSONAS = ("dev", "product", "qa", "reviewer")
STORY = PIPELINES.find("/nowhere", "story").data.decode()


def read(text, encoding="utf-8"):
    return read_pipeline(Source("own.yml", text.encode(encoding)), PERSONAS)


@pytest.mark.parametrize(
    ("old", "new", "line", "fix"),
    [
        ("persona: dev", "persona: deve", 10, 'no persona "deve". Did you mean dev?'),
        ("persona: dev", "persona: ghost", 10, "or add it to .crewline/personas/."),
        ("split: true", "after: review", 6, "analyse after review after verify after build after"),
        ("parallel: 3", "after: build", 12, "wait for each other: build after build."),
        ("id: review", "id: Build", 21, "The id build is also on line 9. Rename"),
        ("parallel: 3", "paralel: 3", 12, 'no key "paralel". Did you mean parallel?'),
        ("stages:", "stage:", 2, "Did you mean stages?"),
        ("parallel: 3", "after: analyze", 12, 'no stage "analyze". Did you mean analyse?'),
        ("split: true", "split: no", 12, "Add `split: true` to a stage before it."),
        ("parallel: 3", "parallel: 0", 12, "a number from 1 to 20"),
        ("parallel: 3", "send_back: verify", 12, "and verify is none. Use analyse."),
        ("parallel: 3", "receives: review", 12, "receives takes earlier stages"),
        ("parallel: 3", "human: true", 12, "has a persona and is human"),
        ("    persona: dev\n", "", 9, "Nobody does build."),
        ("description: ", "description:\xa0", 2, "Replace the no-break space"),
        ("description: ", "```yaml\ndescription: ", 1, "Remove the ``` lines"),
        ("id: build", "id: build it", 9, "can't be an id"),
        ("human: true", "human: true\n    tier: hard", 29, "tier is for a stage with a persona"),
    ],
)
def test_a_bad_pipeline_is_refused_with_file_line_and_fix(old, new, line, fix):
    with pytest.raises(Refusal) as refused:
        read(STORY.replace(old, new))

    assert refused.value.reason.startswith(f"own.yml:{line}: ")
    assert fix in refused.value.reason


def test_files_as_people_save_them_read_like_clean_ones():
    clean = read(STORY)
    commented = "".join(f"{line}  # a note\n" for line in ["---", *STORY.splitlines()])

    assert read(STORY.replace("\n", "\r\n"), "utf-8-sig") == clean
    assert read(STORY, "utf-16") == read(commented) == clean
    assert (
        read(STORY.replace("send_back", "Send-Back").replace("[analyse, build]", "analyse, build"))
        == clean
    )


def test_its_json_is_a_file_that_means_the_same():
    story = read(STORY)

    assert read(to_json(as_written(story)).decode()) == story


@given(st.data())
def test_a_damaged_file_is_read_or_refused(data):
    lines = STORY.splitlines()
    for _ in range(data.draw(st.integers(1, 4))):
        place = data.draw(st.integers(0, len(lines) - 1))
        key, value = (data.draw(st.sampled_from(lines)).partition(":")[side] for side in (0, 2))
        lines[place] = data.draw(st.sampled_from(["", f"{key}:{value}", f"    after:{value}"]))
    try:
        stages = read("\n".join(lines)).stages
    except Refusal as refusal:
        reason = refusal.reason
    else:
        for place, stage in enumerate(stages):
            assert {*stage.after, *stage.receives, *stage.send_back} <= {
                each.id for each in stages[:place]
            }
        return
    assert reason.startswith("own.yml:")


@given(st.data())
def test_whatever_is_sent_back_a_run_ends_with_no_stage_older_than_what_it_follows(data):
    stages = [Stage("0", "dev", splits=True)]
    for number in range(1, data.draw(st.integers(2, 6))):
        after = data.draw(st.sets(st.sampled_from([each.id for each in stages]), min_size=1))
        parallel = data.draw(st.integers(0, 2))
        stages.append(
            Stage(str(number), "dev", after=tuple(after), parallel=parallel, pieces_from="0")
        )
    run = Run("r-1", "", "", "", Pipeline("own", "", tuple(stages)), {}, "", "", 0, 0)
    began, ended, rounds = {}, {}, 3

    for time in range(500):
        began |= {job.number: time for job in rules.begin_jobs(run, never, never)}
        busy = [job for job in run.jobs if job.is_under_way]
        for job in busy:
            job.task_id, job.feedback = "t", job.feedback * (began[job.number] != time)
            assert sum(each.stage_id == job.stage_id for each in busy) <= max(
                1, run.stage_of(job).parallel
            )
        if not busy:
            break
        job = busy[data.draw(st.integers(0, len(busy) - 1))]
        earlier = [
            other for each in run.pipeline.before(job.stage_id) for other in run.jobs_of(each.id)
        ]
        if earlier and rounds and data.draw(st.booleans()):
            target, rounds = earlier[data.draw(st.integers(0, len(earlier) - 1))], rounds - 1
            rules.send_back(run, job, Round((target.number,), (Feedback("qa", "No."),), ""))
        else:
            job.step, job.pieces, ended[job.number] = (
                StagePhase.DONE,
                tuple(map(Piece, "abc")),
                time,
            )

    assert rules.is_finished(run)
    for job in run.jobs:
        for other in (each for stage in run.stage_of(job).after for each in run.jobs_of(stage)):
            if not (job.piece and other.piece) or job.piece == other.piece:
                assert ended[other.number] < began[job.number]


def test_a_failure_is_the_same_despite_times_and_addresses_but_not_with_other_values():
    def failure(output):
        job = StageRun(1, "verify", checks=[Check("pytest", "", "", "", False, "", output)])
        return rules.failure_of(job, (2,), "")

    first = failure("12:01:09 <Cart at 0x7f12> /tmp/x1/a: 3 != 4\n1 failed in 0.52s")

    assert first == failure("12:07:44 <Cart at 0x7e99> /tmp/y7/a: 3 != 4\n1 failed in 11.3s")
    assert first != failure("12:01:09 <Cart at 0x7f12> /tmp/x1/a: 5 != 4\n1 failed in 0.52s")


def test_a_failure_is_the_same_though_other_work_has_added_tests_that_pass():
    def failure(passing, value):
        progress = f"collected {passing + 1} items\n" + "test_it.py .  [ 10%]\n" * passing
        output = f"{progress}{value} != 4\n1 failed, {passing} passed"
        job = StageRun(1, "work", checks=[Check("pytest", "", "", "", False, "", output)])
        return rules.failure_of(job, (1,), "")

    assert failure(2, 3) == failure(5, 3) != failure(5, 6)


def never(*_):
    return False
