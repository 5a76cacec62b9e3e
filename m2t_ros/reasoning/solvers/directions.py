"""Computes the direction to an object as a side, an angle or a clock position."""

import cmath
import math
from dataclasses import replace

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_noun_phrase, format_xy
from m2t_ros.reasoning.grounding.bearings import estimate_view_directions
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.pairing import find_nearest_pair
from m2t_ros.reasoning.grounding.parts import split_repeated_part
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.grounding.rooms import find_room_indicators
from m2t_ros.reasoning.query import ME, SIDE_DEGREES, Direction, Side
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows
from m2t_ros.reasoning.spatial.relations import score_positive
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

MAIN_SIDES: tuple[Side, ...] = ("front", "left", "back", "right")
TRAVEL_WORDS = {"front": "forward", "back": "backward"}
# The bearings at which "front" ends and "back" begins. Travel needs a turn unless the target is almost in line.
SIDE_LIMITS_DEG = (45.0, 135.0)
TRAVEL_LIMITS_DEG = (25.0, 145.0)
BEARING_TOLERANCE_DEG = 6.0
MIN_TARGET_WEIGHT = 0.25  # relative to the best candidate


def solve_direction(resolver: ReferenceResolver, question: Direction) -> SolverResult:
    """Return the direction from the origin to the nearest target, in the question's form.

    Raises RefusalError if a reference or the heading is unknown, or if the two positions coincide.
    """
    origin = resolver.resolve_unique(question.origin)
    targets = _resolve_targets(resolver, question)
    probable_targets = targets[targets.relative_weight > MIN_TARGET_WEIGHT]
    target, _ = find_nearest_pair(split_repeated_part(probable_targets, question.target.part), origin)
    bearing_deg = _measure_bearing_deg(resolver, question, origin, target)
    rows = collect_rows(target, origin)
    if question.form == "angle":
        return SolverResult(_format_bearing(bearing_deg), rows, value=bearing_deg, unit="deg")
    if question.form == "clock":
        hour = (round(-bearing_deg / 30) - 1) % 12 + 1
        return SolverResult(f"{hour} o'clock", rows, value=hour)
    if question.origin != ME:  # the front of an observed object is the side that faces the viewer
        bearing_deg = math.copysign(180, bearing_deg) - bearing_deg
    result = _classify_bearing(question, bearing_deg)
    return replace(result, rows=rows, confidence=result.confidence / len(targets) ** 0.25)


def _resolve_targets(resolver: ReferenceResolver, question: Direction) -> Candidates:
    room_indicators = find_room_indicators(resolver, question.target)
    if room_indicators:
        return room_indicators
    if question.form == "travel":  # the nearest of several is the destination, so they are not ambiguous
        return resolver.resolve_all(question.target)
    return resolver.resolve_by_number(question.target)


def _measure_bearing_deg(
    resolver: ReferenceResolver, question: Direction, origin: Candidates, target: Candidates
) -> float:
    """Return the counterclockwise angle from the heading to `target`, and add the computation to the trace."""
    if question.origin == ME:
        heading = resolver.require_viewer().require_heading()
    else:
        heading = complex(estimate_view_directions(resolver, origin)[0])
    start = complex(origin.boxes.xy[0])
    end = complex(target.boxes.xy[0])
    target_phrase = format_noun_phrase(question.target)
    if abs(end - start) < 1e-3:
        raise RefusalError(Status.AMBIGUOUS, f"{target_phrase.capitalize()} is at that very spot.")
    local = (end - start) / heading
    bearing_deg = math.degrees(cmath.phase(local))
    name = target_phrase if target.rows[0] == NO_ROW else resolver.scene.format_name(target.rows[0])
    resolver.trace.add_step(
        f"Facing f = {format_xy(heading)}. To {name},"
        f" t = {format_xy(end)} - {format_xy(start)} = {format_xy(end - start)}.\n"
        f"Dot(f, t) = {local.real:.2f} and Cross(f, t) = {local.imag:.2f}: {_format_bearing(bearing_deg)}."
    )
    return bearing_deg


def _classify_bearing(question: Direction, bearing_deg: float) -> SolverResult:
    """Return the best of the question's sides, with a confidence from its margin over the second best."""
    front_limit_deg, back_limit_deg = TRAVEL_LIMITS_DEG if question.form == "travel" else SIDE_LIMITS_DEG
    back_limit_deg = question.back_deg or back_limit_deg
    scores = {side: _score_side(bearing_deg, side, front_limit_deg, back_limit_deg) for side in SIDE_DEGREES}
    best_side, *other_sides = sorted(question.choices or MAIN_SIDES, key=lambda side: -scores[side])
    confidence = 1.0
    if scores[best_side] < 90 and question.back_deg is None:  # none of the choices is true
        best_side = max(MAIN_SIDES, key=scores.__getitem__)
    elif other_sides:
        confidence = float(score_positive(scores[best_side] - scores[other_sides[0]], 2 * BEARING_TOLERANCE_DEG))

    text: str = best_side
    if question.form == "travel":
        text = TRAVEL_WORDS.get(best_side, best_side)
    elif best_side == "back" and question.back_deg is None:
        text = "behind"
    alternative_scores = {str(side): score for side, score in scores.items()}
    return SolverResult(text, confidence=confidence, alternative_scores=alternative_scores)


def _score_side(bearing_deg: float, side: Side, front_limit_deg: float, back_limit_deg: float) -> float:
    """Return 180 minus the angle to `side`, biased so that front and back tie with left and right at the limits."""
    error_deg = abs(math.remainder(bearing_deg - SIDE_DEGREES[side], 360))
    bias_deg = {"front": 2 * (front_limit_deg - 45), "back": 2 * (135 - back_limit_deg)}.get(side, 0)
    return 180 - error_deg + bias_deg


def _format_bearing(bearing_deg: float) -> str:
    return f"{abs(bearing_deg):.0f}° to the {'left' if bearing_deg >= 0 else 'right'}"
