"""Solves questions about moved and removed objects."""

import math
from dataclasses import replace

import numpy as np

from m2t_ros.cogmap.model import Change
from m2t_ros.reasoning.formatting import format_point
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.query import Changes, Ref
from m2t_ros.reasoning.solvers.result import SolverResult, make_boolean_result
from m2t_ros.reasoning.spatial.box_array import BoxArray, to_complex

MAX_TRACED_CHANGES = 8


def solve_changes(resolver: ReferenceResolver, question: Changes) -> SolverResult:
    """Return the labels of the changed objects, or "yes" or "no". A removed object also counts as moved.

    Raises RefusalError if the target is neither on the map nor among its changes.
    """
    changes = find_changes(resolver, question.target)
    if not changes and question.target.noun:
        resolver.resolve_all(replace(question.target, where=()))
    if question.only_gone:
        changes = [change for change in changes if change.kind == "removed"]
    for change in changes[:MAX_TRACED_CHANGES]:
        resolver.trace.add_step(_format_change(change))
    if not changes:
        resolver.trace.add_step("No such change was noticed. A change shows only once its place has been seen again.")
        resolver.trace_coverage([])

    changed_ids = {change.object_id for change in changes}
    rows = tuple(row for row, map_object in enumerate(resolver.scene.cogmap.objects) if map_object.id in changed_ids)
    if question.yes_no:
        return make_boolean_result(bool(changes), rows)
    names = [
        f"{change.label} (gone)" if change.kind == "removed" and not question.only_gone else change.label
        for change in changes
    ]
    return SolverResult(", ".join(dict.fromkeys(names)) or "nothing", rows)


def find_changes(resolver: ReferenceResolver, ref: Ref) -> list[Change]:
    """Return the changes whose object matches `ref` at its current or its former position, newest first.

    Raises RefusalError if a constraint cannot be evaluated.
    """
    changes = [
        change for change in resolver.scene.cogmap.changes if not ref.noun or is_in_category(change.label, ref.noun)
    ]
    changes.sort(key=lambda change: -change.noticed)
    if not ref.where or not changes:
        return changes
    candidates = resolver.score_candidates(ref)
    matching_ids = {map_object.id for map_object in resolver.scene.get_objects(candidates.rows[candidates.is_match])}
    origin_matches = _match_origins(resolver, ref, changes)
    return [
        change
        for change, is_origin_match in zip(changes, origin_matches, strict=True)
        if is_origin_match or change.object_id in matching_ids
    ]


def _match_origins(resolver: ReferenceResolver, ref: Ref, changes: list[Change]) -> list[bool]:
    """Return whether each origin matches `ref`. An origin is a point, so only anchored constraints can match it."""
    if not all(getattr(constraint, "anchor", None) for constraint in ref.where):
        return [False] * len(changes)
    origins = np.array([change.origin for change in changes])
    xy = to_complex(origins)
    boxes = BoxArray.from_segments(xy, xy, origins[:, 2] - 0.1, origins[:, 2] + 0.1)
    return list(resolver.apply_constraints(Candidates.from_boxes(boxes), ref.where, ref).is_match)


def _format_change(change: Change) -> str:
    text = f"{change.label} #{change.object_id} was {change.kind} from {format_point(*change.origin)}"
    if change.destination is not None:
        text += f" to {format_point(*change.destination)}, {math.dist(change.origin, change.destination):.2f} m away"
    return f"{text}, between {change.last_seen:.1f} s and {change.noticed:.1f} s."
