import gc
import threading
import weakref
from queue import SimpleQueue

import numpy as np
import pytest

from m2t_ros.cogmap.model import CogMap
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.nodes.mapper.worker import MappingWorker

from ros_graph import TIMEOUT_S, wait_until


class FakeSession:
    """Acts as both session and mapper. A frame is a number, or an exception to raise."""

    blocked_reason = ""

    def __init__(self):
        self.mapper = self
        self.processed_frames = []
        self.saved_frames = []
        self.disk_full = False
        self.release_event = threading.Event()

    def process_frame(self, frame):
        if isinstance(frame, Exception):
            raise frame
        self.processed_frames.append(frame)
        return self.release_event.wait(TIMEOUT_S)

    def flush_frames(self):
        return False

    def update_map(self):
        return CogMap(trajectory=np.zeros((len(self.processed_frames), 4)))

    def save_map(self):
        if self.disk_full:
            raise MapFileError("The disk is full.")
        self.saved_frames = list(self.processed_frames)


@pytest.fixture
def session():
    return FakeSession()


def test_busy_worker_keeps_only_the_newest_frame(session):
    maps = []
    worker = MappingWorker(lambda: session, 1000, maps.append, pytest.fail)
    worker.submit_frame(1)
    wait_until(lambda: session.processed_frames)
    for frame in range(2, 100):
        worker.submit_frame(frame)
    assert not maps  # an empty map is never published
    session.release_event.set()
    wait_until(lambda: maps and len(maps[-1].trajectory) == 2)
    assert (session.processed_frames, session.saved_frames) == ([1, 99], [])
    worker.stop_and_save()
    assert session.saved_frames == [1, 99]


def test_pending_frames_are_subsampled_evenly_when_the_queue_is_full(session):
    worker = MappingWorker(lambda: session, 1000, lambda _: None, pytest.fail)
    for frame in range(1, 500):
        worker.submit_frame(frame, keep_pending=True)
    session.release_event.set()
    wait_until(lambda: session.processed_frames[-1:] == [499])
    worker.stop_and_save()
    assert len(session.processed_frames) <= 301
    assert 0 < np.diff(session.processed_frames).min() <= np.diff(session.processed_frames).max() <= 4


def test_failed_autosave_is_reported_and_retried(session):
    session.release_event.set()
    session.disk_full = True
    worker = MappingWorker(lambda: session, 0.01, lambda _: None, pytest.fail)
    worker.submit_frame(1)
    wait_until(lambda: worker.save_error == "The disk is full.")
    session.disk_full = False
    wait_until(lambda: session.saved_frames == [1] and not worker.save_error)
    worker.stop_and_save()


def test_input_error_skips_the_frame_and_other_errors_are_forwarded(session):
    errors = SimpleQueue()
    unexpected_error = ZeroDivisionError()
    worker = MappingWorker(lambda: session, 1000, pytest.fail, errors.put)
    worker.submit_frame(InputError("It is damaged."))
    wait_until(lambda: worker.blocked_reason == "It is damaged.")
    worker.submit_frame(unexpected_error)
    assert errors.get(timeout=TIMEOUT_S) is unexpected_error
    worker.stop_and_save()


def test_autosave_collects_reference_cycles(session):
    gc.disable()
    try:
        keyframe = FakeSession()
        keyframe.observations = [keyframe]
        keyframe_ref = weakref.ref(keyframe)
        del keyframe
        session.release_event.set()
        worker = MappingWorker(lambda: session, 0.01, lambda _: None, pytest.fail)
        worker.submit_frame(1)
        wait_until(lambda: session.saved_frames)
        worker.stop_and_save()
        assert keyframe_ref() is None
    finally:
        gc.enable()


def test_queued_and_buffered_frames_are_mapped_and_saved_at_shutdown(session):
    def flush_frames():
        session.processed_frames.append("buffered")
        return True

    maps = []
    session.flush_frames = flush_frames
    worker = MappingWorker(lambda: session, 1000, maps.append, pytest.fail)
    for frame in range(1, 200):
        worker.submit_frame(frame, keep_pending=True)
    session.release_event.set()
    worker.stop_and_save()
    assert session.saved_frames == [*range(1, 200), "buffered"]
    assert len(maps[-1].trajectory) == 200
