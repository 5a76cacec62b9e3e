"""The back end that runs the model in a child process, where it can neither hold a node's GIL nor crash the node."""

import multiprocessing
import os
import signal
import time
from collections.abc import Sequence
from functools import cache

from m2t_ros.prompting.prompt import Prompt
from m2t_ros.vlm.model import Model, Reply
from m2t_ros.vlm.settings import VlmSettings

WORKER_NICENESS = 5


class SubprocessBackend:
    def __init__(self, settings: VlmSettings) -> None:
        self._settings = settings
        self._pool = multiprocessing.get_context("spawn").Pool(1, _initialize_worker)  # restarts a worker that dies

    def generate(self, prompts: Sequence[Prompt], timeout_s: float) -> list[Reply]:
        """Implement `Model.generate`. The time that the model takes to load counts towards `timeout_s`."""
        deadline = time.monotonic() + timeout_s
        result = self._pool.apply_async(_generate_in_worker, (self._settings, prompts, deadline))
        try:
            return result.get(timeout_s)
        except multiprocessing.TimeoutError as error:
            raise TimeoutError(
                f"The VLM did not finish in time (timeout_s={timeout_s:.3g}). The first request also loads the model."
            ) from error

    def close(self) -> None:
        self._pool.terminate()


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C and terminates the pool
    os.nice(WORKER_NICENESS)


@cache
def _get_worker_backend(settings: VlmSettings) -> Model:
    from m2t_ros.vlm.backends.in_process import InProcessBackend

    return InProcessBackend(settings)


def _generate_in_worker(settings: VlmSettings, prompts: Sequence[Prompt], deadline: float) -> list[Reply]:
    remaining_s = deadline - time.monotonic()
    if remaining_s <= 0:  # the caller has already timed out
        return []
    return _get_worker_backend(settings).generate(prompts, remaining_s)
