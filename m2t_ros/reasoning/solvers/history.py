"""Solves questions about when objects were observed."""

import math
from dataclasses import replace
from itertools import combinations, permutations
from typing import NamedTuple

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.query import Order, Ref
from m2t_ros.reasoning.solvers.changes import find_changes
from m2t_ros.reasoning.solvers.result import SolverResult
from m2t_ros.reasoning.spatial.relations import score_positive
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

MAX_PERMUTED_NOUNS = 5
SIGHTING_TOLERANCE_S = 0.3
SECONDS_PER_UNIT = {"days": 86400, "h": 3600, "min": 60}


class Sighting(NamedTuple):
    """The first or last observation of an object."""

    stamp: float
    name: str
    row: int = NO_ROW


def describe_sighting(resolver: ReferenceResolver, ref: Ref, *, last: bool) -> SolverResult:
    """Return the time from the `last` or first sighting of any match to the map's newest frame.

    Raises RefusalError if there is no sighting.
    """
    sightings = _list_sightings(resolver, ref, last=last)
    if last:
        sightings += [
            Sighting(change.last_seen, f"{change.label} #{change.object_id}, which is gone now,")
            for change in find_changes(resolver, ref)
            if change.kind == "removed"
        ]
    if not sightings:
        raise _make_no_sighting_error(ref.noun)
    stamp, name, row = max(sightings) if last else min(sightings)
    resolver.trace.add_step(f"{name} was {'last' if last else 'first'} seen at {stamp:.1f} s on the camera's clock.")
    newest_stamp = resolver.scene.cogmap.stamp
    if newest_stamp is None:
        return SolverResult(f"{stamp:.1f} s", (row,), value=stamp, unit="s")
    age_s = newest_stamp - stamp
    resolver.trace.add_step(f"The map's newest frame is at {newest_stamp:.1f} s, {age_s:.1f} s later.")
    return SolverResult(f"{_format_duration(age_s)} ago", (row,), value=age_s, unit="s")


def solve_order(resolver: ReferenceResolver, question: Order) -> SolverResult:
    """Return the categories in the order of their first sightings.

    An unobserved category can have any position, so it leaves a `pending_refusal`. Raises RefusalError instead if
    fewer than two are observed, or if only the first or last is asked for.
    """
    sightings_by_noun = {
        ref.noun: _list_sightings(resolver, replace(ref, number="the"), last=False) for ref in question.targets
    }
    first_sightings = {noun: min(sightings) for noun, sightings in sightings_by_noun.items() if sightings}
    missing_nouns = [noun for noun in sightings_by_noun if noun not in first_sightings]
    if missing_nouns and (len(first_sightings) < 2 or question.only):
        raise _make_no_sighting_error(missing_nouns[0])

    nouns = sorted(first_sightings, key=first_sightings.__getitem__)
    ordered_sightings = [first_sightings[noun] for noun in nouns]
    start_stamp = resolver.scene.cogmap.trajectory[:, 0].min(initial=ordered_sightings[0].stamp)
    entries = [f"{sighting.name} at {sighting.stamp - start_stamp:.1f} s" for sighting in ordered_sightings]
    resolver.trace.add_step(f"First sightings, from the start: {', '.join(entries)}.")
    for noun in missing_nouns:
        resolver.trace.add_uncertain_step(f"No {noun} was seen.", resolver.config.missing_sighting_factor)

    rows = tuple(sighting.row for sighting in ordered_sightings)
    if question.only:
        index = 0 if question.only == "first" else -1
        return SolverResult(nouns[index], (rows[index],))

    precedence_probabilities = {
        (a, b): float(score_positive(first_sightings[b].stamp - first_sightings[a].stamp, SIGHTING_TOLERANCE_S))
        for a, b in permutations(nouns, 2)
    }

    def score_order(order: tuple[str, ...]) -> float:
        return math.prod(precedence_probabilities.get(pair, 1.0) for pair in combinations(order, 2))

    order_scores = {}
    if len(sightings_by_noun) <= MAX_PERMUTED_NOUNS:
        order_scores = {", ".join(order): score_order(order) for order in permutations(sightings_by_noun)}
    return SolverResult(
        ", ".join(nouns),
        rows,
        score_order(tuple(nouns)),
        alternative_scores=order_scores,
        pending_refusal=_make_no_sighting_error(missing_nouns[0]) if missing_nouns else None,
    )


def _list_sightings(resolver: ReferenceResolver, ref: Ref, *, last: bool) -> list[Sighting]:
    candidates = resolver.score_candidates(ref)
    sightings = []
    for row in candidates.rows[candidates.is_match].tolist():
        map_object = resolver.scene.get_object(row)
        if map_object is None:
            continue
        stamp = map_object.last_seen if last else map_object.first_seen
        if stamp is not None:
            sightings.append(Sighting(stamp, resolver.scene.format_name(row), row))
    return sightings


def _make_no_sighting_error(noun: str) -> RefusalError:
    return RefusalError(Status.NOT_FOUND, f"The map holds no sighting of any such {noun or 'object'}.")


def _format_duration(duration_s: float) -> str:
    for unit, unit_s in SECONDS_PER_UNIT.items():
        if duration_s >= 2 * unit_s:
            return f"{duration_s / unit_s:.0f} {unit}"
    return f"{duration_s:.0f} s"
