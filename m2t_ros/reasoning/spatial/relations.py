"""Fuzzy spatial relations. Each score is a degree from 0 to 1 to which box `a` stands in a relation to box `b`.

A relation holds from `MATCH_DEGREE`. Degrees decay slowly, so they still rank candidates when none matches.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.box_array import (
    EPSILON,
    BoxArray,
    compute_floor_gap,
    compute_footprint_overlap,
    compute_height_gap,
    normalize_complex,
)

MATCH_DEGREE = 0.5
TOUCHING_M = 0.15
NEXT_TO_M = 0.5
NEAR_M = 1.0
FAR_M = 2.0
# How far a supporting surface can lie below the top of its box, as a fraction of the height: a seat below its backrest.
MAX_SURFACE_DEPTH_FRACTION = 0.65


def score_upper_bound(value: Any, limit: Any, steepness: float = 2.0) -> Array:
    """Return the degree of `value` <= `limit`: 1 up to a `value` of 0, and 0.5 at `limit`."""
    return np.asarray(1 / (1 + (np.maximum(value, 0) / limit) ** steepness))


def score_positive(value: Any, sigmoid_width: Any) -> Array:
    """Return the degree of `value` > 0: 0.5 at 0, and 0.85 at `sigmoid_width`."""
    ratio = value / sigmoid_width
    return np.asarray(0.5 + 0.5 * ratio / np.sqrt(1 + ratio * ratio))


class BoxPairs:
    """Two broadcastable box arrays, with the distance between their footprints (`floor_gap`) and in 3D (`gap`)."""

    def __init__(self, a: BoxArray, b: BoxArray, floor_gap: Array | None = None) -> None:
        self.a = a
        self.b = b
        self.floor_gap = compute_floor_gap(a, b) if floor_gap is None else floor_gap
        self.gap: Array = np.hypot(self.floor_gap, compute_height_gap(a, b))

    @property
    def swapped(self) -> "BoxPairs":
        return BoxPairs(self.b, self.a, self.floor_gap)

    @property
    def perceived_distance(self) -> Array:
        """A blend of gap and center distance, which also orders boxes that touch."""
        return np.asarray(0.8 * self.gap + 0.2 * np.abs(self.a.xy - self.b.xy))


def score_on(pairs: BoxPairs) -> Array:
    """Return the degree to which `a` rests on a surface of `b`, or is draped over it."""
    a, b = pairs.a, pairs.b
    max_surface_depth = MAX_SURFACE_DEPTH_FRACTION * b.height + 0.05
    resting = score_upper_bound(a.bottom - b.top, 0.15) * score_upper_bound(b.top - a.bottom, max_surface_depth, 6)
    draped = (
        score_upper_bound(b.top - a.top, 0.2)
        * score_positive(a.bottom - b.bottom - 0.15, 0.05)
        * score_upper_bound(a.bottom - b.top, 0.05)
    )
    small_enough = score_positive(1.5 * b.area + 0.1 - a.area, 0.05)
    return np.asarray(_score_footprint_inside(pairs) * np.maximum(resting, 0.8 * draped) * small_enough)


def score_hanging_on(pairs: BoxPairs) -> Array:
    """Return the degree to which `a` is attached to a side of `b`."""
    a, b = pairs.a, pairs.b
    raised = score_positive(a.bottom - b.bottom - 0.25, 0.1)
    center_near = score_upper_bound(b.compute_distance(a.xy), 0.35, 4)
    return np.asarray(score_upper_bound(pairs.gap, 0.15) * raised * center_near)


def score_inside(pairs: BoxPairs) -> Array:
    """Return the degree to which `b` contains `a`."""
    a, b = pairs.a, pairs.b
    within_height = score_upper_bound(np.maximum(a.center_z - b.top, b.bottom - a.center_z) + 0.05, 0.1)
    return np.asarray(_score_footprint_inside(pairs) * within_height * score_positive(b.area - a.area, 0.02))


def score_above(pairs: BoxPairs) -> Array:
    """Return the degree to which `a` is higher than `b` and vertically aligned with it."""
    a, b = pairs.a, pairs.b
    center_distance = np.minimum(b.compute_distance(a.xy), a.compute_distance(b.xy))
    aligned = score_upper_bound(center_distance + pairs.floor_gap, 0.4)
    return np.asarray(aligned * score_positive(a.bottom - b.center_z, 0.1))


def score_under(pairs: BoxPairs) -> Array:
    """Return the degree to which `a` is below `b`, or between its legs."""
    a, b = pairs.a, pairs.b
    between_legs = (
        _score_footprint_inside(pairs)
        * score_positive(b.top - a.top + 0.05, 0.05)
        * score_positive(b.center_z - a.bottom, 0.1)
        * score_positive(b.area - a.area, 0.05)
    )
    return np.asarray(np.maximum(score_above(pairs.swapped), between_legs))


def score_supporting(pairs: BoxPairs) -> Array:
    """Return the degree to which `b` is on or inside `a`."""
    swapped = pairs.swapped
    return np.asarray(np.maximum(score_on(swapped), score_inside(swapped)))


def score_near(pairs: BoxPairs) -> Array:
    """Return the degree to which `a` is within `NEAR_M` of `b`. Stacked boxes score lower."""
    return np.asarray(score_upper_bound(pairs.gap, NEAR_M) * (1 - 0.4 * _score_stacked(pairs)))


def score_next_to(pairs: BoxPairs) -> Array:
    """Return the degree to which `a` is within `NEXT_TO_M` of `b`, and neither above nor below it."""
    return np.asarray(score_upper_bound(pairs.gap, NEXT_TO_M) * (1 - 0.6 * _score_stacked(pairs)))


def score_in_line(pairs: BoxPairs) -> Array:
    """Return the degree to which both centers lie on the axis of the more elongated box."""
    a, b = pairs.a, pairs.b
    axis = np.where(a.half_length - a.half_width > b.half_length - b.half_width, a.axis, b.axis)
    return score_upper_bound(np.abs(((a.xy - b.xy) / axis).imag), np.maximum(a.half_width, b.half_width) + 0.3)


def score_between(a: BoxArray, first: BoxArray, second: BoxArray) -> Array:
    """Return the degree to which `a` lies in the corridor that connects `first` and `second`."""
    span = second.xy - first.xy + EPSILON
    position = (a.xy - first.xy) / span  # 0 at `first` and 1 at `second`
    normal = 1j * normalize_complex(span)
    first_half_width = first.compute_half_extent(normal)
    half_width = first_half_width + position.real.clip(0, 1) * (second.compute_half_extent(normal) - first_half_width)
    lateral_offset = np.abs(position.imag * span) / (half_width + 0.5 * a.compute_half_extent(normal) + 0.15)
    return np.asarray(score_upper_bound(lateral_offset, 1.0) * score_positive(0.5 - np.abs(position.real - 0.5), 0.06))


def score_position_in_footprint(kind: str, a: BoxArray, b: BoxArray) -> Array:
    """Return the degree to which `a` is in the part `kind` of the footprint of `b`: "middle", "corner" or "end"."""
    local = b.to_local(a.xy)
    along = np.abs(local.real) / (b.half_length + 0.05)
    across = np.abs(local.imag) / (b.half_width + 0.3)
    if kind == "middle":
        return np.asarray(score_upper_bound(along, 0.4) * score_upper_bound(across, 1.5))
    at_end = score_positive(along - 0.7, 0.15)
    return np.asarray(at_end * score_positive(across - 0.5, 0.2)) if kind == "corner" else at_end


def compute_bearing_error_deg(a: BoxArray, b: BoxArray, direction: Any) -> Array:
    """Return the angle between `direction` and the bearing from `b` to `a`.

    The bearing adds the offsets between the centers and between the nearest points, so it suits long boxes too.
    """
    center_offset = a.xy - b.xy
    nearest_offset = a.find_nearest_point(b.xy) - b.find_nearest_point(a.xy)
    nearest_offset = np.where((nearest_offset * center_offset.conj()).real > 0, nearest_offset, 0)
    return np.asarray(np.abs(np.angle((center_offset + nearest_offset) / direction, deg=True)))


def _score_stacked(pairs: BoxPairs) -> Array:
    overlap = np.maximum(compute_footprint_overlap(pairs.a, pairs.b), compute_footprint_overlap(pairs.b, pairs.a))
    return np.asarray(overlap**4)


def _score_footprint_inside(pairs: BoxPairs) -> Array:
    fraction_outside = 1 - compute_footprint_overlap(pairs.a, pairs.b)
    return np.asarray(score_upper_bound(fraction_outside, 0.6, 4) * score_upper_bound(pairs.floor_gap, 0.2))


class RelationModel(NamedTuple):
    """How a relation is scored. Among matches, the weight is proportional to distance ** -`proximity_exponent`."""

    score_pairs: Callable[[BoxPairs], Array]
    proximity_exponent: float


RELATION_MODELS = {
    "near": RelationModel(score_near, 1.5),
    "next_to": RelationModel(score_next_to, 1.0),
    "touching": RelationModel(lambda pairs: score_upper_bound(pairs.gap, TOUCHING_M), 0.0),
    "far": RelationModel(lambda pairs: 1 - score_upper_bound(pairs.gap, FAR_M), -2.0),
    "on": RelationModel(score_on, 0.5),
    "supports": RelationModel(score_supporting, 0.5),
    "in": RelationModel(score_inside, 0.5),
    "above": RelationModel(score_above, 0.5),
    "under": RelationModel(score_under, 0.5),
    "with": RelationModel(lambda pairs: score_upper_bound(pairs.gap, NEXT_TO_M), 1.0),
    "in_line": RelationModel(score_in_line, 0.3),
}
