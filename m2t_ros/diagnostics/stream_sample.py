"""A bounded sample of a camera stream."""

from m2t_ros.config import Config
from m2t_ros.mapping.frontend.input_survey import InputSurvey
from m2t_ros.sensors.frame import Frame

MAX_FRAME_COUNT = 32


class StreamSample:
    """Holds every stamp, and at most MAX_FRAME_COUNT evenly spaced frames. `survey` checks every frame."""

    def __init__(self, config: Config) -> None:
        self.survey = InputSurvey(config)
        self.stamps: list[float] = []
        self.frames: list[Frame] = []
        self._stride = 1

    def add_frame(self, frame: Frame) -> None:
        """Record the stamp of `frame`, and keep the frame if it falls on the sampling interval."""
        self.survey.add_frame(frame)
        if len(self.stamps) % self._stride == 0:
            self.frames.append(frame)
        if len(self.frames) > MAX_FRAME_COUNT:
            self.frames = self.frames[::2]
            self._stride *= 2
        self.stamps.append(frame.stamp)
