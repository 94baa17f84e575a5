"""`crewline report`: what became of unattended work, in every project.

It only reads. It calls work landed only once that is on its run's branch, and checked only if a
check that sees the code has passed on it. What no host has told stays unknown, and is never a zero.
"""
