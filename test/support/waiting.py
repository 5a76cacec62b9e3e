"""Polling helpers. Tests wait for conditions, never for a fixed duration."""

import threading
import time
from contextlib import contextmanager

TIMEOUT_S = 300


def wait_until(condition, timeout_s=TIMEOUT_S, poll_period_s=0.05):
    """Return the first truthy result of `condition`. Fail the test after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was not met within timeout_s={timeout_s:g}"
        time.sleep(poll_period_s)
    return result


@contextmanager
def run_periodically(step, period_s=0.0):
    """Call `step` repeatedly on a background thread until the context exits."""

    def run_loop():
        while not stop_event.wait(period_s):
            step()

    stop_event = threading.Event()
    thread = threading.Thread(target=run_loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
