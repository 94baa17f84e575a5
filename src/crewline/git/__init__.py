"""Every run of git: checkouts, commits, diffs, worktrees, snapshots and the branches of runs.

An agent may have written a repository's configuration, so the hub runs git only through
`checkouts`, which runs no program that is named there. `repository` alone runs it as the person
would, for commands at their terminal. The one git command elsewhere is the line in the pre-commit
hook, which tests/core/test_boundaries.py checks.

Everything here blocks, so the hub calls it in a thread. A failure is a `Refusal`, and whatever
changes a repository can be repeated after a crash. It knows folders, commits and branches, and
nothing of agents, tasks, the hub or its database.
"""
