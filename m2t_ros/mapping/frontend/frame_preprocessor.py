"""Estimates the pose and the depth of frames that lack them, and rotates frames upright."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from m2t_ros.cogmap.model import SensorSources
from m2t_ros.config import Config
from m2t_ros.errors import ConfigError
from m2t_ros.mapping.frontend.gravity_alignment import rotate_frame_upright
from m2t_ros.perception.depth.estimator import create_depth_estimator
from m2t_ros.perception.frame_estimator import FrameEstimator
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.perception.odometry.estimator import PoseEstimator
from m2t_ros.perception.odometry.rgbd import DepthOdometry
from m2t_ros.sensors.frame import Frame

ESTIMATED_MAP_FRAME = "m2t_map"  # the frame of estimated poses, which must differ from the robot's map frame


class FramePreprocessor:
    """Completes frames. Each estimator is created at the first frame that needs it."""

    def __init__(
        self, config: Config, segmenter: InstanceSegmenter, initial_sources: SensorSources, *, offline: bool
    ) -> None:
        """With `offline`, estimators accept more latency for more accuracy.

        Raises ConfigError if `config.models.pi3` is set without `offline`.
        """
        if config.models.pi3 and not offline:
            raise ConfigError(
                f"models.pi3={config.models.pi3!r} needs a whole recording. Leave it empty, or use `m2t map`."
            )
        self._config = config
        self._segmenter = segmenter
        self._initial_sources = initial_sources
        self._offline = offline
        self._pose_estimator: PoseEstimator | None = None
        self._depth_estimator: FrameEstimator | None = None
        self.is_estimating_depth = False  # for the latest frame

    @property
    def blocked_reason(self) -> str:
        """Why an estimator is producing no frames, or an empty string."""
        if self._pose_estimator and self._pose_estimator.blocked_reason:
            return self._pose_estimator.blocked_reason
        if self._depth_estimator and self.is_estimating_depth:
            return self._depth_estimator.blocked_reason
        return ""

    @property
    def frame_id(self) -> str:
        """The TF frame that the completed frames' poses are in."""
        return ESTIMATED_MAP_FRAME if self._pose_estimator else self._config.map_frame

    @property
    def sources(self) -> SensorSources:
        """The origins of the depth, the poses and the scale so far."""
        sources = self._initial_sources
        if estimator := self._pose_estimator:
            depth_source = estimator.name if estimator.provides_depth else sources.depth
            sources = SensorSources(depth_source, estimator.name, *estimator.scale, coverage=estimator.coverage)
        if self._depth_estimator:
            sources = replace(sources, depth=self._depth_estimator.name)
        return sources

    def estimate_pose_and_depth(self, frame: Frame) -> Iterator[Frame]:
        """Yield the frames that `frame` completes, oldest first. An estimator may buffer frames or drop them."""
        if frame.has_pose:
            return self._estimate_depth([frame])
        if self._pose_estimator is None:
            self._pose_estimator = self._create_pose_estimator(frame)
        return self._estimate_depth(self._pose_estimator.process_frame(frame))

    def flush_frames(self) -> Iterator[Frame]:
        """Yield the frames that the estimators still buffer."""
        if self._pose_estimator:
            yield from self._estimate_depth(self._pose_estimator.flush_frames())
        if self._depth_estimator:
            yield from self._depth_estimator.flush_frames()

    def _create_pose_estimator(self, frame: Frame) -> PoseEstimator:
        if frame.has_depth:
            return DepthOdometry()
        if self._config.models.pi3:
            from m2t_ros.perception.odometry.pi3 import Pi3PoseEstimator, load_pi3  # imports torch

            return Pi3PoseEstimator(self._config, self._segmenter, load_pi3(self._config.models.pi3))
        from m2t_ros.perception.odometry import sfm  # imports pycolmap

        batch_size = sfm.OFFLINE_BATCH_SIZE if self._offline else sfm.LIVE_BATCH_SIZE
        return sfm.StructureFromMotion(self._config, self._segmenter, batch_size)

    def _estimate_depth(self, posed_frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in map(rotate_frame_upright, posed_frames):
            self.is_estimating_depth = not frame.has_depth
            if frame.has_depth:
                yield frame
                continue
            if self._depth_estimator is None:
                self._depth_estimator = create_depth_estimator(self._config)
            yield from self._depth_estimator.process_frame(frame)
