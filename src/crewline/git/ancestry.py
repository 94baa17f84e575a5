"""Telling whether two folders, which may be on two machines, are clones of one repository."""

from crewline.git.checkouts import Checkout

MAX_FIRST_COMMITS = 1000


def first_commits(checkout: Checkout) -> list[str]:
    """Those with no parent. None are known in a clone that is empty or shallow."""
    if checkout.ask("rev-parse", "--is-shallow-repository") == "true":
        return []
    found = checkout.ask("rev-list", "--max-parents=0", "--branches", "--remotes")
    return found.split()[-MAX_FIRST_COMMITS:]
