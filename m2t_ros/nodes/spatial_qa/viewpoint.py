"""Resolves the viewpoint of a request: the robot's pose from TF, or a pose given in the request."""

import threading

from geometry_msgs.msg import Pose
from rclpy.clock import Clock

from m2t_ros.geometry.pose import get_yaw
from m2t_ros.reasoning.answer import Pose2D
from m2t_ros.sensors.messages import Message, get_frame_id, is_valid_pose, normalize_frame_id, pose_from_message
from m2t_ros.sensors.tf import NoTransformError, TransformBuffer

MAX_TRANSFORM_AGE_S = 5.0


class ViewpointResolver(TransformBuffer):
    """A thread-safe TF buffer: the executor thread writes it, and the request threads read it."""

    def __init__(self, clock: Clock, base_frame: str) -> None:
        super().__init__()
        self._clock = clock
        self._base_frame = normalize_frame_id(base_frame)
        self._lock = threading.Lock()
        # By child frame. These are on the node's clock, which may differ from the clock of the stamps.
        self._arrival_times: dict[str, float] = {}

    def add_message(self, message: Message, *, static: bool) -> None:
        """Add the transforms of a TFMessage, and record their arrival time."""
        with self._lock:
            super().add_message(message, static=static)
            for transform in message.transforms:
                self._arrival_times[normalize_frame_id(transform.child_frame_id)] = self._get_time_s()

    def resolve_viewpoint(self, viewpoint: Message, map_frame: str) -> Pose2D:
        """Return the PoseStamped `viewpoint` in `map_frame`, or the robot's pose if `viewpoint` is unset.

        Raise NoTransformError if `viewpoint` is invalid, or if a required transform is missing or stale.
        """
        position = viewpoint.pose.position
        orientation = viewpoint.pose.orientation
        if not is_valid_pose(position, orientation):
            raise NoTransformError("The viewpoint must have a finite position and a unit quaternion.")
        frame = get_frame_id(viewpoint) or (self._base_frame if viewpoint.pose == Pose() else map_frame)
        with self._lock:
            for child_frame in self.find_dynamic_links(map_frame, frame):
                age_s = self._get_time_s() - self._arrival_times[child_frame]
                if age_s > MAX_TRANSFORM_AGE_S:
                    raise NoTransformError(f"The transform to '{child_frame}' was last received {age_s:.0f} s ago.")
            pose = self.lookup_latest_transform(map_frame, frame) @ pose_from_message(position, orientation)
        return float(pose[0, 3]), float(pose[1, 3]), get_yaw(pose)

    def _get_time_s(self) -> float:
        return float(self._clock.now().nanoseconds / 1e9)
