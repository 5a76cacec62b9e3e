"""Resolves references to rooms, and evaluates positions within rooms."""

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_constraint, format_list, format_noun_phrase
from m2t_ros.reasoning.grounding.candidates import Candidates, ConstraintScores
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.grounding.pairing import AnchorPairs
from m2t_ros.reasoning.lexicon.nouns import canonicalize_noun
from m2t_ros.reasoning.lexicon.word_lists import ROOM_INDICATORS
from m2t_ros.reasoning.query import ROOM, WHOLE_MAP, Ref, Relation
from m2t_ros.reasoning.spatial.box_array import BoxArray, compute_floor_gap, select_neighbor_indices
from m2t_ros.reasoning.spatial.relations import score_position_in_footprint, score_upper_bound
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, SceneIndex

INDICATOR_RANGE_M = 1.8
MAX_CORNER_DISTANCE_M = 0.8  # the sum of the gaps to the corner's two walls
INDICATORS_BY_CONCEPT = {canonicalize_noun(name): categories for name, categories in ROOM_INDICATORS.items()}


def resolve_room_indices(context: GroundingContext, ref: Ref) -> list[int]:
    """Return indices into `scene.rooms`. "This room" is the viewer's room, or the whole map without a viewer.

    Raises RefusalError if no room has that name, or if a question constrains the room.
    """
    scene = context.scene
    if ref.where and context.strict:
        reason = f"I know rooms only by their names, not as {format_noun_phrase(ref)}."
        raise RefusalError(Status.NOT_UNDERSTOOD, reason)
    if ref.noun == ROOM.noun and ref.number == "the" and context.viewer:
        return [int(scene.find_room_indices(np.array([context.viewer.xy]))[0])]
    if ref.noun in (ROOM.noun, WHOLE_MAP.noun):
        return list(range(len(scene.rooms)))
    room_indices = context.label_index.find_room_indices(ref.noun)
    if not room_indices:
        room_names = format_list([region.name for region in scene.cogmap.floor.regions]) or "none"
        raise RefusalError(Status.NOT_FOUND, f"No room on the map is named {ref.noun}. Its rooms: {room_names}.")
    return room_indices


def find_room_indicators(context: GroundingContext, ref: Ref) -> Candidates | None:
    """Return the objects that indicate the room `ref`, such as a stove for the kitchen.

    Returns None if the map has regions, or has no such object.
    """
    scene = context.scene
    categories = INDICATORS_BY_CONCEPT.get(canonicalize_noun(ref.noun))
    if scene.cogmap.floor.regions or not categories or not scene.get_category_mask(*categories).any():
        return None
    rows = np.flatnonzero(scene.get_category_mask(*categories))
    step = f"No room is named; the {ref.noun} is taken to be at {scene.format_names(rows)}."
    context.trace.add_uncertain_step(step, context.config.inferred_room_factor)
    return Candidates.from_boxes(scene.boxes[rows], rows)


def evaluate_room_relation(context: GroundingContext, relation: Relation, candidates: Candidates) -> ConstraintScores:
    """Return the scores for being in a room, or in its middle, corner or end. Raises RefusalError for other kinds."""
    scene = context.scene
    room_ref = relation.anchor or ROOM
    is_viewer = candidates.rows[0] == NO_ROW
    if relation.kind in ("in", "at") and (is_viewer or not context.strict):  # indicators are too inexact for counts
        indicators = find_room_indicators(context, room_ref)
        if indicators:
            return _score_near_indicators(scene, candidates, indicators)

    boxes = candidates.boxes
    room_indices = scene.find_room_indices(boxes.xy) if is_viewer else scene.room_indices[candidates.rows]
    inside = np.isin(room_indices, resolve_room_indices(context, room_ref)).astype(float)
    rooms = scene.rooms[room_indices]
    match relation.kind:
        case "in" | "on" | "at" | "is":
            return ConstraintScores(inside)
        case "middle":
            distances = np.abs(boxes.xy - rooms.xy)
            central = score_upper_bound(distances, 0.5 * rooms.half_length + 0.01, 3)
            return ConstraintScores(inside * central, values=distances)
        case "corner":
            distances = _compute_corner_distances(scene, boxes)
            return ConstraintScores(inside * score_upper_bound(distances, MAX_CORNER_DISTANCE_M), values=distances)
        case "end":
            return ConstraintScores(inside * score_position_in_footprint("end", boxes, rooms))
    raise RefusalError(Status.NOT_UNDERSTOOD, f'I cannot check "{format_constraint(relation)}".')


def _score_near_indicators(scene: SceneIndex, candidates: Candidates, indicators: Candidates) -> ConstraintScores:
    """Return the scores for being within `INDICATOR_RANGE_M` of an indicator, with no wall between."""
    pairs = AnchorPairs(candidates, indicators)
    entry, exit_ = scene.walls.intersect_line(pairs.a.xy[..., None], pairs.b.xy[..., None])
    is_behind_wall = ((entry <= exit_) & (entry > 0.1) & (exit_ < 0.9)).any(axis=-1)
    degree = score_upper_bound(pairs.floor_gap, INDICATOR_RANGE_M, 3) * np.where(is_behind_wall, 0.3, 1)
    return pairs.reduce_scores(degree, 0.5, pairs.floor_gap)


def _compute_corner_distances(scene: SceneIndex, boxes: BoxArray) -> Array:
    """Return the gap to the nearest wall, plus the gap to the nearest wall that is transverse to that one."""
    walls = scene.walls[select_neighbor_indices(boxes, scene.walls)]
    gaps = compute_floor_gap(boxes[:, None], walls)
    nearest_axis = np.take_along_axis(np.broadcast_to(walls.axis, gaps.shape), gaps.argmin(axis=1)[:, None], axis=1)
    is_transverse = np.abs((walls.axis / nearest_axis).imag) > 0.6
    return np.asarray(gaps.min(axis=1) + np.where(is_transverse, gaps, 5.0).min(axis=1))
