"""Evaluates the color, shape and state of candidates."""

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.grounding.candidates import Candidates, ConstraintScores
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.grounding.pairing import AnchorPairs
from m2t_ros.reasoning.lexicon.colors import Rgb, compute_lightness, get_color_name, score_color_match
from m2t_ros.reasoning.lexicon.word_lists import OPAQUE_CONTAINERS
from m2t_ros.reasoning.query import Color, Ref, Trait
from m2t_ros.reasoning.spatial.box_array import BoxArray, select_neighbor_indices
from m2t_ros.reasoning.spatial.relations import score_positive, score_supporting, score_upper_bound
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

MIN_ISOLATION_DISTANCE_M = 0.8
MIN_OBLONG_ASPECT_RATIO = 1.2
MIN_LIGHT_LIGHTNESS = 0.42
MIN_OPEN_DOOR_OFFSET_M = 0.22
DEFAULT_COLOR = (128, 128, 128)


def get_colors(scene: SceneIndex, candidates: Candidates) -> list[Rgb]:
    """Return the color of each candidate, with `DEFAULT_COLOR` for a missing one.

    Raises RefusalError if all matches lack a color, or if one does among fewer than 4 candidates.
    """
    colors = [map_object and map_object.color for map_object in map(scene.get_object, candidates.rows.tolist())]
    is_missing = np.array([not color for color in colors], bool)
    missing_rows = candidates.rows[candidates.is_match & is_missing]
    if len(missing_rows) and (len(missing_rows) == candidates.is_match.sum() or len(candidates) < 4):
        raise RefusalError(Status.NOT_FOUND, f"The map holds no colour for {scene.format_name(missing_rows[0])}.")
    return [color or DEFAULT_COLOR for color in colors]


def measure_lightness(scene: SceneIndex, candidates: Candidates) -> Array:
    """Return the lightness of each candidate from 0 to 1. Raises RefusalError if colors are missing."""
    return np.array([compute_lightness(color) for color in get_colors(scene, candidates)])


def evaluate_color(context: GroundingContext, constraint: Color, candidates: Candidates) -> ConstraintScores:
    """Return the scores for having a named color, or that of another object. Raises RefusalError without colors."""
    name = constraint.name
    if isinstance(name, Ref):
        reference = context.resolve_unique(name) if name.number == "the" else context.resolve_all(name)
        name = get_color_name(get_colors(context.scene, reference)[0])
    degree = np.array([score_color_match(color, name) for color in get_colors(context.scene, candidates)])
    return ConstraintScores(degree, (degree + 1e-4) ** 0.75)


def evaluate_trait(context: GroundingContext, trait: Trait, candidates: Candidates) -> ConstraintScores:
    """Return the scores for having `trait`. Raises RefusalError if boxes and colors cannot show it."""
    boxes = candidates.boxes
    match trait.name:
        case "light" | "dark":
            lightness = measure_lightness(context.scene, candidates)
            sign = 1 if trait.name == "light" else -1
            degree = score_positive((lightness - MIN_LIGHT_LIGHTNESS) * sign, 0.1)
            return ConstraintScores(degree, values=lightness, unit="")
        case "square" | "oblong" | "round":
            aspect_ratios = _compute_aspect_ratios(boxes)
            if trait.name == "round" and context.strict and (aspect_ratios < MIN_OBLONG_ASPECT_RATIO).any():
                raise RefusalError(Status.NOT_UNDERSTOOD, "Boxes do not distinguish round from square objects.")
            sign = 1 if trait.name == "oblong" else -1
            degree = score_positive((aspect_ratios - MIN_OBLONG_ASPECT_RATIO) * sign, 0.15)
            return ConstraintScores(degree, values=aspect_ratios, unit="to 1")
        case "upright" | "flat":
            log_height_ratio = np.log((boxes.height + 0.01) / (2 * boxes.half_length + 0.01))
            sign = 1 if trait.name == "upright" else -1
            return ConstraintScores(score_positive(log_height_ratio * sign, 0.3), values=boxes.height)
        case "alone":
            pairs = AnchorPairs(candidates, candidates)
            distances = np.minimum(pairs.reduce_to_minimum(pairs.gap), 10.0)
            return ConstraintScores(1 - score_upper_bound(distances, MIN_ISOLATION_DISTANCE_M), values=distances)
        case "empty":
            return _evaluate_empty(context, candidates)
    return _evaluate_door_state(context.scene, candidates, expect_open=trait.name == "open")


def _compute_aspect_ratios(boxes: BoxArray) -> Array:
    """Return the aspect ratio of the footprint, or that of the largest face for a thin box such as a picture."""
    _, middle_side, longest_side = np.sort(boxes.dimensions, axis=0)
    is_thin = boxes.half_width < 0.1
    return np.where(is_thin, longest_side / (middle_side + 1e-3), boxes.half_length / (boxes.half_width + 1e-3))


def _evaluate_empty(context: GroundingContext, candidates: Candidates) -> ConstraintScores:
    if context.strict and context.scene.get_category_mask(*OPAQUE_CONTAINERS)[candidates.rows].any():
        raise RefusalError(Status.NOT_UNDERSTOOD, "The map does not show what is inside objects.")
    pairs = AnchorPairs(candidates, context.label_index.find_objects("").candidates)
    supporting = (score_supporting(pairs) * pairs.is_distinct).max(axis=1, initial=0)
    return ConstraintScores(1 - supporting, 1.1 - supporting)


def _evaluate_door_state(scene: SceneIndex, candidates: Candidates, *, expect_open: bool) -> ConstraintScores:
    """Score a door as open by its offset from a nearby door frame, or otherwise from the plane of its wall."""
    if not scene.has_walls or not scene.get_category_mask("door")[candidates.rows[candidates.is_match]].all():
        raise RefusalError(Status.NOT_UNDERSTOOD, "Boxes show only whether a door in a known wall is open.")
    doors = candidates.boxes[:, None]
    walls = scene.walls[select_neighbor_indices(candidates.boxes, scene.walls)]
    center_offsets = np.abs(((doors.xy - walls.xy) / walls.axis).imag)
    protrusions = center_offsets + doors.compute_half_extent(walls.axis * 1j) - walls.half_width
    # The wall of a closed door ends beside it, or passes through it.
    is_adjacent = walls.compute_distance(doors.xy) < doors.half_length + 0.3
    wall_offsets = np.where(is_adjacent, protrusions, 1.0).min(axis=1)
    frame_offsets = np.abs(doors.xy - scene.boxes.xy[scene.get_category_mask("doorframe")]).min(axis=1, initial=9.0)
    offsets = np.where(frame_offsets < 1.0, frame_offsets, wall_offsets)
    sign = 1 if expect_open else -1
    return ConstraintScores(0.1 + 0.8 * score_positive((offsets - MIN_OPEN_DOOR_OFFSET_M) * sign, 0.1), values=offsets)
