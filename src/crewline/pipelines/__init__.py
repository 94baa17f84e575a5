"""Pipelines: their format, and the runs that take a story through their stages to one branch.

A run freezes all that it needs when it starts, and is moved on from what is stored. Each stage
works in a worktree of its own, and lands on the run's branch only after its checks. The operator's
branch moves only on `apply`. A trial of the setup and the checks comes before any model is paid,
and a check is ticked only if a probe has seen it fail on spoilt code.

A stage's agents come from `jobs`: this package never starts, judges or retries one.
"""
