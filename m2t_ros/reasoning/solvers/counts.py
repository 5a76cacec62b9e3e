"""Counts objects and rooms, and tests counts."""

import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_list, format_nominal
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.grounding.rooms import resolve_room_indices
from m2t_ros.reasoning.lexicon.categories import is_unmapped_category
from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.lexicon.word_lists import OPAQUE_CONTAINERS
from m2t_ros.reasoning.query import ME, ROOM, Bearing, Clock, Constraint, Count, CountTest, Ref, Relation
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows, make_boolean_result
from m2t_ros.reasoning.solvers.uncertainty import trace_missed_objects

COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "more": operator.gt,
    "fewer": operator.lt,
    "equal": operator.eq,
    "at_least": operator.ge,
    "at_most": operator.le,
}


def solve_count(resolver: ReferenceResolver, question: Count) -> SolverResult:
    """Return the number of matches. Raises RefusalError if the map cannot support a count."""
    matches = find_countable_matches(resolver, question.target)
    trace_missed_objects(resolver, len(matches))
    return SolverResult(str(len(matches)), collect_rows(matches), value=len(matches))


def solve_count_test(resolver: ReferenceResolver, question: CountTest) -> SolverResult:
    """Return "yes" or "no", or "odd" or "even". Raises RefusalError if the map cannot support a count."""
    matches = find_countable_matches(resolver, question.target)
    trace_missed_objects(resolver, len(matches))
    operand = len(find_countable_matches(resolver, question.than)) if isinstance(question.than, Ref) else question.than
    if question.test in COMPARISONS:
        resolver.trace.add_step(f"That is {len(matches)} against {operand}.")
        return make_boolean_result(COMPARISONS[question.test](len(matches), operand), collect_rows(matches))
    if not len(matches):  # "odd or even?" presupposes that there are some
        matches = resolver.resolve_all(question.target)
    remainder = len(matches) % operand if operand else len(matches)
    resolver.trace.add_step(f"{len(matches)} divided by {operand} leaves {remainder}.")
    if question.test == "parity":
        return SolverResult("odd" if remainder else "even", collect_rows(matches))
    return make_boolean_result((remainder == 0) == (question.test == "multiple"), collect_rows(matches))


def find_countable_matches(resolver: ReferenceResolver, ref: Ref, *, bind_anchors: bool = True) -> Candidates:
    """Return the matches of `ref` with at least `config.min_counted_confidence`, which may be none.

    Raises RefusalError if an empty result would not show that there are none.
    """
    if ref.part:
        raise RefusalError(Status.NOT_UNDERSTOOD, f"The map holds whole objects, so I cannot count their {ref.part}s.")
    if resolver.label_index.is_room_noun(ref.noun):
        return _find_countable_rooms(resolver, ref)
    scene = resolver.scene
    ref = _restrict_bearings_to_room(resolver, replace(ref, number="all"))
    candidates = resolver.score_candidates(ref, bind_anchors=bind_anchors)
    if not len(candidates):
        _validate_absence(resolver, ref)
    elif not scene.is_object(candidates.rows).any():
        raise RefusalError(Status.NOT_FOUND, f'The map does not hold "{ref.noun}" as objects.')

    is_confident = scene.confidence[candidates.rows] >= resolver.config.min_counted_confidence
    if resolver.settings.best_effort and not (candidates.is_match & is_confident).any():
        is_confident[:] = True  # weak hypotheses are a better guess than 0
    excluded_rows = candidates.rows[candidates.is_match & ~is_confident]
    if len(excluded_rows):
        step = f"Too doubtful to count: {scene.format_names(excluded_rows)}."
        resolver.trace.add_uncertain_step(step, 1 - scene.confidence[excluded_rows].max())
    matches = candidates[candidates.is_match & is_confident].sort_by_weight()
    if is_unmapped_category(ref.noun):
        if not matches:
            resolver.require_mapped_category(ref)
        step = f'The map does not keep track of "{ref.noun}", so there may be more.'
        resolver.trace.add_uncertain_step(step, resolver.config.transient_object_factor)
    if not matches and any(map(_is_inside_opaque_container, ref.where)):
        raise RefusalError(Status.NOT_FOUND, "The map does not show what is inside objects.")

    names = f" ({scene.format_names(matches.rows)})" if matches else ""
    least_decisive_degree = float(np.maximum(candidates.degree, 1 - candidates.degree).min(initial=1))
    resolver.trace.add_uncertain_step(f"Count of {format_nominal(ref)}: {len(matches)}{names}.", least_decisive_degree)
    room_ref = _find_room_anchor(resolver, ref)
    resolver.trace_coverage(resolve_room_indices(resolver, room_ref) if room_ref else [])
    return matches


def _is_inside_opaque_container(constraint: Constraint) -> bool:
    match constraint:
        case Relation("in", Ref(noun)):
            return is_in_category(noun, *OPAQUE_CONTAINERS)
    return False


def _find_room_anchor(resolver: ReferenceResolver, ref: Ref) -> Ref | None:
    for constraint in ref.where:
        anchor = constraint.anchor if isinstance(constraint, Relation) else None
        if anchor and resolver.label_index.is_room_noun(anchor.noun):
            return anchor
    return None


def _restrict_bearings_to_room(resolver: ReferenceResolver, ref: Ref) -> Ref:
    """Add "in this room" to "the chairs on my left", unless `ref` names a room."""
    is_egocentric = any(
        isinstance(constraint, Bearing | Clock) and constraint.anchor in (ME, None) for constraint in ref.where
    )
    if is_egocentric and len(resolver.scene.rooms) > 1 and not _find_room_anchor(resolver, ref):
        return ref.with_constraints(Relation("in", ROOM))
    return ref


def _validate_absence(resolver: ReferenceResolver, ref: Ref) -> None:
    """Raise RefusalError unless the lack of candidates for `ref` is evidence that there are none."""
    resolver.require_in_vocabulary(ref)
    resolver.require_coverage(ref)
    candidates, _, substitute_confidence = resolver.label_index.find_objects(ref.noun)
    if substitute_confidence.any():
        names = resolver.scene.format_names(candidates.rows[substitute_confidence > 0])
        step = f'Nothing is labelled "{ref.noun}", though {names} may be one.'
        if not resolver.scene.cogmap.vocabulary:
            raise RefusalError(Status.NOT_FOUND, step)
        resolver.trace.add_uncertain_step(step, 1 - substitute_confidence.max() / 2)
    for constraint in ref.where:  # "no mugs on the piano" would imply that there is a piano
        anchor = getattr(constraint, "anchor", None)
        if anchor:
            resolver.resolve_anchors(anchor, bind_anchors=False)


def _find_countable_rooms(resolver: ReferenceResolver, ref: Ref) -> Candidates:
    regions = resolver.scene.cogmap.floor.regions
    if not regions:
        raise RefusalError(Status.NOT_FOUND, "The map is not divided into rooms.")
    resolver.trace.add_step(f"The map's rooms: {format_list([region.name for region in regions])}.")
    resolver.trace_coverage([])
    is_absent = ref.noun != ROOM.noun and not resolver.label_index.find_room_indices(ref.noun) and not ref.where
    room_indices = [] if is_absent else resolve_room_indices(resolver, replace(ref, number="all"))
    return Candidates.from_boxes(resolver.scene.rooms[room_indices])
