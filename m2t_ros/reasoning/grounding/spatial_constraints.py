"""Evaluates the spatial relation of candidates to other objects or to the viewer."""

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_constraint
from m2t_ros.reasoning.grounding.candidates import Candidates, ConstraintScores
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.grounding.group_constraints import evaluate_group_end, evaluate_group_middle, select_peers
from m2t_ros.reasoning.grounding.pairing import AnchorPairs
from m2t_ros.reasoning.grounding.rooms import evaluate_room_relation
from m2t_ros.reasoning.lexicon.nouns import canonicalize_noun, is_in_category
from m2t_ros.reasoning.planning.goal_selection import Destination, select_reachable_goal
from m2t_ros.reasoning.query import ME, Relation
from m2t_ros.reasoning.spatial import relations
from m2t_ros.reasoning.spatial.box_array import normalize_complex, select_neighbor_indices
from m2t_ros.reasoning.spatial.facing_direction import estimate_facing_directions
from m2t_ros.reasoning.spatial.line_of_sight import compute_visible_fraction
from m2t_ros.reasoning.spatial.relations import compute_bearing_error_deg, score_positive, score_upper_bound
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, SceneIndex

ARM_LENGTH_M = 0.8
MAX_ON_FLOOR_HEIGHT_M = 0.2
MAX_SEAT_HEIGHT_M = 1.3
HALF_FIELD_OF_VIEW_DEG = 80.0
FACING_TOLERANCE_DEG = 50.0
MAX_NAVIGABLE_CANDIDATES = 200
MAX_BETWEEN_ANCHORS = 8  # for each candidate, on each side

# These relations treat a room as an ordinary box.
BOX_RELATIONS = ("near", "next_to", "far", "within", "opposite", "facing", "between")
TABLE_CATEGORIES = ("table", "desk")
VERTICAL_SUPPORT_CATEGORIES = (
    "wall", "door", "window", "board", "rail", "rack", "mirror", "refrigerator", "stove", "oven", "bathtub",
)  # fmt: skip
OPEN_CONTAINER_CATEGORIES = ("shelf", "rack", "seat", "bed", "cart", "bathtub", "sink")  # "in" and "on" are synonyms
WALL_MOUNTED_CATEGORIES = ("window", "door", "curtain", "mirror", "divider", "radiator")


def evaluate_relation(
    context: GroundingContext, relation: Relation, candidates: Candidates, bind_anchors: bool
) -> ConstraintScores:
    """Return the scores of `candidates` under `relation`. Raises RefusalError if it cannot be evaluated."""
    scene = context.scene
    kind = relation.kind
    anchor = relation.anchor
    if kind in ("within", "reachable", "navigable"):
        context.require_scale()
    if kind == "navigable":
        return _evaluate_navigable(context, relation, candidates)
    if anchor is None and kind in ("middle", "end"):
        peers = select_peers(candidates)
        if len(peers) >= 3:
            evaluate_position = evaluate_group_middle if kind == "middle" else evaluate_group_end
            return evaluate_position(candidates, peers)
    if anchor is None or (context.label_index.is_room_noun(anchor.noun) and kind not in BOX_RELATIONS):
        return evaluate_room_relation(context, relation, candidates)
    if kind in ("on", "at", "touching") and canonicalize_noun(anchor.noun) == "floor":
        heights = candidates.boxes.bottom - scene.floor_z
        return ConstraintScores(score_upper_bound(heights, MAX_ON_FLOOR_HEIGHT_M, 3), values=heights)
    if kind in ("visible", "reachable") or (kind == "faced_by" and anchor == ME):
        return _evaluate_viewer_relation(context, relation, candidates)

    anchors = context.resolve_anchors(anchor, bind_anchors)
    if kind == "is":
        return ConstraintScores(np.isin(candidates.rows, anchors.rows).astype(float))
    if kind == "between":
        second_anchors = context.resolve_anchors(relation.second, bind_anchors) if relation.second else anchors
        return _evaluate_between(candidates, anchors, second_anchors)
    pairs = AnchorPairs(candidates, anchors)
    degree, proximity_exponent = _score_pairs(scene, relation, anchor.noun, candidates, pairs)
    if kind in ("near", "next_to", "with", "touching", "at"):
        degree = degree * _score_same_room(scene, candidates.rows[:, None], pairs.anchor_rows)
    return pairs.reduce_scores(degree, proximity_exponent, pairs.gap, anchor_count=anchor.count)


def _score_pairs(
    scene: SceneIndex, relation: Relation, anchor_noun: str, candidates: Candidates, pairs: AnchorPairs
) -> tuple[Array, float]:
    """Return the degree of each pair and the proximity exponent. "On" a wall differs from "on" a table."""
    a, b = pairs.a, pairs.b
    rows = candidates.rows
    match relation.kind:
        case "on" if is_in_category(anchor_noun, *VERTICAL_SUPPORT_CATEGORIES):
            return np.maximum(relations.score_on(pairs), relations.score_hanging_on(pairs)), 0.5
        case "on" | "in" if is_in_category(anchor_noun, *OPEN_CONTAINER_CATEGORIES):
            return np.maximum(relations.score_on(pairs), relations.score_inside(pairs)), 0.5
        case "on":
            is_wall_mounted = scene.get_category_mask(*WALL_MOUNTED_CATEGORIES)[rows, None]
            return relations.score_on(pairs) * np.where(is_wall_mounted, 0.3, 1), 0.5
        case "next_to" | "with" if _is_seat_at_table(scene, rows, anchor_noun):
            adjacent = score_upper_bound(pairs.gap, relations.NEXT_TO_M)
            return adjacent * _score_nearest_table(scene, candidates, pairs), 1.0
        case "under" if anchor_noun == ME.noun:
            touching = score_upper_bound(a.compute_distance(b.xy), relations.TOUCHING_M)
            return touching * score_upper_bound(a.top - scene.floor_z, MAX_SEAT_HEIGHT_M, 6), 1.0
        case "above" if anchor_noun == ME.noun:
            near = score_upper_bound(a.compute_distance(b.xy), ARM_LENGTH_M)
            return near * score_positive(a.bottom - scene.camera_z, 0.1), 1.0
        case "at":
            return _score_at(scene, pairs), 1.0
        case "within":
            return (pairs.gap <= (relation.metres or 0.0) + 1e-9).astype(float), 0.0
        case "facing":
            error_deg = compute_bearing_error_deg(b, a, estimate_facing_directions(scene, rows)[:, None])
            return score_upper_bound(error_deg, FACING_TOLERANCE_DEG, 4), 0.3
        case "faced_by":
            return _score_faced_by_anchor(scene, pairs), 0.0
        case "opposite":
            return _score_faced_by_anchor(scene, pairs) * (1 - score_upper_bound(pairs.gap, ARM_LENGTH_M)), 0.0
        case "middle" | "corner" | "end":
            near = score_upper_bound(pairs.gap, relations.NEAR_M)
            return relations.score_position_in_footprint(relation.kind, a, b) * near, 0.0
    model = relations.RELATION_MODELS[relation.kind]
    return model.score_pairs(pairs), model.proximity_exponent


def _score_at(scene: SceneIndex, pairs: AnchorPairs) -> Array:
    """Return the degree of being on, in, under or attached to the anchor, or of standing on the floor next to it."""
    on_floor = score_upper_bound(pairs.a.bottom - scene.floor_z, MAX_ON_FLOOR_HEIGHT_M, 3)
    is_point = pairs.anchor_rows == NO_ROW
    degrees = [
        relations.score_on(pairs),
        relations.score_inside(pairs),
        relations.score_under(pairs),
        relations.score_hanging_on(pairs),
        score_upper_bound(pairs.gap, relations.NEXT_TO_M, 4) * on_floor,
        score_upper_bound(pairs.gap, relations.NEAR_M, 4) * is_point,
    ]
    return np.asarray(np.max(degrees, axis=0))


def _is_seat_at_table(scene: SceneIndex, rows: Array, anchor_noun: str) -> bool:
    return is_in_category(anchor_noun, *TABLE_CATEGORIES) and bool(scene.get_category_mask("seat")[rows].all())


def _score_faced_by_anchor(scene: SceneIndex, pairs: AnchorPairs) -> Array:
    """Return the degree to which each anchor faces each candidate. A room or the viewer faces the map's center."""
    fronts = estimate_facing_directions(scene, pairs.anchor_rows.ravel()).reshape(pairs.anchor_rows.shape)
    fronts = np.where(pairs.anchor_rows == NO_ROW, normalize_complex(scene.extent.xy - pairs.b.xy), fronts)
    return score_upper_bound(compute_bearing_error_deg(pairs.a, pairs.b, fronts), FACING_TOLERANCE_DEG, 3)


def _score_same_room(scene: SceneIndex, rows: Array, anchor_rows: Array) -> Array | float:
    """Return 0.3 for pairs in different rooms, and otherwise 1. Doors, windows and walls belong to every room."""
    if len(scene.rooms) == 1:
        return 1.0
    is_boundary = scene.get_category_mask("door", "window", "wall")
    is_exempt = is_boundary[rows] | is_boundary[anchor_rows] | (rows == NO_ROW) | (anchor_rows == NO_ROW)
    return np.where(is_exempt | (scene.room_indices[rows] == scene.room_indices[anchor_rows]), 1.0, 0.3)


def _score_nearest_table(scene: SceneIndex, seats: Candidates, pairs: AnchorPairs) -> Array:
    """Return the degree to which each anchor is the table nearest to each seat."""
    tables = scene.boxes[scene.get_category_mask(*TABLE_CATEGORIES)]
    table_distances = tables[select_neighbor_indices(seats.boxes, tables)].compute_distance(pairs.a.xy)
    nearest_distance = table_distances.min(axis=1, keepdims=True, initial=np.inf)
    return score_upper_bound(pairs.b.compute_distance(pairs.a.xy) - nearest_distance, 0.1)


def _evaluate_between(
    candidates: Candidates, first_anchors: Candidates, second_anchors: Candidates
) -> ConstraintScores:
    """Return the scores with the best pair of anchors. Array axes are candidate, first anchor and second anchor."""
    boxes = candidates.boxes
    first = first_anchors[select_neighbor_indices(boxes, first_anchors.boxes, MAX_BETWEEN_ANCHORS)[..., None]]
    second = second_anchors[select_neighbor_indices(boxes, second_anchors.boxes, MAX_BETWEEN_ANCHORS)[:, None]]
    rows = candidates.rows[:, None, None]
    span = np.abs(first.boxes.xy - second.boxes.xy)
    degree = relations.score_between(boxes[:, None, None], first.boxes, second.boxes)
    degree *= (rows != first.rows) & (rows != second.rows) & (span > 0)
    weight = (degree + 1e-3) * first.relative_weight * second.relative_weight / (span + 1)
    return ConstraintScores(degree.max(axis=(1, 2), initial=0), weight.max(axis=(1, 2), initial=1e-9))


def _evaluate_viewer_relation(
    context: GroundingContext, relation: Relation, candidates: Candidates
) -> ConstraintScores:
    """Return the scores for being within the viewer's reach, visible to it, or faced by it."""
    if relation.anchor != ME:
        raise RefusalError(Status.NOT_UNDERSTOOD, f'I cannot check "{format_constraint(relation)}".')
    viewer = context.require_viewer()
    distances = candidates.boxes.compute_distance(viewer.xy)
    if relation.kind == "reachable":
        return ConstraintScores(score_upper_bound(distances, context.settings.reach_m, 4), values=distances)
    error_deg = compute_bearing_error_deg(candidates.boxes, viewer.body.boxes, viewer.require_heading())
    tolerance_deg = HALF_FIELD_OF_VIEW_DEG if relation.kind == "visible" else FACING_TOLERANCE_DEG
    degree = score_upper_bound(error_deg, tolerance_deg, 6)
    is_ahead = degree > 0.3
    visible_fraction = compute_visible_fraction(context.scene, viewer.xy, candidates.boxes[is_ahead])
    degree[is_ahead] *= score_positive(visible_fraction - 0.2, 0.05)
    weight = degree * score_upper_bound(error_deg, FACING_TOLERANCE_DEG / 2) / (distances + 0.5)
    return ConstraintScores(degree, weight, error_deg, "°")


def _evaluate_navigable(context: GroundingContext, relation: Relation, candidates: Candidates) -> ConstraintScores:
    """Return 1 for the candidates at which the robot has a goal that it can drive to, and otherwise 0."""
    if relation.anchor not in (None, ME):
        raise RefusalError(Status.NOT_UNDERSTOOD, "I can check a path only from where I am.")
    if len(candidates) > MAX_NAVIGABLE_CANDIDATES:
        reason = f"I can check the paths to {MAX_NAVIGABLE_CANDIDATES} objects at once, not to {len(candidates)}."
        raise RefusalError(Status.NOT_UNDERSTOOD, reason)
    space = context.get_free_space()
    start = context.require_viewer().xy
    if space.find_passable_start(start) is None:
        raise RefusalError(Status.NO_POSE, "I am not on the mapped floor, so I cannot check a path.")
    destinations = [Destination(candidates.boxes[index], row) for index, row in enumerate(candidates.rows.tolist())]
    has_goal = np.array(
        [bool(select_reachable_goal(space, destination, start, context.settings)) for destination in destinations]
    )
    context.trace.add_step(f"Paths are planned for a robot {2 * space.radius_m:g} m wide.")
    if not has_goal.all():
        if context.scene.has_walls and not space.can_rule_out_paths:
            raise RefusalError(Status.NOT_FOUND, "No way there is known, but the map's walls may lack their doorways.")
        context.trace_coverage([])
    return ConstraintScores(has_goal.astype(float))
