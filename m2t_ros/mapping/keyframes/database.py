"""The keyframes, indexed by viewpoint and by the voxels that they observe, so that queries stay local."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

from m2t_ros.geometry.pose import Array, compute_pose_distance
from m2t_ros.geometry.voxels import compute_voxel_keys
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.mapping.keyframes.keyframe import Keyframe

VOXEL_SIZE_M = 0.6
BIN_SIZE_M = 0.5
BIN_SIZE_DEG = 30
KEYFRAMES_PER_BIN = 4  # a bin keeps this many recent keyframes, and as many older ones that show occluded surfaces
KEYFRAME_REFRESH_S = 30.0  # a keyframe of this age is replaced when the camera returns to its pose
MAX_REPLACEMENT_DISTANCE = 0.5  # metres plus radians
MAX_REPLACEMENT_OCCLUSION = 0.05
MAX_REPLACEMENT_CANDIDATES = 16

ViewpointBin = tuple[int, ...]


def quantize_viewpoint(view: DepthView) -> ViewpointBin:
    """Return the bin of the position, azimuth and elevation of `view`."""
    x, y, z = view.pose[:3, 2]
    azimuth_deg = math.degrees(math.atan2(y, x))
    elevation_deg = math.degrees(math.atan2(z, math.hypot(x, y)))
    position_bin = (round(coordinate / BIN_SIZE_M) for coordinate in view.pose[:3, 3])
    return *position_bin, round(azimuth_deg / BIN_SIZE_DEG), round(elevation_deg / BIN_SIZE_DEG)


class KeyframeDatabase:
    """The keyframes of one map, with a covisibility index and a culling policy."""

    def __init__(self) -> None:
        self.keyframes: dict[int, Keyframe] = {}
        self._voxels_by_keyframe: dict[int, set[int]] = {}
        self._keyframes_by_voxel: defaultdict[int, set[int]] = defaultdict(set)
        self._keyframes_by_bin: defaultdict[ViewpointBin, list[Keyframe]] = defaultdict(list)

    def add_keyframe(self, keyframe: Keyframe) -> None:
        """Index `keyframe` at its current pose."""
        self.keyframes[keyframe.id] = keyframe
        self._keyframes_by_bin[quantize_viewpoint(keyframe.view)].append(keyframe)
        self._voxels_by_keyframe[keyframe.id] = _get_voxels(keyframe.samples.points[::3])
        for voxel in self._voxels_by_keyframe[keyframe.id]:
            self._keyframes_by_voxel[voxel].add(keyframe.id)

    def remove_keyframe(self, keyframe: Keyframe) -> None:
        """Remove `keyframe`, whose pose must be the one that it was added with."""
        del self.keyframes[keyframe.id]
        self._keyframes_by_bin[quantize_viewpoint(keyframe.view)].remove(keyframe)
        for voxel in self._voxels_by_keyframe.pop(keyframe.id):
            self._keyframes_by_voxel[voxel].remove(keyframe.id)

    def find_observing_keyframes(self, points: Array) -> list[Keyframe]:
        """Return the keyframes that observe the voxels of `points`, by descending voxel count and then newest first."""
        observers = (self._keyframes_by_voxel.get(voxel, ()) for voxel in _get_voxels(points))
        voxel_counts = Counter(chain.from_iterable(observers))
        keyframe_ids = sorted(voxel_counts, key=lambda keyframe_id: (-voxel_counts[keyframe_id], -keyframe_id))
        return [self.keyframes[keyframe_id] for keyframe_id in keyframe_ids]

    def find_covisible_keyframes(self, view: DepthView) -> list[Keyframe]:
        """Return the keyframes that observe surfaces of `view`, by descending overlap."""
        return self.find_observing_keyframes(view.sample_points())

    def select_keyframe_to_cull(self, newest: Keyframe, covisible: Sequence[Keyframe]) -> Keyframe | None:
        """Return the keyframe that `newest` makes redundant, or None.

        A keyframe that shows surfaces which are occluded in `newest`, for example by a person, is culled last.
        """
        stale = [keyframe for keyframe in covisible if abs(newest.stamp - keyframe.stamp) > KEYFRAME_REFRESH_S]
        distances = {
            keyframe: compute_pose_distance(keyframe.view.pose, newest.view.pose)
            for keyframe in stale[:MAX_REPLACEMENT_CANDIDATES]
        }
        for keyframe in sorted(distances, key=distances.__getitem__):
            is_near = distances[keyframe] < MAX_REPLACEMENT_DISTANCE
            if is_near and _compute_occluded_fraction(keyframe, newest) < MAX_REPLACEMENT_OCCLUSION:
                return keyframe
        same_bin = self._keyframes_by_bin[quantize_viewpoint(newest.view)]
        if len(same_bin) <= 2 * KEYFRAMES_PER_BIN:
            return None
        older = same_bin[:-KEYFRAMES_PER_BIN]
        return min(older, key=lambda keyframe: round(_compute_occluded_fraction(keyframe, newest), 1))


def _compute_occluded_fraction(older: Keyframe, newer: Keyframe) -> float:
    """Return the fraction of the landmarks of `older`, among those in the image of `newer`, that are occluded there."""
    visibility = newer.view.check_landmark_visibility(older.view)
    is_occluded = visibility.in_image & ~visibility.visible & ~visibility.in_free_space
    return float(is_occluded.sum() / max(visibility.in_image.sum(), 1))


def _get_voxels(points: Array) -> set[int]:
    return set(compute_voxel_keys(points, VOXEL_SIZE_M).tolist())
