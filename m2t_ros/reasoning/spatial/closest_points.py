"""The closest points of two arbitrarily rotated boxes."""

from itertools import combinations

import numpy as np

from m2t_ros.geometry.box import CORNER_SIGNS, OrientedBox
from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.box_array import EPSILON

# The 12 pairs of corner indices that differ in exactly one sign.
EDGES = np.array([pair for pair in combinations(range(8), 2) if np.ptp(CORNER_SIGNS[list(pair)], axis=0).sum() == 2])


def find_closest_points(a: OrientedBox, b: OrientedBox) -> tuple[Array, Array]:
    """Return the closest point on `a` and that on `b`. They coincide if the boxes overlap.

    One of the two is a corner, the point of an edge that is closest to another edge, or the point where an edge
    enters the other box. The other is its projection.
    """
    candidates_a = np.concatenate([a.corners, _find_edge_to_edge_points(a, b), _find_edge_entry_points(a, b)])
    candidates_b = np.concatenate([b.corners, _find_edge_entry_points(b, a)])
    points_a = np.concatenate([candidates_a, _project_onto_box(candidates_b, a)])
    points_b = np.concatenate([_project_onto_box(candidates_a, b), candidates_b])
    closest_index = np.square(points_a - points_b).sum(axis=1).argmin()
    return points_a[closest_index], points_b[closest_index]


def _project_onto_box(points: Array, box: OrientedBox) -> Array:
    local = np.minimum(np.maximum((points - box.center) @ box.rotation, -box.size / 2), box.size / 2)
    return np.asarray(local @ box.rotation.T + box.center)


def _get_edges(box: OrientedBox) -> tuple[Array, Array]:
    """Return the start point of each edge, and the vector to its end point."""
    starts = box.corners[EDGES[:, 0]]
    return starts, box.corners[EDGES[:, 1]] - starts


def _find_edge_to_edge_points(a: OrientedBox, b: OrientedBox) -> Array:
    """Return the point on each edge p + s u of `a` that is closest to each line q + t v through an edge of `b`."""
    p, u = _get_edges(a)
    q, v = _get_edges(b)
    u_dot_u = (u * u).sum(axis=1)[:, None]
    v_dot_v = (v * v).sum(axis=1)
    u_dot_v = u @ v.T
    offset_dot_u = u @ q.T - (u * p).sum(axis=1)[:, None]
    offset_dot_v = (v * q).sum(axis=1) - p @ v.T
    determinant = np.maximum(u_dot_u * v_dot_v - u_dot_v * u_dot_v, EPSILON**2)
    s = (v_dot_v * offset_dot_u - u_dot_v * offset_dot_v) / determinant
    return np.asarray(p[:, None] + s.clip(0, 1)[..., None] * u[:, None]).reshape(-1, 3)


def _find_edge_entry_points(a: OrientedBox, b: OrientedBox) -> Array:
    """Return the point at which each edge of `a` enters `b`, clamped to the edge."""
    starts, vectors = _get_edges(a)
    local_starts = (starts - b.center) @ b.rotation
    local_vectors = vectors @ b.rotation + EPSILON
    entry = (-local_starts / local_vectors - b.size / 2 / np.abs(local_vectors)).max(axis=1, keepdims=True)
    return np.asarray(starts + entry.clip(0, 1) * vectors)
