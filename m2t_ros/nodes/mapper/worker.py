"""The mapping thread, which processes frames, runs service jobs, publishes the map and saves it periodically."""

import gc
import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

from m2t_ros.cogmap.model import CogMap
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.mapping.session import MappingSession
from m2t_ros.sensors.frame import Frame

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

MAX_QUEUED_FRAMES = 300
FLUSH_DELAY_S = 3.0  # frames that the mapper has buffered are flushed after this time without input
SLOW_JOB_THRESHOLD_S = 3.0
DRAIN_TIMEOUT_S = 20.0  # for the queued frames at shutdown; the launch files wait 30 s for the process to exit
# The publish interval is this multiple of the last publish duration, so that a large map leaves time for mapping.
PUBLISH_INTERVAL_RATIO = 4
MIN_PUBLISH_INTERVAL_S = 0.5
MAX_PUBLISH_INTERVAL_S = 5.0


class MappingWorker:
    """`get_session` returns the current session, which a job may replace. Callbacks run on the mapping thread."""

    def __init__(
        self,
        get_session: Callable[[], MappingSession],
        autosave_s: float,
        on_map: Callable[[CogMap], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self.published_map: CogMap | None = None
        self.received_frame_count = 0
        self.processed_frame_count = 0
        self.save_error = ""
        self._get_session = get_session
        self._autosave_s = autosave_s
        self._on_map = on_map
        self._on_error = on_error
        self._condition = threading.Condition()  # guards _frames, _jobs and _is_stopped
        self._frames: list[Frame] = []
        self._jobs: list[tuple[Callable[[], Any], Future[Any]]] = []
        self._is_stopped = False
        self._unsaved_since: float | None = None
        self._needs_publish = True  # a resumed map is published before the first frame arrives
        self._next_publish_time = 0.0
        self._next_flush_time = math.inf
        self._job_start_time = math.inf
        self._frame_error = ""
        self._mapper_blocked_reason = ""
        self._thread = threading.Thread(target=self._run_loop, name="mapping", daemon=True)
        self._thread.start()

    @property
    def blocked_reason(self) -> str:
        """The reason why submitted frames are not being mapped, or an empty string."""
        if time.monotonic() - self._job_start_time > SLOW_JOB_THRESHOLD_S:
            return "The mapping thread is running a service request."
        return self._frame_error or self._mapper_blocked_reason

    def submit_frame(self, frame: Frame, *, keep_pending: bool = False) -> None:
        """Queue `frame` in place of the pending one, so that a slow machine drops frames instead of lagging.

        Visual odometry needs consecutive frames. With `keep_pending` they all stay queued, and every second one is
        dropped when the queue is full.
        """
        with self._condition:
            if not keep_pending:
                self._frames.clear()
            elif len(self._frames) >= MAX_QUEUED_FRAMES:
                del self._frames[1::2]
            self._frames.append(frame)
            self.received_frame_count += 1
            self._condition.notify()

    def run_on_mapping_thread(self, job: Callable[[], Result], timeout_s: float) -> Result:
        """Run `job` between two frames and return its result. Raise TimeoutError unless it starts in `timeout_s`."""
        future: Future[Result] = Future()
        with self._condition:
            if self._is_stopped:
                raise TimeoutError("The mapper is not active.")
            self._jobs.append((job, future))
            self._condition.notify()
        wait([future], timeout_s)
        if future.cancel():
            raise TimeoutError(f"The mapping thread did not accept the request within timeout_s={timeout_s:g}.")
        return future.result()

    def stop_and_save(self) -> None:
        """Map the pending frames, fail the pending jobs and save the map. Raise MapFileError if saving fails."""
        with self._condition:
            self._is_stopped = True
            self._condition.notify()
        self._thread.join()
        for _, future in self._jobs:
            if future.set_running_or_notify_cancel():
                future.set_exception(TimeoutError("The mapper is stopping."))
        if self._unsaved_since is not None:
            self._get_session().save_map()

    def _run_loop(self) -> None:
        try:
            while not self._is_stopped:
                if self._needs_publish and time.monotonic() >= self._next_publish_time:
                    self._publish_map()
                self._run_next_task()
                if self._unsaved_since is not None and time.monotonic() - self._unsaved_since >= self._autosave_s:
                    self._autosave_map()
            self._drain_frames()
        except Exception as error:
            self._on_error(error)

    def _drain_frames(self) -> None:
        """Map the queued frames and those that the mapper has buffered, and publish the final map."""
        deadline = time.monotonic() + DRAIN_TIMEOUT_S
        if self._unsaved_since is not None:
            self._autosave_map()  # first, in case the process is killed while draining
        while self._frames and time.monotonic() < deadline:
            self._process_frame(self._frames.pop(0))
        if self._frames:
            logger.warning("Dropped %d frames that were not mapped within %g s", len(self._frames), DRAIN_TIMEOUT_S)
        self._run_mapping_step(self._get_session().mapper.flush_frames)
        if self._needs_publish:
            self._publish_map()

    def _run_next_task(self) -> None:
        """Run one job, else process one frame, else flush the mapper if that is due."""
        with self._condition:
            self._condition.wait_for(lambda: self._frames or self._jobs or self._is_stopped, timeout=0.1)
            job = self._jobs.pop(0) if self._jobs else None
            frame = self._frames.pop(0) if self._frames and not job else None
        if job:
            self._run_job(*job)
        elif frame:
            self._process_frame(frame)
        elif time.monotonic() >= self._next_flush_time:
            self._run_mapping_step(self._get_session().mapper.flush_frames)
            self._next_flush_time = math.inf

    def _process_frame(self, frame: Frame) -> None:
        self.processed_frame_count += 1
        self._run_mapping_step(partial(self._get_session().mapper.process_frame, frame))
        self._next_flush_time = time.monotonic() + FLUSH_DELAY_S

    def _run_mapping_step(self, step: Callable[[], bool]) -> None:
        try:
            has_changed = step()
        except InputError as error:
            self._frame_error = str(error)
            return
        self._mapper_blocked_reason = self._get_session().mapper.blocked_reason
        if has_changed:
            self._frame_error = ""  # only now, because most frames are skipped without being decoded
            self._mark_map_changed()

    def _run_job(self, job: Callable[[], Result], future: Future[Result]) -> None:
        if not future.set_running_or_notify_cancel():
            return
        if self._unsaved_since is not None:
            self._autosave_map()  # the job may take longer than autosave_s
        self._job_start_time = time.monotonic()
        try:
            previous_map = self._get_session().mapper.update_map()
            result = job()
            if self._get_session().mapper.update_map() is not previous_map:
                self._mark_map_changed()
                self._publish_map()
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)
        self._job_start_time = math.inf

    def _mark_map_changed(self) -> None:
        self._unsaved_since = self._unsaved_since or time.monotonic()
        self._needs_publish = True

    def _publish_map(self) -> None:
        start_time = time.monotonic()
        cogmap = self._get_session().mapper.update_map()
        # An empty map is published only to replace a previous one.
        if cogmap.objects or len(cogmap.trajectory) or self.published_map:
            self._on_map(cogmap)
            self.published_map = cogmap
        end_time = time.monotonic()
        interval_s = PUBLISH_INTERVAL_RATIO * (end_time - start_time)
        self._next_publish_time = end_time + min(max(interval_s, MIN_PUBLISH_INTERVAL_S), MAX_PUBLISH_INTERVAL_S)
        self._needs_publish = False

    def _autosave_map(self) -> None:
        # Culled keyframes are reference cycles of few but large objects, which rarely trigger a collection.
        gc.collect()
        try:
            self._get_session().save_map()
        except MapFileError as error:  # mapping continues, because disk space may become available
            self._unsaved_since = time.monotonic()
            self.save_error = str(error)
        else:
            self._unsaved_since = None
            self.save_error = ""
