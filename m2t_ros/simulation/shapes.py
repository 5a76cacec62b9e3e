"""The primitives that furniture and walls are built from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from m2t_ros.geometry.box import CORNER_SIGNS
from m2t_ros.geometry.pose import Array, Pose, transform_points

Color = tuple[int, int, int]
CUBE_QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])


@dataclass(frozen=True, eq=False)
class MeshPart:
    """Triangles with one colour and one texture."""

    triangles: Array  # (n, 3 corners, 3)
    color: Color
    texture: str = "paint"

    def apply_transform(self, pose: Pose) -> "MeshPart":
        """Return a copy that is transformed by `pose`."""
        return replace(self, triangles=transform_points(pose, self.triangles))


def compute_bounds(parts: Sequence[MeshPart]) -> tuple[Array, Array]:
    """Return the minimum and maximum corners of `parts`."""
    points = np.concatenate([part.triangles for part in parts])
    return points.min(axis=(0, 1)), points.max(axis=(0, 1))


def make_cuboid(base: ArrayLike, size: ArrayLike, color: Color, texture: str = "paint") -> MeshPart:
    """Return a cuboid that stands on `base`."""
    corners = (CORNER_SIGNS + np.array([0, 0, 1])) * np.asarray(size) / 2 + base
    return MeshPart(_triangulate_quads(corners[CUBE_QUADS]), color, texture)


def make_rounded_cuboid(
    base: ArrayLike, size: ArrayLike, color: Color, texture: str = "fabric", roundness: float = 0.3
) -> MeshPart:
    """Return a rounded cuboid that stands on `base`. A `roundness` of 1 gives an ellipsoid."""
    azimuth, elevation = np.meshgrid(np.linspace(0, 2 * np.pi, 17), np.linspace(-np.pi / 2, np.pi / 2, 7))
    sphere = np.stack(
        [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)], axis=-1
    ).round(9)
    surface = np.sign(sphere) * np.abs(sphere) ** roundness + (0, 0, 1)
    return MeshPart(_triangulate_grid(surface * np.asarray(size) / 2 + base), color, texture)


def make_revolved_solid(
    base: ArrayLike, profile: Sequence[tuple[float, float]], color: Color, texture: str = "paint"
) -> MeshPart:
    """Return the surface of revolution of the (radius, height) points of `profile`, standing on `base`."""
    radius, height = np.array([(0, profile[0][1]), *profile, (0, profile[-1][1])]).T[..., None]
    azimuth = np.linspace(0, 2 * np.pi, 17)
    rings = np.stack(np.broadcast_arrays(radius * np.cos(azimuth), radius * np.sin(azimuth), height), axis=-1)
    return MeshPart(_triangulate_grid(rings + base), color, texture)


def make_rod(
    start: ArrayLike, end: ArrayLike, radii: Sequence[float], color: Color, texture: str = "paint"
) -> MeshPart:
    """Return a round bar from `start` to `end`, with `radii` at equal intervals along it."""
    axis = np.subtract(end, start)
    normal_axes = np.linalg.svd(axis[None])[2][1:]
    azimuth = np.linspace(0, 2 * np.pi, 7)
    ring = np.column_stack([np.cos(azimuth), np.sin(azimuth)]) @ normal_axes
    spine = np.linspace(0, 1, len(radii))[:, None] * axis + np.asarray(start)
    return MeshPart(_triangulate_grid(spine[:, None] + np.array(radii)[:, None, None] * ring), color, texture)


def _triangulate_grid(grid: Array) -> Array:
    return _triangulate_quads(
        np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2).reshape(-1, 4, 3)
    )


def _triangulate_quads(quads: Array) -> Array:
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
