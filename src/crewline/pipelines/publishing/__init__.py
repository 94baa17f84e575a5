"""Opening a run's pull request, and bringing what is said on it back to the run's authors.

The operator's terminal makes the first push, and nothing leaves the machine before that. From then
on the hub looks at the pull request, and pushes what the run itself has landed. Nothing here forces
or merges. Only CI and people who may write to the repository are heard, and as untrusted text.
"""
