from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core import workers
from crewline.core.errors import Refusal
from crewline.core.workers import WorkerMove, WorkerSpec, WorkerState, may_run
from crewline.hosts.registry import GUARDED


@given(st.lists(st.sampled_from(WorkerMove)))
def test_a_worker_never_starts_again_and_stays_ended(moves):
    state = WorkerState.STARTING
    for done, move in enumerate(moves, 1):
        before, state = state, workers.after(state, move)
        assert state is not WorkerState.STARTING or before is WorkerState.STARTING
        assert (state is WorkerState.ENDED) == (WorkerMove.END in moves[:done])


@pytest.mark.parametrize(
    ("permissions", "paths", "expected"),
    [
        ("edit", ["/p/a.py", "/p/.github/b", "/p/.gitignore"], True),
        ("edit", [], False),
        ("edit", ["/p/a.py", "/elsewhere"], False),
        ("edit", ["/p2/a.py"], False),
        ("edit", ["/p/.git/hooks/pre-commit"], False),
        ("edit", ["/p/sub/.Gemini/settings.json"], False),
        ("edit", ["/p/opencode.jsonc"], False),
        ("edit", ["/p/.claude/settings.json"], False),
        ("edit", ["/p/.mcp.json"], False),
        ("edit", ["/p/.codex/config.toml"], False),
        ("edit", ["/p/.env"], False),
        ("read", ["/p/a.py"], False),
        ("all", [], True),
    ],
)
def test_what_a_worker_may_do_unasked(permissions, paths, expected):
    assert workers.may_go_ahead(permissions, paths, "/p", GUARDED) is expected


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"host": "cursor"}, "unknown"),
        ({"host": "command"}, "invalid"),
        ({"command": "ls"}, "invalid"),
        ({"prompt": " \n"}, "invalid"),
        ({"prompt": "é" * 140_000}, "too_large"),
        ({"max_seconds": 0}, "invalid"),
        ({"max_seconds": float("nan")}, "invalid"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_order_is_refused(change, code):
    order = WorkerSpec("p", "claude", "/p", "Work.", "", 60)
    workers.check(order)
    with pytest.raises(Refusal) as refused:
        workers.check(replace(order, **change))
    assert refused.value.code == code


@pytest.mark.parametrize(
    ("command", "may"),
    [
        ("npm test", True),
        ("npm  test -- 'a b'", True),
        ("/bin/bash -lc 'npm test a'", True),
        ("npm testing", False),
        ("npm", False),
        ("X=1 npm test", False),
        ("npm test 'open", False),
        ("./bash -c 'npm test'", False),
        ("/bin/sh -c 'npm test; id'", False),
        *(
            (f"npm test {rest}", False)
            for rest in ("; id", "&& id", "| id", "> a", "`id`", "$(id)", "\nid")
        ),
    ],
)
def test_only_one_plain_command_with_an_allowed_start_runs_unasked(command, may):
    assert may_run(["make", "npm test"], command) is may
