"""A time limit for long computations, which check it between steps."""

import time


class Deadline:
    """Expires `timeout_s` seconds after its construction."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._expiry_time = time.monotonic() + timeout_s

    def raise_if_expired(self) -> None:
        """Raise TimeoutError if the time limit has passed."""
        if time.monotonic() > self._expiry_time:
            raise TimeoutError(f"The search did not finish within timeout_s={self._timeout_s:g}.")
