"""A repository's own files: personas, project tools, and the operator's approval of them.

Nothing from a repository runs, or widens what a worker may do, until the operator has approved that
file's exact content. This package knows nothing of tasks, jobs or runs.
"""
