"""Multi-view stereo: source view selection, pose refinement, plane sweep, depth fusion and hole filling."""

from collections import deque

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.perception.depth.bundle_adjustment import refine_relative_poses
from m2t_ros.perception.depth.depth_fusion import DepthEstimate, fuse_depth_maps
from m2t_ros.perception.depth.hole_filling import fill_planar_holes
from m2t_ros.perception.depth.plane_sweep import sweep_planes
from m2t_ros.perception.depth.source_view_selection import select_source_views
from m2t_ros.perception.depth.stereo_frame import StereoFrame

MAX_AGE_S = 60.0
MAX_STORED_VIEWS = 200
MAX_STORED_ESTIMATES = 100
MIN_CONFIDENCE = 0.8
MIN_CONFIDENT_FRACTION = 0.05  # of the image; fewer pixels can match by chance, even in darkness
EDGE_DEPTH_RATIO = 1.1  # between neighboring pixels at a depth discontinuity
TYPICAL_DEPTH_RANGE_M = (1.0, 4.0)


class MultiViewStereo:
    def __init__(self) -> None:
        self._views: deque[StereoFrame] = deque(maxlen=MAX_STORED_VIEWS)
        self._estimates: deque[DepthEstimate] = deque(maxlen=MAX_STORED_ESTIMATES)
        self._typical_depth_m = 2.0

    def add_view(self, view: StereoFrame) -> None:
        """Store view as a candidate source view."""
        self._views.append(view)

    def estimate_depth(self, reference: StereoFrame) -> Array:
        """Return the depth image of reference, with 0 where the confidence is low, and store it for later fusion."""
        candidates = [view for view in self._views if _is_compatible(view, reference)]
        sources = select_source_views(reference, candidates, self._typical_depth_m)
        if not sources:
            return np.zeros(reference.color.shape[:2], np.float32)
        relative_poses = refine_relative_poses(reference, sources, self._typical_depth_m)
        estimate = sweep_planes(reference, sources, relative_poses)
        earlier_estimates = [earlier for earlier in self._estimates if _is_compatible(earlier, reference)]
        depth, confidence = fuse_depth_maps(estimate, earlier_estimates)
        is_confident = confidence >= MIN_CONFIDENCE
        if is_confident.mean() < MIN_CONFIDENT_FRACTION:
            return np.zeros_like(depth)
        self._estimates.append(estimate)
        self._typical_depth_m = float(np.clip(np.median(depth[is_confident]), *TYPICAL_DEPTH_RANGE_M))
        # Window matching widens the foreground, so the near side of each discontinuity is removed.
        is_edge = cv2.dilate(depth, np.ones((3, 3), np.uint8)) > EDGE_DEPTH_RATIO * depth
        return np.where(is_edge, np.float32(0), fill_planar_holes(depth * is_confident, depth))


def _is_compatible(view: StereoFrame | DepthEstimate, reference: StereoFrame) -> bool:
    return view.camera == reference.camera and abs(reference.stamp - view.stamp) < MAX_AGE_S
