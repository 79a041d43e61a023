import os
import time


def wait_until(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {seconds} seconds"
        time.sleep(0.02)
    return value


def wait_until_no_file(name, under):
    # Not rglob, which raises when a folder is removed as it is read.
    wait_until(lambda: not any(name in folders + files for _, folders, files in os.walk(under)))
