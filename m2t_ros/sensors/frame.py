"""One synchronised camera frame. If the input has no depth or no pose, a later stage estimates them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose

NO_POSE = np.full((4, 4), np.nan)
MAX_TIME_OFFSET_S = 0.6  # the range of Frame.lookup_shifted_pose


@dataclass(frozen=True, eq=False)
class Frame:
    """Images are decoded on first access, because most frames never become keyframes."""

    stamp: float
    camera: PinholeCamera  # of the undistorted colour image
    pose: Pose  # of the colour camera's optical frame in the map frame, or NO_POSE
    read_color: Callable[[], Array]
    read_depth: Callable[[], Array] | None
    odom_pose: Pose | None = None  # of the optical frame in the odometry frame, if TF has one below the map frame
    is_calibrated: bool = True  # False if `camera` has default intrinsics
    is_depth_estimated: bool = False  # True if depth comes from colour, which is less accurate than a sensor
    # Returns the camera's odometry pose at `stamp` plus an offset in seconds. None if the poses are not from TF.
    lookup_shifted_pose: Callable[[float], Pose] | None = None
    tf_conflict: str = ""  # describes a link of the pose that several nodes publish; empty if there is none

    @property
    def has_pose(self) -> bool:
        return not np.isnan(self.pose[0, 0])

    @property
    def has_depth(self) -> bool:
        return self.read_depth is not None

    @cached_property
    def color(self) -> Array:
        """RGB, uint8, (height, width, 3). Raises InputError if the image cannot be decoded."""
        return self.read_color()

    @cached_property
    def depth(self) -> Array:
        """Metres along z for each colour pixel, float32, 0 where unknown. Requires `has_depth`."""
        assert self.read_depth
        return self.read_depth()
