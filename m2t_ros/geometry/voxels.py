"""Voxel hashing and downsampling of point sets."""

from functools import cache

import numpy as np

from m2t_ros.geometry.pose import Array

_KEY_STRIDES = np.array([1 << 42, 1 << 21, 1])
_GOLDEN_RATIO_FRACTION = 0.6180339887


def compute_voxel_keys(points: Array, size_m: float) -> Array:
    """Return an int64 key for each point. Keys are distinct for voxels less than 2^20 apart along every axis."""
    keys: Array = np.floor(points / size_m).astype(np.int64) @ _KEY_STRIDES
    return keys


def voxel_downsample(points: Array, size_m: float) -> Array:
    """Return the first point in each voxel of edge length `size_m`."""
    _, first_indices = np.unique(compute_voxel_keys(points, size_m), return_index=True)
    return points[first_indices]


def subsample_rows(rows: Array, count: int) -> Array:
    """Return at most `count` of `rows`, in order. A golden-ratio sequence avoids the aliasing of a fixed stride."""
    if len(rows) <= count:
        return rows
    indices = (_get_golden_ratio_sequence(count) * len(rows)).astype(int)
    return rows.take(indices, axis=0)


@cache
def _get_golden_ratio_sequence(count: int) -> Array:
    return np.sort(np.arange(count) * _GOLDEN_RATIO_FRACTION % 1)
