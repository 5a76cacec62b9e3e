"""Oriented 3D bounding boxes."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from m2t_ros.geometry.pose import Array, Pose, transform_points

CORNER_SIGNS = np.array(list(product((-1.0, 1.0), repeat=3)))
UNIT_CUBE_SAMPLES = (np.indices((6, 6, 6)).reshape(3, -1).T + 0.5) / 6 - 0.5  # a regular grid in [-0.5, 0.5]³


@dataclass(frozen=True, eq=False)
class OrientedBox:
    """`size` holds the full edge lengths along the columns of `rotation`."""

    center: Array
    size: Array
    rotation: Array = field(default_factory=lambda: np.eye(3))

    @classmethod
    def from_bounds(cls, lower: Array, upper: Array, rotation: Array) -> "OrientedBox":
        """Return the box that extends from `lower` to `upper` along the axes of `rotation`."""
        return cls(rotation @ (lower + upper) / 2, upper - lower, rotation)

    @cached_property
    def corners(self) -> Array:
        """The (8, 3) corners, in the order of CORNER_SIGNS."""
        corners: Array = (CORNER_SIGNS * self.size / 2) @ self.rotation.T + self.center
        return corners

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """The minimum and maximum corners of the enclosing axis-aligned box."""
        half_extent = np.abs(self.rotation) @ self.size / 2
        return self.center - half_extent, self.center + half_extent

    def contains_points(self, points: Array, margin_m: float = 0.0) -> Array:
        """Return a mask of the `points` (..., 3) that lie in the box, expanded by `margin_m` on each side."""
        local_points = (points - self.center) @ self.rotation
        return np.asarray((np.abs(local_points) <= self.size / 2 + margin_m).all(axis=-1))

    def compute_fraction_inside(self, other: "OrientedBox", margin_m: float = 0.0) -> float:
        """Return the approximate fraction of this box's volume inside `other`. `margin_m` gives flat boxes a volume."""
        points = (UNIT_CUBE_SAMPLES * (self.size + margin_m)) @ self.rotation.T + self.center
        return np.count_nonzero(other.contains_points(points, margin_m)) / len(points)

    def apply_transform(self, pose: Pose) -> "OrientedBox":
        """Return a copy of the box, transformed by `pose`."""
        return OrientedBox(transform_points(pose, self.center), self.size, pose[:3, :3] @ self.rotation)
