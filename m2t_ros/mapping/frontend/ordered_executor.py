"""A thread pool whose callbacks run in submission order, so that inference overlaps with decoding and fusion."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

ResultT = TypeVar("ResultT")


class OrderedExecutor:
    """Runs tasks on worker threads and their callbacks on the caller's thread, so timing changes no result."""

    def __init__(self, max_pending: int) -> None:
        """At most `max_pending` tasks are pending when `submit_task` returns."""
        self._max_pending = max_pending
        self._pool = ThreadPoolExecutor(max(max_pending, 1), "networks")
        self._pending: deque[tuple[Future[Any], Callable[[Any], None]]] = deque()

    def __len__(self) -> int:
        return len(self._pending)

    def submit_task(self, task: Callable[[], ResultT], callback: Callable[[ResultT], None]) -> None:
        """Start `task`, and complete older tasks beyond `max_pending`. Raises what those or their callbacks raise."""
        self._pending.append((self._pool.submit(task), callback))
        self.drain_tasks(max_pending=self._max_pending)

    def drain_tasks(self, max_pending: int = 0) -> None:
        """Complete the oldest tasks until `max_pending` remain. Raises what a task or its callback raises."""
        while len(self._pending) > max_pending:
            future, callback = self._pending.popleft()
            callback(future.result())
