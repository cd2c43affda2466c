"""Wait for a condition, in place of a fixed sleep."""

import time


def wait_until(condition, timeout=120, interval=0.005):
    """Poll `condition` until it returns a true value, and return that value. Fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"The condition was still false after {timeout} s."
        time.sleep(interval)
    return value
