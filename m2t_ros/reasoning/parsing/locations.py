"""Decides whether a bare location, such as "in the kitchen, ...", locates the viewer or the target."""

from dataclasses import replace
from typing import Any

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_constraint
from m2t_ros.reasoning.query import (
    ME,
    WHOLE_MAP,
    Bearing,
    Direction,
    Find,
    Lane,
    Not,
    Query,
    Rank,
    Ref,
    Relation,
    Route,
    View,
    iterate_refs,
)


def attach_location(query: Query, location: Relation) -> Query:
    """Return `query` with `location` as the viewer's position or as a constraint on its target.

    Raises RefusalError if the question depends on no viewer and has no target, as `location` would have no effect.
    """
    question: Any = query.question
    if location.anchor in (ME, WHOLE_MAP) and location.kind in ("at", "in"):
        return query
    target = getattr(question, "target", None)
    has_target = isinstance(target, Ref) and target != ME
    is_source = isinstance(question, Find) and location.kind == "at"
    is_support = location.kind in ("on", "in") and not isinstance(question, Direction) and ME not in iterate_refs(query)
    locates_viewer = query.view != View() or (
        _depends_on_viewer(question) and not (has_target and (is_source or is_support))
    )
    if locates_viewer and query.view.at is None:
        return replace(query, view=replace(query.view, at=location.anchor))
    if has_target:
        return replace(query, question=replace(question, target=question.target.with_constraints(location)))
    if getattr(question, "candidates", None):
        candidates = tuple(candidate.with_constraints(location) for candidate in question.candidates)
        return replace(query, question=replace(question, candidates=candidates))
    raise RefusalError(Status.NOT_UNDERSTOOD, f'I cannot tell what is "{format_constraint(location)}".')


def _depends_on_viewer(question: Any) -> bool:
    refs = list(iterate_refs(question))
    if isinstance(question, Direction | Route) or ME in refs:
        return True
    constraints = [*getattr(question, "where", ()), *getattr(question, "alternatives", ())]
    constraints += [constraint for ref in refs for constraint in ref.where]
    return any(map(_is_viewer_relative, constraints))


def _is_viewer_relative(constraint: Any) -> bool:
    match constraint:
        case Not(negated):
            return _is_viewer_relative(negated)
        case Bearing() | Lane() | Rank("rightness" | "depth") | Rank("distance", anchor=None):
            return True
    return False
