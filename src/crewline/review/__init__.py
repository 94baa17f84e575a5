"""What the operator reads before signing off, and how their comments get back to an author.

The diff that came with a result is stored in the same step as that result, and never changes. One
that is read from a worktree says so. Whatever a diff leaves out, it names.
"""
