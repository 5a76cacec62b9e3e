"""Serializes open-vocabulary searches, with a bounded queue."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack

from m2t_ros.cogmap.model import MapObject, ObjectSearch

MAX_CALLERS = 16  # half of a node's request threads, so that searches cannot occupy them all


class QueuedSearch:
    """An `ObjectSearch` that runs one call of `search` at a time and admits at most MAX_CALLERS at once."""

    def __init__(self, search: ObjectSearch) -> None:
        self._search = search
        self._caller_slots = threading.Semaphore(MAX_CALLERS)
        self._search_lock = threading.Lock()

    def __call__(self, noun: str, timeout_s: float) -> Sequence[MapObject]:
        """Return the matches of `noun`. Raise TimeoutError, without blocking if `timeout_s` is 0."""
        if timeout_s <= 0:
            raise TimeoutError("The timeout expired before the search started.")
        deadline = time.monotonic() + timeout_s
        with ExitStack() as cleanup:
            if not self._caller_slots.acquire(blocking=False):
                raise TimeoutError(f"The search queue is full, with {MAX_CALLERS} requests.")
            cleanup.callback(self._caller_slots.release)
            if not self._search_lock.acquire(timeout=timeout_s):
                raise TimeoutError(f"Earlier searches did not finish within {timeout_s:.3g} s.")
            cleanup.callback(self._search_lock.release)
            return self._search(noun, max(0.0, deadline - time.monotonic()))
