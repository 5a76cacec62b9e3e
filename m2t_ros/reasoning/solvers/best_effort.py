"""Guesses the answer to a question that was understood and refused. Benchmarks expect this; robots should not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_constraint, format_measurement, format_nominal
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.grounding.viewer import Viewer
from m2t_ros.reasoning.lexicon.categories import get_typical_size
from m2t_ros.reasoning.query import (
    Changes,
    Check,
    Choose,
    Count,
    CountTest,
    Difference,
    Direction,
    Distance,
    Either,
    Fit,
    Identify,
    Measure,
    Order,
    Query,
    Ref,
    Route,
    Step,
)
from m2t_ros.reasoning.solvers.disambiguation import Solver, solve_all_bindings, solve_most_probable_binding
from m2t_ros.reasoning.solvers.multiple_choice import index_options_by_letter
from m2t_ros.reasoning.solvers.result import SolverResult, make_boolean_result
from m2t_ros.reasoning.solvers.sizes import UNIT_EXPONENTS, measure_size
from m2t_ros.reasoning.spatial.box_array import BoxArray, compute_floor_gap, to_complex
from m2t_ros.reasoning.spatial.scene_index import SceneIndex
from m2t_ros.reasoning.trace import Trace

PRIOR_CONFIDENCE = 0.2  # of an answer that does not use the objects that the question names
PRIOR_RELATIVE_UNCERTAINTY = 0.5
DEFAULT_OBJECT_SIZE_M = (0.6, 0.5, 0.7)
DEFAULT_DISTANCE_M = 2.0
DEFAULT_ROOM_SIZE_M = (5.0, 4.0, 2.5)
MIN_FURNITURE_SIZE_M = 0.4
MAX_SAMPLED_OBJECTS = 100


def solve_with_best_effort(
    resolver: ReferenceResolver, query: Query, options: Sequence[str], solver: Solver
) -> SolverResult:
    """Return the ordinary result if there is one, else the result with relaxed references, else a prior.

    Raises RefusalError if the question is not understood, or if it asks for a location or a description of an object
    that the map has no candidate for.
    """
    initial_trace = resolver.trace.copy()
    try:
        return solve_all_bindings(resolver, solver)
    except RefusalError as error:
        if error.status is Status.NOT_UNDERSTOOD:
            raise
        refusal = error
    refusal_trace = resolver.trace
    resolver.trace = initial_trace
    step = f"Best effort, in place of a refusal: {refusal}"
    resolver.trace.add_uncertain_step(step, resolver.config.best_effort_factor)
    if refusal.status is Status.NO_POSE and resolver.viewer is None:
        resolver.viewer = _assume_viewer(resolver.scene, resolver.trace)
    relaxed = replace(resolver, is_relaxed=True)
    try:
        result = solve_most_probable_binding(relaxed, solver)
    except RefusalError:
        prior = _guess_option(options) if options else _guess_from_priors(resolver, query)
        if prior is None:
            resolver.trace = refusal_trace
            raise refusal from None
        resolver.trace.add_step("The answer is a guess from priors.")
        return replace(prior, confidence=min(prior.confidence, PRIOR_CONFIDENCE))
    resolver.trace = relaxed.trace
    return result


def _assume_viewer(scene: SceneIndex, trace: Trace) -> Viewer:
    trajectory = scene.cogmap.trajectory
    xy = complex(to_complex(trajectory[-1, 1:3]) if len(trajectory) else scene.extent.xy[0])
    trace.add_step("I assume that I am at the camera's last position, or else in the middle, and face along x.")
    return Viewer.from_position(scene, xy, 1 + 0j)


def _guess_option(options: Sequence[str]) -> SolverResult:
    return SolverResult(next(iter(index_options_by_letter(options))), confidence=1 / len(options))


def _guess_from_priors(resolver: ReferenceResolver, query: Query) -> SolverResult | None:
    match query.question:
        case Measure(target, dimension):
            value = measure_size(_guess_size(resolver, target), elevation_m=0.0)[dimension]
            return _make_guessed_measurement(resolver, value, UNIT_EXPONENTS.get(dimension, 1))
        case Distance(target, origin):
            return _make_guessed_measurement(resolver, _guess_distance(resolver, target, origin))
        case Difference():
            return _make_guessed_measurement(resolver, 0.0)
        case Count():
            return SolverResult("0", value=0)
        case CountTest(test="parity"):
            return SolverResult("even")
        case Check() | CountTest() | Fit() | Changes(yes_no=True):
            return make_boolean_result(False)
        case Identify() | Changes():
            return SolverResult("nothing")
        case Direction(choices=choices):
            return SolverResult(choices[0] if choices else "front")
        case Choose(candidates):
            return SolverResult(format_nominal(candidates[0]))
        case Either(alternatives=alternatives):
            return SolverResult(format_constraint(alternatives[0]))
        case Order(targets, only):
            return SolverResult(", ".join(ref.noun for ref in (targets[:1] if only else targets)))
        case Route(steps):
            return SolverResult(", ".join("turn left" for step in steps if step == Step()))
    return None


def _guess_size(resolver: ReferenceResolver, ref: Ref) -> Sequence[float]:
    if not resolver.label_index.is_room_noun(ref.noun):
        return get_typical_size(ref.noun) or DEFAULT_OBJECT_SIZE_M
    length_m, width_m, _ = resolver.scene.extent.dimensions[:, 0].tolist()
    return (length_m, width_m, DEFAULT_ROOM_SIZE_M[2]) if width_m > 1 else DEFAULT_ROOM_SIZE_M


def _guess_distance(resolver: ReferenceResolver, target: Ref, origin: Ref) -> float:
    """Return the median gap from the end that is on the map, or from any furniture, to the other furniture."""
    scene = resolver.scene
    furniture = scene.boxes[scene.non_structural_rows]
    furniture = furniture[furniture.longest_side >= MIN_FURNITURE_SIZE_M][:MAX_SAMPLED_OBJECTS]
    known_ends: list[BoxArray] = []
    for ref in (target, origin):
        candidates = resolver.label_index.find_objects(ref.noun).candidates
        known_ends.append(candidates.boxes[candidates.is_match][:1])
    ends = BoxArray.concatenate(known_ends)
    gaps = compute_floor_gap((ends if len(ends) else furniture)[:, None], furniture[None])
    return float(np.median(gaps[gaps > 0])) if gaps.any() else DEFAULT_DISTANCE_M


def _make_guessed_measurement(resolver: ReferenceResolver, si_value: float, exponent: int = 1) -> SolverResult:
    value, unit, text = format_measurement(si_value, resolver.unit, exponent)
    return SolverResult(text, value=value, unit=unit, uncertainty=PRIOR_RELATIVE_UNCERTAINTY * value)
