import time


def eventually(look, seconds=30, describe=None):
    """Wait for something in another process that sends no event. Returns what `look` found."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(describe() if describe else f"not true within {seconds} s")
        time.sleep(0.02)
    return found
