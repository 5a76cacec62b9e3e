"""Measures candidates on a scale, and evaluates comparatives and superlatives."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import RefusalError
from m2t_ros.reasoning.grounding.attributes import measure_lightness
from m2t_ros.reasoning.grounding.bearings import estimate_view_directions
from m2t_ros.reasoning.grounding.candidates import MIN_CONSTRAINT_WEIGHT, Candidates, ConstraintScores
from m2t_ros.reasoning.grounding.context import GroundingContext
from m2t_ros.reasoning.grounding.pairing import AnchorPairs
from m2t_ros.reasoning.query import ME, Bearing, Compare, Constraint, Rank, Ref, Scale
from m2t_ros.reasoning.spatial.box_array import normalize_complex
from m2t_ros.reasoning.spatial.relations import MATCH_DEGREE, score_positive, score_upper_bound


class ScaleProperties(NamedTuple):
    """The unit of a scale, and its just-noticeable difference: an absolute part plus a fraction of the value."""

    unit: str
    absolute_tolerance: float
    relative_tolerance: float


SCALES: dict[Scale, ScaleProperties] = {
    "distance": ScaleProperties("m", 0.08, 0.06),
    "size": ScaleProperties("m³", 0.001, 0.15),
    "height": ScaleProperties("m", 0.02, 0.06),
    "length": ScaleProperties("m", 0.02, 0.08),
    "width": ScaleProperties("m", 0.02, 0.08),
    "elevation": ScaleProperties("m", 0.06, 0.0),
    "brightness": ScaleProperties("", 0.04, 0.0),
    "rightness": ScaleProperties("m", 0.1, 0.0),
    "depth": ScaleProperties("m", 0.15, 0.0),
}
RANKS_BY_SIDE = {
    "left": Rank("rightness", most=False),
    "right": Rank("rightness", most=True),
    "front": Rank("depth", most=False),
    "back": Rank("depth", most=True),
}
MAX_COMPETITOR_COUNT = 24  # compared pairwise
MIN_COMPETITOR_WEIGHT = 0.3  # relative to the best candidate
TIE_TOLERANCE = 1e-6
MAX_VALUE = 1e9  # replaces infinity
MIN_SIDE_FOR_VOLUME_M = 0.1  # so that the thickness of a picture does not decide its size


def to_rank(context: GroundingContext, constraint: Constraint, ref: Ref) -> Rank | None:
    """Return the superlative that `constraint` expresses, or None.

    "The one on the left" means the leftmost, unless it refers to the left of an actual viewer.
    """
    if isinstance(constraint, Rank):
        return constraint
    viewer = context.viewer
    if not isinstance(constraint, Bearing) or (context.strict and viewer):
        return None
    if constraint.anchor is None and (not context.strict or ref.number == "the"):
        return RANKS_BY_SIDE.get(constraint.side)
    if constraint.anchor == ME and not context.strict and (viewer is None or viewer.is_heading_stated):
        return RANKS_BY_SIDE.get(constraint.side)
    return None


def measure_on_scale(
    context: GroundingContext, scale: Scale, anchor: Ref | None, candidates: Candidates, bind_anchors: bool
) -> Array:
    """Return the value of each candidate on `scale`. Distances are from `anchor`, by default from the viewer.

    Raises RefusalError if the anchor, the viewer or the colors are missing.
    """
    boxes = candidates.boxes
    match scale:
        case "distance":
            pairs = AnchorPairs(candidates, context.resolve_anchors(anchor or ME, bind_anchors))
            if context.strict:  # the perceived distance only breaks ties between gaps
                return pairs.reduce_to_minimum(pairs.gap + 1e-3 * pairs.perceived_distance)
            return pairs.reduce_to_minimum(pairs.perceived_distance / pairs.anchor_weight**0.5)
        case "size":
            return np.asarray(np.maximum(boxes.dimensions, MIN_SIDE_FOR_VOLUME_M).prod(axis=0))
        case "height":
            return boxes.height
        case "length":
            return boxes.longest_side
        case "width":
            return np.asarray(2 * boxes.half_length)
        case "elevation":
            return np.asarray(boxes.center_z - context.scene.floor_z)
        case "brightness":
            return measure_lightness(context.scene, candidates)
    positions = _transform_to_view_frame(context, candidates)
    return np.asarray(positions.real if scale == "depth" else -positions.imag)


def evaluate_comparison(
    context: GroundingContext, comparison: Compare, candidates: Candidates, bind_anchors: bool
) -> ConstraintScores:
    """Return the scores of a comparative. "Than a chair" compares with any chair, "than the chairs" with all.

    Raises RefusalError if a measurement is unavailable.
    """
    scale = comparison.scale
    unit = SCALES[scale].unit
    sign = 1 if comparison.more else -1
    values = measure_on_scale(context, scale, comparison.anchor, candidates, bind_anchors)
    if isinstance(comparison.than, Ref):
        references = context.resolve_anchors(comparison.than, bind_anchors)
        reference_values = measure_on_scale(context, scale, comparison.anchor, references, bind_anchors)
        for row, value in zip(references.rows[:3], reference_values, strict=False):
            context.trace.add_step(f"The {scale} of {context.scene.format_name(row)} is {value:.2f} {unit}.")
        limits = (sign * reference_values).clip(-MAX_VALUE, MAX_VALUE)
        must_exceed_all = comparison.than.number in ("all", "every")
        limit = limits.max(initial=-MAX_VALUE) if must_exceed_all else limits.min(initial=MAX_VALUE)
    else:
        context.require_scale()
        limit = sign * comparison.than
    margins = (sign * values).clip(-MAX_VALUE, MAX_VALUE) - limit - TIE_TOLERANCE
    return ConstraintScores(score_positive(margins, SCALES[scale].absolute_tolerance), None, values, unit)


def apply_ranks(
    context: GroundingContext, candidates: Candidates, ranks: list[Rank], ref: Ref, bind_anchors: bool
) -> Candidates:
    """Return `candidates` scored by superlatives. If none satisfies all `ranks` ("top left"), the best weight matches.

    Raises RefusalError if `context.strict` and a measurement is unavailable.
    """
    ranked = candidates
    for rank in ranks:
        try:
            values = measure_on_scale(context, rank.scale, rank.anchor, candidates, bind_anchors)
        except RefusalError as error:
            context.skip_constraint_or_raise(error, rank)
            continue
        is_view_dependent = rank.scale in ("rightness", "depth")
        competitors = _penalize_behind_viewer(context, candidates) if is_view_dependent else candidates
        scores = _score_rank(competitors, rank, values, ref)
        scores = scores._replace(weight=scores.weight * competitors.weight / (candidates.weight + 1e-300))
        context.trace_scores(rank, candidates, scores)
        ranked = ranked.apply_scores(scores)
    if len(ranks) > 1 and not ranked.is_match.any():
        weight = ranked.weight * candidates.is_match
        return replace(ranked, degree=np.where(weight == weight.max(), candidates.degree, ranked.degree))
    return ranked


def _transform_to_view_frame(context: GroundingContext, candidates: Candidates) -> Array:
    """Return the centers in a frame with x along the line of sight and y to its left."""
    viewer = context.viewer
    xy = candidates.boxes.xy
    if viewer and viewer.is_heading_stated:
        return np.asarray((xy - viewer.xy) / viewer.require_heading())
    best = candidates.sort_by_weight()[:MAX_COMPETITOR_COUNT]
    centroid = np.average(best.boxes.xy, weights=best.weight + 1e-300)
    if viewer:
        return np.asarray((xy - viewer.xy) / normalize_complex(centroid - viewer.xy))
    room = context.scene.rooms[context.scene.room_indices[best.rows[0]]]
    from_room_center = (centroid - room.xy) / (room.half_length + 0.01)
    mean_view_direction = np.average(estimate_view_directions(context, best), weights=best.weight + 1e-300)
    return np.asarray((xy - centroid) / normalize_complex(mean_view_direction + from_room_center))


def _penalize_behind_viewer(context: GroundingContext, candidates: Candidates) -> Candidates:
    """Exclude the candidates behind a stated heading. If all matches are behind it, only lower their weights."""
    viewer = context.viewer
    if not viewer or not viewer.is_heading_stated or not viewer.heading:
        return candidates
    bearing_deg = np.abs(np.angle((candidates.boxes.xy - viewer.xy) / viewer.heading, deg=True))
    ahead = score_upper_bound(bearing_deg, 90.0, 4)
    degree = ahead if (ahead[candidates.is_match] >= MATCH_DEGREE).any() else np.ones(len(candidates))
    return candidates.apply_scores(ConstraintScores(degree, ahead + 0.05))


def _score_rank(candidates: Candidates, rank: Rank, values: Array, ref: Ref) -> ConstraintScores:
    is_measured = np.isfinite(values)
    keys = np.where(is_measured, values if rank.most else -values, -MAX_VALUE)  # the highest key ranks first
    sorted_keys = np.sort(keys[candidates.is_match & is_measured])[::-1]
    last_position = rank.position + (ref.count or 1) - 1
    if len(sorted_keys) < last_position:
        has_rank = np.zeros(len(candidates), bool)
    elif ref.number != "the" and rank.vague and not ref.count:  # "big chairs": the upper half of the range
        has_rank = keys >= (sorted_keys[0] + sorted_keys[-1]) / 2
    else:
        has_rank = keys <= sorted_keys[rank.position - 1] + TIE_TOLERANCE
        has_rank &= keys >= sorted_keys[last_position - 1] - TIE_TOLERANCE
    if ref.count:
        weight = np.where(has_rank, 1.0, MIN_CONSTRAINT_WEIGHT)
    else:
        weight = _estimate_rank_probability(candidates, rank, keys)
    degree = (has_rank & candidates.is_match).astype(float)
    return ConstraintScores(degree, weight * (is_measured + 1e-9), values, SCALES[rank.scale].unit)


def _estimate_rank_probability(candidates: Candidates, rank: Rank, keys: Array) -> Array:
    """Return the tempered probability that exactly `rank.position - 1` competitors are perceived to rank higher."""
    weight = candidates.relative_weight
    competitors = np.lexsort((-keys, weight < MIN_COMPETITOR_WEIGHT))[:MAX_COMPETITOR_COUNT]
    scale = SCALES[rank.scale]
    magnitudes = np.minimum(np.abs(keys[:, None]), np.abs(keys[competitors]))
    sigmoid_width = scale.absolute_tolerance + scale.relative_tolerance * magnitudes
    weight_ratio = np.minimum(weight[competitors] / np.maximum(weight[:, None], MIN_COMPETITOR_WEIGHT), 1)
    competes = weight_ratio * (1 - MIN_CONSTRAINT_WEIGHT)
    is_distinct = np.arange(len(candidates))[:, None] != competitors
    outranks = score_positive(keys[competitors] - keys[:, None], sigmoid_width) * competes * is_distinct

    # The Poisson binomial distribution: row k is the probability that exactly k competitors outrank a candidate.
    probabilities = np.zeros((min(rank.position, MAX_COMPETITOR_COUNT + 2), len(candidates)))
    probabilities[0] = (1 - outranks).prod(axis=1)
    if rank.position > 1:
        for odds in (outranks / (1 - outranks)).T:
            probabilities[1:] += probabilities[:-1] * odds
    return np.asarray(probabilities[-1] ** 0.75 + 1e-4)
