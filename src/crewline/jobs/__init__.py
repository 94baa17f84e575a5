"""The one engine that sees a task through with workers, whoever asked for that.

A job is a task with a budget, a retry policy and at most one worker at a time. Its sources are
`spawning`, the `watcher` and a pipeline's runs. They only put jobs in the `ledger`, so all obey the
same budgets, permissions and stops.

`oversight` reviews every job whenever something that may matter has changed. It has `hiring` start
a worker for a job that has work and none, and judges each running worker: it lets it go on, reminds
it, or ends it for a `Dismissal`. A worker that ends with its work open, and no excuse, costs an
attempt. In `check_in` a worker's session meets its job, and only then does the task move. No worker
starts in a worktree that `setups` has yet to make ready.

Every decision is made from what is stored, so a restart of the hub changes none. This package
knows no host's protocol, and nothing of runs but the id of their group.
"""
