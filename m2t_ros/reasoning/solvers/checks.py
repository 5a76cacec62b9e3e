"""Solves yes-or-no questions and either-or questions."""

from dataclasses import replace
from typing import Any

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_constraint
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.constraints import has_universal_anchor
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.query import Check, Constraint, Either, Not, Rank, Ref, Relation
from m2t_ros.reasoning.solvers.counts import find_countable_matches
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows, make_boolean_result
from m2t_ros.reasoning.spatial.relations import MATCH_DEGREE

ANSWER_WORDS = {"oblong": "rectangular", "not empty": "cluttered"}
MAX_UNIVERSAL_ANCHORS = 100
DEGREE_TOLERANCE = 0.1  # alternatives within this of the best degree are all given


def solve_check(resolver: ReferenceResolver, question: Check) -> SolverResult:
    """Return whether the target exists, or satisfies the constraints. Raises RefusalError if that is undecidable."""
    target = question.target
    constraints = question.where
    if any(isinstance(constraint, Rank) and constraint.vague for constraint in constraints):
        raise RefusalError(Status.NOT_UNDERSTOOD, "That is a matter of opinion. Ask for the size, or for a comparison.")
    if any(map(has_universal_anchor, (*target.where, *constraints))):
        return _check_for_every_anchor(resolver, question)
    if target.number == "any" or not constraints:
        matches = find_countable_matches(resolver, target.with_constraints(*constraints), bind_anchors=False)
        return make_boolean_result(len(matches) >= (target.count or 1), collect_rows(matches))

    # "Can I see the door?" is true if any door is visible.
    is_existential = target.number != "every" and _has_only_relations(constraints, "visible", "reachable", "faced_by")
    if target.number == "the" and not is_existential:
        subjects = resolver.resolve_unique(target)
    else:
        subjects = resolver.resolve_all(target)
    degrees = _score_subjects(resolver, subjects, target, constraints)
    degree = float(degrees.max() if is_existential else degrees.min())
    rows = collect_rows(subjects[np.argsort(-degrees)])
    return make_boolean_result(degree >= MATCH_DEGREE, rows, max(degree, 1 - degree))


def solve_either(resolver: ReferenceResolver, question: Either) -> SolverResult:
    """Return the alternatives that hold for the target, or "neither". Raises RefusalError if that is undecidable."""
    subject = resolver.resolve_unique(question.target)
    degrees = {}
    for alternative in question.alternatives:
        text = format_constraint(alternative).partition(" than ")[0]
        degree = _score_subjects(resolver, subject, question.target, (alternative,))[0]
        degrees[ANSWER_WORDS.get(text, text)] = float(degree)
    best_degree = max(degrees.values())
    min_degree = max(MATCH_DEGREE, best_degree - DEGREE_TOLERANCE)
    answer = " and ".join(text for text, degree in degrees.items() if degree >= min_degree) or "neither"
    return SolverResult(answer, collect_rows(subject), max(best_degree, 1 - best_degree), alternative_scores=degrees)


def _check_for_every_anchor(resolver: ReferenceResolver, question: Check) -> SolverResult:
    """Solve "is there a table next to every chair?" once for each chair. The first counterexample decides."""
    constraints = (*question.target.where, *question.where)
    universal: Any = next(filter(has_universal_anchor, constraints))
    anchor_objects = resolver.scene.get_objects(resolver.resolve_all(universal.anchor).rows)
    if not 0 < len(anchor_objects) <= MAX_UNIVERSAL_ANCHORS:
        reason = f'I can check "{format_constraint(universal)}" only for 1 to {MAX_UNIVERSAL_ANCHORS} objects.'
        raise RefusalError(Status.NOT_UNDERSTOOD, reason)
    target = replace(question.target, where=tuple(other for other in question.target.where if other != universal))
    other_constraints = tuple(other for other in question.where if other != universal)
    results = []
    for anchor in anchor_objects:
        instance = replace(universal, anchor=Ref(anchor.label, part=universal.anchor.part, id=anchor.id))
        result = solve_check(resolver, Check(target, (*other_constraints, instance)))
        if result.text == "no":
            resolver.trace.add_step(f"It does not hold for {anchor.label} #{anchor.id}.")
            return replace(result, rows=tuple(resolver.scene.find_rows([anchor.id]).tolist()))
        results.append(result)
    rows = tuple(dict.fromkeys(row for result in results for row in result.rows))
    return make_boolean_result(True, rows, min(result.confidence for result in results))


def _score_subjects(
    resolver: ReferenceResolver, subjects: Candidates, target: Ref, constraints: tuple[Constraint, ...]
) -> Array:
    """Return the degree to which each of `subjects` satisfies `constraints`."""
    if any(map(_is_superlative, constraints)):
        return _score_superlative(resolver, subjects, target, constraints)
    # "Is the mug on the table?" is true if it is on any table.
    bind_anchors = not _has_only_relations(constraints, "on", "in", "under")
    candidates = Candidates.from_boxes(subjects.boxes, subjects.rows)
    indefinite_target = replace(target, number="any", count=None)
    return resolver.apply_constraints(candidates, constraints, indefinite_target, bind_anchors=bind_anchors).degree


def _score_superlative(
    resolver: ReferenceResolver, subjects: Candidates, target: Ref, constraints: tuple[Constraint, ...]
) -> Array:
    """Rank `subjects` within their category, or among all objects if the category has no others."""
    competitors = resolver.resolve_all(Ref(target.noun, number="all"))
    if len(competitors) <= len(subjects):
        competitors = resolver.resolve_all(Ref(number="all"))
    ranked = resolver.apply_constraints(competitors, constraints, Ref(), bind_anchors=True)
    return np.isin(subjects.rows, ranked.rows[ranked.is_match]).astype(float)


def _is_superlative(constraint: Constraint) -> bool:
    return isinstance(constraint.constraint if isinstance(constraint, Not) else constraint, Rank)


def _has_only_relations(constraints: tuple[Constraint, ...], *kinds: str) -> bool:
    return all(isinstance(constraint, Relation) and constraint.kind in kinds for constraint in constraints)
