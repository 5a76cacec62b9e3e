"""The base class of the pipeline stages that estimate depth or poses."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from m2t_ros.sensors.frame import Frame


class FrameEstimator(ABC):
    """A streaming stage. It may buffer frames, and drops those for which it has no reliable estimate."""

    name: str  # stored in the map as the source of its depth or poses
    blocked_reason = ""  # why the stage produces no usable frames; empty while it does

    @abstractmethod
    def process_frame(self, frame: Frame) -> Iterable[Frame]:
        """Add frame, and return the frames whose estimates are now complete, the oldest first."""

    def flush_frames(self) -> Iterable[Frame]:
        """Return the buffered frames when the stream ends or pauses. More frames may be processed afterwards."""
        return ()
