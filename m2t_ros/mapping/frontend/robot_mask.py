"""Finds the pixels that show the robot itself: near surfaces whose depth stays constant while the robot moves."""

import math
from collections import deque

import numpy as np

from m2t_ros.geometry.pose import Array, Pose, compute_pose_difference
from m2t_ros.mapping.floor.raster import dilate_mask, open_mask, select_marked_components
from m2t_ros.mapping.keyframes.depth_view import DepthView

MAX_DEPTH_M = 0.8
DEPTH_TOLERANCE_M = 0.015
MIN_HEIGHT_M = 0.12  # above the lowest points in view; the floor also has constant depth
MAX_FLOOR_RANGE_M = 3.0
MAX_IMAGE_FRACTION = 0.5
TURN_STEP_RAD = math.radians(15)
TURN_STEP_COUNT = 6  # only a turn distinguishes the robot from a wall that it follows


class RobotMask:
    """Near surfaces at the border of the first view count as the robot until their depth changes.

    A surface that appears later, such as a payload, counts once its depth has been constant through a turn.
    """

    def __init__(self) -> None:
        self._robot_depth: Array = np.zeros((0, 0))  # 0 at the other pixels
        self._turn_depths: deque[Array] = deque(maxlen=TURN_STEP_COUNT)
        self._last_turn_pose: Pose = np.eye(4)

    def update_mask(self, view: DepthView) -> Array:
        """Update the model with `view`, and return the mask of the robot's pixels in it."""
        is_first_view = view.depth.shape != self._robot_depth.shape
        if is_first_view:
            self._turn_depths.clear()
            self._robot_depth = np.zeros_like(view.depth)
        if is_first_view or compute_pose_difference(self._last_turn_pose, view.pose)[1] >= TURN_STEP_RAD:
            self._turn_depths.append(view.depth)
            self._last_turn_pose = view.pose
            if is_first_view or len(self._turn_depths) == TURN_STEP_COUNT:
                self._add_constant_pixels(view)
        is_constant = np.abs(view.depth - self._robot_depth) <= DEPTH_TOLERANCE_M
        self._robot_depth[(view.depth > 0) & ~is_constant] = 0
        return dilate_mask(open_mask(is_constant & (self._robot_depth > 0), 2), 1)

    def _add_constant_pixels(self, view: DepthView) -> None:
        depth = view.depth
        is_constant = (np.abs(np.array(self._turn_depths) - depth) <= DEPTH_TOLERANCE_M).all(axis=0)
        candidates = is_constant & (depth > 0) & (depth < MAX_DEPTH_M)
        if not candidates.any():
            return
        heights = view.rays @ view.pose[2, :3] * depth
        lowest_height = np.quantile(heights[(depth > 0) & (depth < MAX_FLOOR_RANGE_M)], 0.02)
        candidates &= heights > lowest_height + MIN_HEIGHT_M
        border = np.ones_like(candidates)
        border[5:-5, 5:-5] = False  # registered depth images have a margin without measurements
        candidates = select_marked_components(candidates, border & candidates)
        if candidates.mean() <= MAX_IMAGE_FRACTION:
            self._robot_depth[candidates] = depth[candidates]
