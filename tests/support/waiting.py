import time

from tests.support.folders import paths_under


def wait_until(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        if value := condition():
            return value
        now = time.monotonic()
        assert now < deadline, f"the condition was still false after {seconds} seconds"
        # A condition that asks the API takes the processor from the work that it waits for.
        time.sleep(min(0.02 + 10 * (now - began), 0.25))


def wait_until_no_file(name, under):
    wait_until(lambda: not paths_under(under, name))
