"""Merges the surfaces of the keyframes into one voxel-filtered colour point cloud."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from m2t_ros.cogmap.imagery import PointCloud
from m2t_ros.geometry.pose import Array, transform_points
from m2t_ros.geometry.voxels import compute_voxel_keys
from m2t_ros.mapping.keyframes.database import quantize_viewpoint
from m2t_ros.mapping.keyframes.depth_view import get_depth_tolerance
from m2t_ros.mapping.keyframes.keyframe import Keyframe

VOXEL_SIZE_M = 0.025
VOXEL_GROWTH_FACTOR = 1.25
MAX_POINTS = 400_000  # the voxel size grows until the cloud has no more points than this
BATCH_SIZE = 32  # keyframes between two passes of the voxel filter, which bounds the memory
DILATION_KERNEL = np.ones((3, 3), np.uint8)


class PointCloudBuilder:
    """Builds point clouds, and caches each keyframe's points in its camera frame while the keyframe exists."""

    def __init__(self) -> None:
        self._local_clouds: WeakKeyDictionary[Keyframe, PointCloud] = WeakKeyDictionary()

    def build_cloud(self, keyframes: Sequence[Keyframe], raise_if_expired: Callable[[], None]) -> PointCloud:
        """Return the newest point of each voxel, without the points that a newer keyframe observed as free space.

        `raise_if_expired` is called between steps, and may raise to cancel the work.
        """
        newest_first = sorted(keyframes, key=lambda keyframe: -keyframe.id)
        points = np.empty((0, 3), np.float32)
        colors = np.empty((0, 3), np.uint8)
        source_indices = np.empty(0, int)  # into newest_first, ascending
        voxel_size_m = VOXEL_SIZE_M
        for start in range(0, len(newest_first), BATCH_SIZE):
            raise_if_expired()
            clouds = [self._get_cloud(keyframe) for keyframe in newest_first[start : start + BATCH_SIZE]]
            points = np.concatenate([points, *(cloud.points for cloud in clouds)])
            colors = np.concatenate([colors, *(cloud.colors for cloud in clouds)])
            batch_indices = np.repeat(start + np.arange(len(clouds)), [len(cloud.points) for cloud in clouds])
            source_indices = np.append(source_indices, batch_indices)
            while len(kept := _select_first_per_voxel(points, voxel_size_m)) > MAX_POINTS:
                voxel_size_m *= VOXEL_GROWTH_FACTOR
            points, colors, source_indices = points[kept], colors[kept], source_indices[kept]

        newest_index_by_bin = {
            quantize_viewpoint(keyframe.view): index for index, keyframe in reversed(list(enumerate(newest_first)))
        }
        is_present = np.ones(len(points), bool)
        for index in newest_index_by_bin.values():
            raise_if_expired()
            older = slice(np.searchsorted(source_indices, index, side="right"), None)
            visibility = newest_first[index].view.erode_depth().check_visibility(points[older])
            is_present[older] &= ~visibility.in_free_space[0]
        return PointCloud(points[is_present], colors[is_present])

    def _get_cloud(self, keyframe: Keyframe) -> PointCloud:
        if keyframe not in self._local_clouds:
            self._local_clouds[keyframe] = _extract_local_cloud(keyframe)
        cloud = self._local_clouds[keyframe]
        return PointCloud(transform_points(keyframe.view.pose, cloud.points), cloud.colors)


def _extract_local_cloud(keyframe: Keyframe) -> PointCloud:
    """Return the keyframe's points in its camera frame, without the flying pixels at depth discontinuities."""
    depth = keyframe.view.depth
    colors = cv2.resize(keyframe.decode_image(), depth.shape[::-1], interpolation=cv2.INTER_AREA)
    is_smooth = (depth > 0) & (cv2.dilate(depth, DILATION_KERNEL) - depth < get_depth_tolerance(depth))
    points = keyframe.view.rays[is_smooth] * depth[is_smooth, None]
    kept = _select_first_per_voxel(points, VOXEL_SIZE_M)
    return PointCloud(points[kept].astype(np.float32), colors[is_smooth][kept])


def _select_first_per_voxel(points: Array, voxel_size_m: float) -> Array:
    """Return the index of the first point in each voxel, in ascending order."""
    return np.sort(np.unique(compute_voxel_keys(points, voxel_size_m), return_index=True)[1])
