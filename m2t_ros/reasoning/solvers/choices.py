"""Solves "what is ..." and "which of these is ..."."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_constraint, format_list, format_nominal
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.comparatives import SCALES, measure_on_scale
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.lexicon.colors import get_color_name
from m2t_ros.reasoning.lexicon.nouns import canonicalize_noun, is_known_noun
from m2t_ros.reasoning.query import Choose, Identify, Rank, Ref
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows
from m2t_ros.reasoning.solvers.uncertainty import estimate_difference_error
from m2t_ros.reasoning.spatial.relations import score_positive, score_upper_bound
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, SceneIndex

MAX_LISTED_LABELS = 100
SALIENT_SIZE_M = 0.4  # a smaller object is a less probable answer to "what is behind me?"


class RankedCandidate(NamedTuple):
    """The object that represents one of a question's references on a scale."""

    value: float
    ref: Ref
    row: int


def solve_identify(resolver: ReferenceResolver, question: Identify) -> SolverResult:
    """Return the label of the best match, or all labels for a plural. Raises RefusalError if nothing matches."""
    ref = question.target
    scene = resolver.scene
    candidates = resolver.score_candidates(ref, bind_anchors=True)
    matches = candidates[candidates.is_match & scene.is_object(candidates.rows)]
    if not len(matches):
        if not is_known_noun(ref.noun) and not resolver.label_index.is_in_vocabulary(ref.noun):  # "what is the price?"
            raise RefusalError(Status.NOT_UNDERSTOOD, f'I know "{ref.noun}" neither as an object nor as a measure.')
        resolver.trace_coverage([])
        raise resolver.make_not_found_error(ref)

    salience = 1.05 - score_upper_bound(matches.boxes.longest_side, SALIENT_SIZE_M)
    matches = replace(matches, weight=matches.weight * salience).sort_by_weight()
    label_probabilities: dict[str, float] = defaultdict(float)
    for row, probability in zip(matches.rows.tolist(), matches.probability.tolist(), strict=True):
        label_probabilities[scene.labels[row]] += probability
    labels = list(label_probabilities)
    resolver.trace.add_step(f"What fits, best first: {format_list(labels)}.")
    if ref.number in ("all", "every"):
        return SolverResult(
            format_list(labels, MAX_LISTED_LABELS), collect_rows(matches), alternative_scores=label_probabilities
        )

    text = labels[0]
    if canonicalize_noun(text) == canonicalize_noun(ref.noun):  # "chair" does not answer "which chair?"
        text = _format_unique_name(scene, matches.rows[0])
    confidence = label_probabilities[labels[0]] ** 0.5 * float(matches.degree[0])
    return SolverResult(text, collect_rows(matches), confidence, alternative_scores=label_probabilities)


def solve_choose(resolver: ReferenceResolver, question: Choose) -> SolverResult:
    """Return the listed objects that satisfy the constraints. Raises RefusalError if none does, or for a tie."""
    rank = next((constraint for constraint in question.where if isinstance(constraint, Rank)), None)
    filters = [constraint for constraint in question.where if constraint is not rank]
    matches_by_ref = {}
    for ref, candidates in _resolve_choices(resolver, question).items():
        scored = resolver.apply_constraints(candidates, filters, ref, bind_anchors=True)
        if scored.is_match.any():
            matches_by_ref[ref] = scored[scored.is_match]
    if not matches_by_ref:
        raise RefusalError(Status.NOT_FOUND, f"None of them is {' and '.join(map(format_constraint, filters))}.")
    if rank:
        return _select_by_rank(resolver, question, matches_by_ref, rank)
    names = [_format_choice(resolver.scene, question, ref, matches.rows[0]) for ref, matches in matches_by_ref.items()]
    rows = collect_rows(*matches_by_ref.values())
    return SolverResult(", ".join(names), rows, alternative_scores=dict.fromkeys(names, 1.0))


def _format_unique_name(scene: SceneIndex, row: int) -> str:
    """Return the first of these that no other object has: the label, the color and label, or the label and id."""
    target = scene.cogmap.objects[row]
    others = [other for other in scene.get_objects(scene.rows_by_label[target.label]) if other is not target]
    if not others:
        return target.label
    if target.color:
        color_name = get_color_name(target.color)
        if all(other.color and get_color_name(other.color) != color_name for other in others):
            return f"{color_name} {target.label}"
    return scene.format_name(row)


def _resolve_choices(resolver: ReferenceResolver, question: Choose) -> dict[Ref, Candidates]:
    """Resolve the listed references. Missing ones are skipped if at least two, and at least half, are on the map."""
    candidates_by_ref = {}
    errors = []
    for ref in question.candidates:
        try:
            candidates_by_ref[ref] = resolver.resolve_by_number(ref)
        except RefusalError as error:
            if error.status is not Status.NOT_FOUND:
                raise
            errors.append(error)
    if errors:
        if len(candidates_by_ref) < (1 if resolver.is_relaxed else max(2, len(errors))):
            raise errors[0]
        step = f"{' '.join(map(str, errors))} The others are compared."
        mapped_fraction = len(candidates_by_ref) / len(question.candidates)
        resolver.trace.add_uncertain_step(step, mapped_fraction * resolver.config.missing_choice_factor)
    return candidates_by_ref


def _select_by_rank(
    resolver: ReferenceResolver, question: Choose, matches_by_ref: dict[Ref, Candidates], rank: Rank
) -> SolverResult:
    scene = resolver.scene
    scale = SCALES[rank.scale]
    ranking = _rank_choices(resolver, matches_by_ref, rank)
    entries = [f"{scene.format_name(entry.row)} {entry.value:.2f} {scale.unit}" for entry in ranking]
    superlative = format_constraint(replace(rank, position=1))
    resolver.trace.add_step(f"{superlative.capitalize()} first: {', '.join(entries)}.")
    if len(ranking) < rank.position:
        raise RefusalError(Status.NOT_FOUND, f"There are only {len(ranking)} to compare.")

    value, ref, row = ranking.pop(rank.position - 1)
    tied_rows = [other.row for other in ranking if abs(other.value - value) < 1e-9]
    if tied_rows and not resolver.is_relaxed:
        raise RefusalError(Status.AMBIGUOUS, f"They are equal in {rank.scale}.", scene.get_objects([row, *tied_rows]))
    confidence = 1.0
    for other in ranking:
        error = estimate_difference_error(resolver, rank.scale, (value, other.value), (row, other.row))
        sigmoid_width = math.hypot(scale.absolute_tolerance, error)
        confidence = min(confidence, float(score_positive(abs(value - other.value), sigmoid_width)))
    text = _format_choice(scene, question, ref, row)
    return SolverResult(text, (row,), confidence, alternative_scores={ref.noun: 1.0})


def _rank_choices(
    resolver: ReferenceResolver, matches_by_ref: dict[Ref, Candidates], rank: Rank
) -> list[RankedCandidate]:
    """Sort the references by `rank`. Each is represented by its nearest match for a distance, else by its best."""
    sign = 1 if rank.most else -1
    groups = list(matches_by_ref.values())
    all_values = measure_on_scale(resolver, rank.scale, rank.anchor, Candidates.concatenate(groups), bind_anchors=True)
    values_by_group = np.split(all_values, np.cumsum([len(group) for group in groups])[:-1])
    ranking = []
    for (ref, matches), values in zip(matches_by_ref.items(), values_by_group, strict=True):
        index = values.argmin() if rank.scale == "distance" else (sign * values).argmax()
        if np.isfinite(values[index]):
            ranking.append(RankedCandidate(float(values[index]), ref, int(matches.rows[index])))
    return sorted(ranking, key=lambda entry: -sign * entry.value)


def _format_choice(scene: SceneIndex, question: Choose, ref: Ref, row: int) -> str:
    """Return the map's label, or the question's phrase for a room and where two choices have the same noun."""
    concept = canonicalize_noun(ref.noun)
    is_noun_repeated = sum(canonicalize_noun(other.noun) == concept for other in question.candidates) > 1
    return format_nominal(ref) if is_noun_repeated or row == NO_ROW else scene.labels[row]
