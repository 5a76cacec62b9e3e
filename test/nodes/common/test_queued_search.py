import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from m2t_ros.nodes.common.queued_search import MAX_CALLERS, QueuedSearch

from waiting import TIMEOUT_S


def test_zero_timeout_raises_without_searching():
    with pytest.raises(TimeoutError):
        QueuedSearch(lambda *_: pytest.fail("The search ran"))("cello", 0.0)


def test_caller_beyond_the_limit_is_rejected_while_the_others_wait():
    release_event = threading.Event()
    search = QueuedSearch(lambda noun, _: release_event.wait(TIMEOUT_S) and [noun])
    with ThreadPoolExecutor(MAX_CALLERS + 1) as pool:
        futures = [pool.submit(search, "cello", TIMEOUT_S) for _ in range(MAX_CALLERS + 1)]
        rejected = next(as_completed(futures))
        release_event.set()
    assert "queue is full" in str(rejected.exception())
    assert [future.result() for future in futures if future is not rejected] == [["cello"]] * MAX_CALLERS
