"""Detects vertical drift of the poses from the observed height of the floor, and cancels it."""

from collections import deque
from dataclasses import replace
from statistics import median

import numpy as np

from m2t_ros.geometry.pose import Pose, transform_points
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.sensors.frame import Frame

PIXEL_STRIDE = 4
MAX_RANGE_M = 3.5  # farther floor points are sensitive to errors of the pitch
MIN_CAMERA_HEIGHT_M = 0.05
MIN_NORMAL_Z = 0.95
MIN_FLOOR_POINT_COUNT = 40
FLOOR_THICKNESS_M = 0.06
MAX_STEP_M = 0.12  # a larger change between measurements is another surface, and not drift
WINDOW_SIZE = 7
MIN_DRIFT_M = 0.08  # smaller drift is left uncorrected


class HeightDriftCorrector:
    """Once the floor has moved by MIN_DRIFT_M, shifts poses vertically so that it stays where it was first seen."""

    def __init__(self) -> None:
        self.is_active = False
        self.offset_m = 0.0  # added to the z of poses
        self._reference_height_m: float | None = None
        self._heights_m: deque[float] = deque(maxlen=WINDOW_SIZE)  # of the floor, under uncorrected poses
        self._map_from_odom_z: float | None = None

    def correct_frame(self, frame: Frame) -> Frame:
        """Return `frame` with corrected poses."""
        if not self.is_active:
            return frame
        if frame.odom_pose is None:
            return replace(frame, pose=_shift_pose(frame.pose, self.offset_m))
        # The localiser's vertical corrections are ignored from now on, because they would cancel the drift twice.
        map_from_odom_z = frame.pose[2, 3] - frame.odom_pose[2, 3]
        if self._map_from_odom_z is None:
            self._map_from_odom_z = map_from_odom_z
        pose = _shift_pose(frame.pose, self.offset_m + self._map_from_odom_z - map_from_odom_z)
        return replace(frame, pose=pose, odom_pose=_shift_pose(frame.odom_pose, self.offset_m))

    def add_view(self, view: DepthView) -> None:
        """Update the estimate with the view of a corrected frame."""
        measured_height_m = _measure_floor_height(view)
        if measured_height_m is None:
            return
        height_m = measured_height_m - self.offset_m
        step_m = height_m - median(self._heights_m) if self._heights_m else 0.0
        if step_m < -MAX_STEP_M and not self.is_active:  # the surface so far was not the floor
            self.reset_reference()
        elif abs(step_m) > MAX_STEP_M:
            return
        self._heights_m.append(height_m)
        if len(self._heights_m) < WINDOW_SIZE:
            return
        if self._reference_height_m is None:
            self._reference_height_m = median(self._heights_m)
        offset_m = self._reference_height_m - median(self._heights_m)
        if self.is_active or abs(offset_m) > MIN_DRIFT_M:
            self.is_active = True
            self.offset_m = offset_m

    def reset_reference(self) -> None:
        """Measure the floor anew, unless drift is being corrected. A pose correction may have moved the floor."""
        if not self.is_active:
            self._reference_height_m = None
            self._heights_m.clear()


def _measure_floor_height(view: DepthView) -> float | None:
    """Return the z of the lowest surface in `view` if it is horizontal and large enough, and otherwise None."""
    depth = view.depth[::PIXEL_STRIDE, ::PIXEL_STRIDE]
    depth = np.where((depth > 0) & (depth < MAX_RANGE_M), depth, np.nan)
    points = transform_points(view.pose, view.rays[::PIXEL_STRIDE, ::PIXEL_STRIDE] * depth[..., None])
    normals = np.cross(points[2:, 1:-1] - points[:-2, 1:-1], points[1:-1, 2:] - points[1:-1, :-2])
    heights = points[1:-1, 1:-1, 2]
    is_horizontal = normals[..., 2] > MIN_NORMAL_Z * np.linalg.norm(normals, axis=-1)
    floor_heights = heights[is_horizontal & (heights < view.pose[2, 3] - MIN_CAMERA_HEIGHT_M)]
    if len(floor_heights) < MIN_FLOOR_POINT_COUNT:
        return None
    floor_heights = floor_heights[floor_heights < np.nanquantile(heights, 0.02) + FLOOR_THICKNESS_M]
    return float(np.median(floor_heights)) if len(floor_heights) >= MIN_FLOOR_POINT_COUNT else None


def _shift_pose(pose: Pose, offset_m: float) -> Pose:
    shifted_pose = pose.copy()
    shifted_pose[2, 3] += offset_m
    return shifted_pose
