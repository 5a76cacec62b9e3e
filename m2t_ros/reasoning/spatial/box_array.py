"""Vectorized upright boxes. Points of the floor plane are complex numbers, and every method broadcasts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array

EPSILON = 1e-9
MAX_PAIR_COUNT = 3000  # above this number of pairs, each box is compared only with its nearest neighbors
MIN_NEIGHBOR_COUNT = 6


@dataclass(frozen=True, eq=False, slots=True)
class BoxArray:
    """Boxes that rotate only about the z axis. All fields have the same shape."""

    xy: Array  # the center of the footprint
    axis: Array  # the unit vector along the longer side of the footprint
    half_length: Array
    half_width: Array
    bottom: Array
    top: Array

    @classmethod
    def from_oriented_boxes(cls, boxes: Sequence[OrientedBox]) -> BoxArray:
        """Return the upright box that encloses each of `boxes`."""
        x, y, z = np.array([box.center for box in boxes], float).reshape(-1, 3).T
        half_edges = np.array([box.rotation * box.size for box in boxes], float).reshape(-1, 3, 3) / 2
        planar_edges = half_edges[:, 0] + 1j * half_edges[:, 1]
        axis = normalize_complex(planar_edges[np.arange(len(planar_edges)), np.abs(planar_edges).argmax(axis=1)])
        local_edges = planar_edges * axis.conj()[:, None]
        half_length = np.abs(local_edges.real).sum(axis=1)
        half_width = np.abs(local_edges.imag).sum(axis=1)
        half_height = np.abs(half_edges[:, 2]).sum(axis=1)
        return cls(x + 1j * y, axis, half_length, half_width, z - half_height, z + half_height)

    @classmethod
    def from_segments(cls, starts: Array, ends: Array, bottom: Array | float, top: Array | float) -> BoxArray:
        """Return boxes of zero width over line segments. A segment of zero length gives a vertical line."""
        zeros = np.zeros(len(starts))
        spans = ends - starts
        return cls((starts + ends) / 2, normalize_complex(spans), np.abs(spans) / 2, zeros, zeros + bottom, zeros + top)

    @classmethod
    def concatenate(cls, arrays: Sequence[BoxArray]) -> BoxArray:
        """Return the boxes of all `arrays` in order."""
        return cls(*(np.concatenate([getattr(array, name) for array in arrays]) for name in cls.__slots__))

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, key: Any) -> BoxArray:
        return BoxArray(
            self.xy[key], self.axis[key], self.half_length[key], self.half_width[key], self.bottom[key], self.top[key]
        )

    @property
    def height(self) -> Array:
        return np.asarray(self.top - self.bottom)

    @property
    def center_z(self) -> Array:
        return np.asarray((self.top + self.bottom) / 2)

    @property
    def longest_side(self) -> Array:
        return np.asarray(np.maximum(2 * self.half_length, self.height))

    @property
    def dimensions(self) -> Array:
        """Length, width and height, on a new first axis."""
        return np.array([2 * self.half_length, 2 * self.half_width, self.height])

    @property
    def area(self) -> Array:
        """The area of the footprint."""
        return np.asarray(4 * self.half_length * self.half_width)

    @property
    def corners(self) -> Array:
        """The corners of the footprint in counterclockwise order, on a new first axis."""
        along = self.axis * self.half_length
        across = self.axis * 1j * self.half_width
        return np.asarray(self.xy + np.array([along + across, across - along, -along - across, along - across]))

    def to_local(self, points: Any) -> Array:
        """Return `points` in the frame of each box, whose real axis is `axis`."""
        return np.asarray((points - self.xy) * self.axis.conj())

    def find_nearest_point(self, points: Any) -> Array:
        """Return the point of the footprint that is nearest to each of `points`."""
        local = self.to_local(points)
        along = np.minimum(np.maximum(local.real, -self.half_length), self.half_length)
        across = np.minimum(np.maximum(local.imag, -self.half_width), self.half_width)
        return np.asarray(self.xy + (along + 1j * across) * self.axis)

    def compute_distance(self, points: Any) -> Array:
        """Return the distance from the footprint to each of `points`, which is 0 inside the footprint."""
        local = self.to_local(points)
        along = np.abs(local.real) - self.half_length
        across = np.abs(local.imag) - self.half_width
        return np.asarray(np.hypot(np.maximum(along, 0), np.maximum(across, 0)))

    def compute_half_extent(self, direction: Any) -> Array:
        """Return half the length of the footprint's projection onto the unit vector `direction`."""
        local = direction * self.axis.conj()
        return np.asarray(np.abs(local.real) * self.half_length + np.abs(local.imag) * self.half_width)

    def intersect_line(self, start: Any, end: Any) -> tuple[Array, Array]:
        """Return the parameters at which a line enters and exits the footprint, with 0 at `start` and 1 at `end`.

        The line misses the footprint where the entry is greater than the exit.
        """
        origin = self.to_local(start)
        step = (end - start) * self.axis.conj() + EPSILON * (1 + 1j)
        center_along = -origin.real / step.real
        center_across = -origin.imag / step.imag
        radius_along = self.half_length / np.abs(step.real)
        radius_across = self.half_width / np.abs(step.imag)
        entry = np.maximum(center_along - radius_along, center_across - radius_across)
        exit_ = np.minimum(center_along + radius_along, center_across + radius_across) + EPSILON
        return entry, exit_


def normalize_complex(vectors: Any) -> Array:
    """Return `vectors` with unit length. A zero vector becomes 1."""
    return np.asarray(np.exp(1j * np.angle(vectors)))


def to_complex(xy: Array) -> Array:
    """Return x + iy from the first two entries of the last axis."""
    return np.asarray(xy[..., 0] + 1j * xy[..., 1])


def compute_floor_gap(a: BoxArray, b: BoxArray) -> Array:
    """Return the distance between the closest points of the footprints."""
    corner_gap = np.minimum(b.compute_distance(a.corners).min(axis=0), a.compute_distance(b.corners).min(axis=0))
    is_separated = np.maximum(_compute_axis_separation(a, b), _compute_axis_separation(b, a)) > 0
    return np.where(is_separated, corner_gap, 0.0)


def compute_height_gap(a: BoxArray, b: BoxArray) -> Array:
    """Return the vertical distance between the boxes, which is 0 where their height ranges overlap."""
    return np.asarray(np.maximum(np.maximum(a.bottom - b.top, b.bottom - a.top), 0))


def compute_footprint_overlap(a: BoxArray, b: BoxArray, margin_m: float = 0.05) -> Array:
    """Return the approximate fraction of the footprint of `a` that lies within `margin_m` of that of `b`."""
    offset = b.to_local(a.xy)
    along = _compute_interval_overlap(offset.real, a.compute_half_extent(b.axis), b.half_length + margin_m)
    across = _compute_interval_overlap(offset.imag, a.compute_half_extent(b.axis * 1j), b.half_width + margin_m)
    return np.asarray(along * across)


def select_neighbor_indices(a: BoxArray, b: BoxArray, neighbor_count: int = 0) -> Array:
    """Return one row for each box of `a`, with the indices of its `neighbor_count` nearest boxes in `b`.

    By default, `neighbor_count` follows from `MAX_PAIR_COUNT`. If `b` has no more boxes than that, the result is a
    single row with all indices.
    """
    neighbor_count = neighbor_count or max(MAX_PAIR_COUNT // max(len(a), 1), MIN_NEIGHBOR_COUNT)
    if len(b) <= neighbor_count:
        return np.arange(len(b))[None]
    center_distances = np.abs(a.xy.astype(np.complex64)[:, None] - b.xy.astype(np.complex64))
    distances = center_distances - b.half_length.astype(np.float32)
    return np.asarray(np.argpartition(distances, neighbor_count, axis=1)[:, :neighbor_count])


def _compute_axis_separation(a: BoxArray, b: BoxArray) -> Array:
    """Return a value that is positive where an axis of `b` is a separating axis of the footprints."""
    offset = b.to_local(a.xy)
    along = np.abs(offset.real) - a.compute_half_extent(b.axis) - b.half_length
    across = np.abs(offset.imag) - a.compute_half_extent(b.axis * 1j) - b.half_width
    return np.asarray(np.maximum(along, across))


def _compute_interval_overlap(center: Array, radius: Array, limit: Array) -> Array:
    """Return the fraction of the interval `center` ± `radius` that lies within ±`limit`."""
    radius = radius + 1e-3
    overlap = np.maximum(np.minimum(center + radius, limit) - np.maximum(center - radius, -limit), 0)
    return np.asarray(overlap / radius / 2)
