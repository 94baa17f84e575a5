"""Every run of git: checkouts, commits, diffs, worktrees and snapshots."""
