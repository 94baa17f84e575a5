"""What both sides of the benchmark share."""

import math
import random
import time

BODY = "x" * 190  # about 200 bytes with its label
SENDERS = 8


def pause_out_of_step():
    """Let a receiver block, and keep out of step with any polling that it does."""
    time.sleep(random.uniform(0.08, 0.13))


def percentile(values, share):
    return sorted(values)[math.ceil(len(values) * share) - 1]
