"""Evaluates the relations that depend on the viewer: sides, clock positions and the robot's lane."""

import cmath
import math
from dataclasses import replace

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.grounding.candidates import Candidates, ConstraintScores
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.grounding.pairing import AnchorPairs
from m2t_ros.reasoning.query import ME, SIDE_DEGREES, Bearing, Clock, Lane
from m2t_ros.reasoning.spatial.box_array import compute_footprint_overlap, normalize_complex
from m2t_ros.reasoning.spatial.facing_direction import FRONTED_CATEGORIES, estimate_facing_directions
from m2t_ros.reasoning.spatial.relations import compute_bearing_error_deg, score_upper_bound
from m2t_ros.reasoning.spatial.robot import get_obstacle_mask
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

SIDE_TOLERANCE_DEG = 60.0  # for left, right, front and back
DIAGONAL_TOLERANCE_DEG = 45.0
CLOCK_TOLERANCE_DEG = 35.0


def evaluate_bearing(
    context: GroundingContext, bearing: Bearing, candidates: Candidates, bind_anchors: bool
) -> ConstraintScores:
    """Return the scores for lying on one side of the anchor. Raises RefusalError if a needed pose is missing."""
    rotation = cmath.rect(1, math.radians(SIDE_DEGREES[bearing.side]))
    tolerance_deg = DIAGONAL_TOLERANCE_DEG if "-" in bearing.side else SIDE_TOLERANCE_DEG
    if bearing.anchor is None or bearing.anchor == ME:
        return _score_egocentric_bearing(context, candidates, rotation, tolerance_deg)
    anchors = context.resolve_anchors(bearing.anchor, bind_anchors)
    pairs = AnchorPairs(candidates, anchors)
    view_directions = estimate_view_directions(context, anchors, use_intrinsic_front=bearing.side in ("front", "back"))
    # Mirrored: the anchor's front points at the viewer, but its left is the viewer's left.
    directions = view_directions * -rotation.conjugate()
    error_deg = compute_bearing_error_deg(pairs.a, pairs.b, directions[pairs.anchor_indices])
    degree = score_upper_bound(error_deg, tolerance_deg, 4)
    if context.strict:  # a pillow on the sofa is not left of it, though a description may mean the sofa's left part
        degree = degree * (1 - 0.9 * compute_footprint_overlap(pairs.a, pairs.b) ** 4)
    return pairs.reduce_scores(degree, 1.0, error_deg, "°")


def evaluate_clock(
    context: GroundingContext, clock: Clock, candidates: Candidates, bind_anchors: bool
) -> ConstraintScores:
    """Return the scores for lying at a clock position from the anchor. Raises RefusalError without a heading."""
    rotation = cmath.rect(1, math.radians(-30 * clock.hour))
    if clock.anchor == ME:
        return _score_egocentric_bearing(context, candidates, rotation, CLOCK_TOLERANCE_DEG)
    pairs = AnchorPairs(candidates, context.resolve_anchors(clock.anchor, bind_anchors))
    error_deg = compute_bearing_error_deg(pairs.a, pairs.b, context.require_viewer().require_heading() * rotation)
    return pairs.reduce_scores(score_upper_bound(error_deg, CLOCK_TOLERANCE_DEG, 4), 1.0, error_deg, "°")


def evaluate_lane(context: GroundingContext, lane: Lane, candidates: Candidates) -> ConstraintScores:
    """Return 1 for the obstacles that the robot would hit on a straight line, before the first wall.

    Raises RefusalError without a heading.
    """
    viewer = context.require_viewer()
    point_ahead = viewer.xy + viewer.require_heading() * cmath.rect(1, math.radians(SIDE_DEGREES[lane.side]))
    entry, exit_ = context.scene.mapped_walls.intersect_line(viewer.xy, point_ahead)
    wall_distance = entry[(entry > 0) & (entry <= exit_)].min(initial=np.inf)

    boxes = candidates.boxes
    radius_m = context.robot_radius_m
    inflated = replace(boxes, half_length=boxes.half_length + radius_m, half_width=boxes.half_width + radius_m)
    entry, exit_ = inflated.intersect_line(viewer.xy, point_ahead)
    is_hit = (entry <= exit_) & (entry + exit_ > 0) & (entry < wall_distance)
    is_hit &= get_obstacle_mask(context.scene)[candidates.rows]
    return ConstraintScores(is_hit.astype(float), values=boxes.compute_distance(viewer.xy))


def estimate_view_directions(
    context: GroundingContext, anchors: Candidates, *, use_intrinsic_front: bool = False
) -> Array:
    """Return for each anchor the direction in which the speaker looks at it.

    Without a viewer, and with `use_intrinsic_front` for objects that have a front, the speaker faces that front.
    Raises RefusalError if there is no viewer and an anchor is a room.
    """
    viewer = context.viewer
    scene = context.scene
    if viewer and viewer.is_heading_stated:
        return np.full(len(anchors), viewer.require_heading())
    if viewer is None:
        if (anchors.rows == NO_ROW).any():
            context.require_viewer()
        context.trace.add_step("Left and right are as seen from the open side of what is described.")
        return np.asarray(-estimate_facing_directions(scene, anchors.rows))
    directions = normalize_complex(anchors.boxes.xy - viewer.xy)
    has_front = scene.get_category_mask(*FRONTED_CATEGORIES)[anchors.rows] & (anchors.rows != NO_ROW)
    if use_intrinsic_front and has_front.any():
        directions[has_front] = -estimate_facing_directions(scene, anchors.rows[has_front])
    return directions


def _score_egocentric_bearing(
    context: GroundingContext, candidates: Candidates, rotation: complex, tolerance_deg: float
) -> ConstraintScores:
    viewer = context.require_viewer()
    pairs = AnchorPairs(candidates, viewer.body)
    error_deg = compute_bearing_error_deg(pairs.a, pairs.b, viewer.require_heading() * rotation)
    scores = pairs.reduce_scores(score_upper_bound(error_deg, tolerance_deg, 6), 1.3, error_deg, "°")
    return scores._replace(weight=scores.weight * score_upper_bound(error_deg[:, 0], 0.7 * tolerance_deg))
