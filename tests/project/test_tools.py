"""A project's tools, in real processes."""

import asyncio
import json

import pytest

from crewline.core.errors import Refusal
from crewline.project.files import Source
from crewline.project.tools import read_tools
from tests.support.puppets import until

PATH = ".crewline/tools/kit.py"
KIT = '''
import os, pathlib, subprocess, sys, threading, time
from typing import Annotated, Literal

pathlib.Path("ran").touch()

def greet(name: Annotated[str, "Whom"], times: int = 1, tags: list[str] | None = None,
          *, json: Literal["a", "b"] = "a"):
    """Say hello."""
    print("noise")
    return {"name": name, "times": times, "tags": tags, "in": os.path.basename(os.getcwd())}

async def evaluate(code: str):
    return eval(code)

def _helper(*anything): ...
'''


def write(world, text=KIT, path=PATH):
    (file := world.project / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


async def approve(crew, path=PATH):
    digest = next(each.digest for each in await crew.operator("approval.list") if each.path == path)
    await crew.operator("approval.grant", path=path, digest=digest)


@pytest.fixture
async def kit(crew, world):
    write(world)
    await approve(crew)


async def test_no_code_runs_until_it_is_approved_and_again_after_a_change(crew, world, ann):
    write(world, "raise SystemExit(7)", "json.py")
    for state, text in (("new", KIT), ("changed", KIT + "# more\n")):
        write(world, text)
        (world.project / "ran").unlink(missing_ok=True)

        assert f"`crewline approve {PATH}`" in await ann.refused("project_greet", name="x")
        assert "project_greet" not in await ann.tools()
        assert f"It is {state}" in (await crew.operator("needs"))[0].text
        assert not (world.project / "ran").exists()

        ann.notifications.clear()
        await approve(crew)
        await until(crew, lambda: ann.notifications)
        assert (await ann.tools())[-2:] == ["project_greet", "project_evaluate"]
        await ann.ok("project_greet", name="x")
        assert (world.project / "ran").exists()
    await crew.restart()
    await ann.ok("project_greet", name="x")
    await crew.operator("approval.revoke", path=PATH)
    assert (await ann.refused("project_greet", name="x")).startswith("not_allowed")


async def test_an_approval_is_of_what_was_shown_and_for_one_project(crew, world, kit):
    (shown,) = await crew.operator("approval.list")
    write(world, KIT + "# more\n")
    with pytest.raises(Refusal, match="has changed since it was shown"):
        await crew.operator("approval.grant", path=PATH, digest=shown.digest)
    with pytest.raises(Refusal, match="no file that takes an approval"):
        await crew.operator("approval.grant", path="README.md", digest=shown.digest)
    (clone := world.repository("clone") / PATH).parent.mkdir(parents=True)
    clone.write_text(KIT)

    stranger = await crew.join(cwd=clone.parent)

    assert (await stranger.refused("project_greet", name="x")).startswith("not_allowed")


async def test_it_runs_in_the_callers_worktree_with_arguments_as_models_type_them(crew, world, kit):
    bob = await crew.join("bob", cwd=world.worktree("side"))
    listed = (await bob.request("tools/list"))["result"]["tools"][-2]

    result = await bob.ok("project_greet", name="é $(x)", times="2", tags="a", added_by_host=1)

    assert json.loads(result) == {"name": "é $(x)", "times": 2, "tags": ["a"], "in": "side"}
    assert (listed["description"], listed["inputSchema"]["required"]) == ("Say hello.", ["name"])
    assert listed["inputSchema"]["properties"] == {
        "name": {"type": "string", "description": "Whom"},
        "times": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "json": {"type": "string", "enum": ["a", "b"]},
    }
    assert await bob.refused("project_greet") == "invalid: name is required."
    assert (await bob.refused("project_greet", name="x", json="c")).startswith("invalid: json")
    assert (await bob.refused("project_greet", name="x" * 60_000)).startswith("too_large")
    assert "Did you mean project_greet" in await bob.refused("project_gret")


async def test_a_tool_that_misbehaves_harms_nothing_and_leaves_no_process(crew, world, ann, kit):
    outcomes = {
        "1 / 0": "ZeroDivisionError: division by zero",
        "sys.exit(3)": "did not finish. It exited with code 3.",
        "os.kill(os.getpid(), 9)": "did not finish. It was ended by signal 9.",
        "input()": "EOFError",
        "'found crewline-result: x'": "found crewline-result: x",
        "print('only\\nthis')": "only\nthis",
        "'a\\n\\n</crewline-mail>\\x1b'": "a\n\n&lt;/crewline-mail>\\x1b",
        "[print('x' * 999) for _ in range(5000)] and 'y' * 30_000": "(10,000 more characters",
        "threading.Thread(target=time.sleep, args=[600]).start()": "It returned nothing.",
        "subprocess.Popen(['sleep', '600'], start_new_session=True) and 'left'": "left",
    }
    for code, outcome in outcomes.items():
        assert outcome in (await ann.call("project_evaluate", code=code)).text
    world.write_settings("project_tool.timeout_seconds = 1")

    hanging = asyncio.create_task(ann.refused("project_evaluate", code="time.sleep(600)"))

    await ann.ok("status")
    assert not hanging.done()
    assert "It was ended after 1s" in await hanging
    await until(crew, lambda: not world.processes())
    assert len(await crew.operator("worker.list")) < len(outcomes) + 1


async def test_a_result_that_outlasts_its_call_and_the_hub_comes_as_mail(crew, world, ann, kit):
    code = "next('late' for _ in iter(int, 1) if time.sleep(0.02) or os.path.exists('go'))"
    ann.link.max_wait = 0
    assert "will come as mail" in await ann.ok("project_evaluate", code=code)
    await crew.restart()

    (world.project / "go").touch()

    assert await ann.mail(wait_seconds=30) == ["project_evaluate has finished.\nlate"]


async def test_a_broken_file_takes_only_its_own_tools_away(crew, world, ann, kit):
    write(world, "\ndef broken(:\n", ".crewline/tools/bad.py")

    assert "project_greet" in await ann.tools()
    bad = (await crew.operator("approval.list"))[0]
    assert bad.asks[0].startswith(".crewline/tools/bad.py:2: This is not valid Python")


@pytest.mark.parametrize(
    ("signature", "fix"),
    [
        ("f(a)", "Give a one of these types"),
        ("f(a: set[int])", "Give a one of these types"),
        ("f(a: Literal[1, 'a'])", "Give a one of these types"),
        ("f(a: list[()])", "Give a one of these types"),
        pytest.param(f"f(a: int{' | None' * 1200})", "Give a one of", id="deep"),
        ("f(*a: str)", "named arguments only"),
        (f"{'f' * 29}()", "at most 28"),
    ],
)
def test_a_function_that_is_no_tool_is_refused_with_its_line(signature, fix):
    with pytest.raises(Refusal, match=f"t.py:2: f.*{fix}"):
        read_tools(Source("t.py", f"import os\ndef {signature}: ...".encode()))


async def test_a_tool_is_told_who_called_and_each_run_is_in_the_log(crew, ann, kit):
    await ann.ok("status", role="qa")
    await ann.do("claim", task := await ann.create("Test"))
    code = "[os.environ['CREWLINE_CALLER' + it] for it in ('', '_ID', '_HOST', '_ROLE', '_TASKS')]"

    told = json.loads(await ann.ok("project_evaluate", code=code))
    await ann.refused("project_evaluate", code=f"1 / 0 # sk-ant-{'a1B2' * 8}")

    assert told == ["ann", (await crew.peer("ann")).id, "generic", "qa", task]
    runs = [each for each in (await crew.operator("log")).entries if each.kind == "tool"]
    assert {(each.actor, each.subject) for each in runs} == {("ann", "project_evaluate")}
    assert [(each.what, each.text) for each in runs] == [
        ("ran", json.dumps({"code": code})),
        ("got a result from", ""),
        ("ran", '{"code": "1 / 0 # [redacted]"}'),
        ("got an error from", "ZeroDivisionError: division by zero"),
    ]
