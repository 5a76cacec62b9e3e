"""Dispatches a query to its solver."""

from collections.abc import Callable
from functools import partial
from typing import Any

from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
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
    Find,
    Fit,
    Identify,
    Measure,
    Order,
    Placement,
    Query,
    Ref,
    Route,
    Teach,
    Tell,
    Transport,
)
from m2t_ros.reasoning.solvers import (
    changes,
    checks,
    choices,
    counts,
    descriptions,
    directions,
    distances,
    fit,
    history,
    retrieval,
    routes,
    sizes,
    teaching,
    transport,
)
from m2t_ros.reasoning.solvers.result import SolverResult
from m2t_ros.reasoning.solvers.uncertainty import trace_size_priors

PROPERTY_SOLVERS: dict[str, Callable[[ReferenceResolver, Ref], SolverResult]] = {
    "color": descriptions.describe_color,
    "location": descriptions.describe_location,
    "room": descriptions.describe_containing_room,
    "description": descriptions.describe_object,
    "coordinates": descriptions.describe_coordinates,
    "explored": descriptions.describe_coverage,
    "first_seen": partial(history.describe_sighting, last=False),
    "last_seen": partial(history.describe_sighting, last=True),
}
SOLVERS: dict[type, Callable[[ReferenceResolver, Any], SolverResult]] = {
    Count: counts.solve_count,
    CountTest: counts.solve_count_test,
    Measure: sizes.solve_measure,
    Distance: distances.solve_distance,
    Difference: distances.solve_difference,
    Direction: directions.solve_direction,
    Identify: choices.solve_identify,
    Choose: choices.solve_choose,
    Check: checks.solve_check,
    Either: checks.solve_either,
    Tell: lambda resolver, question: PROPERTY_SOLVERS[question.what](resolver, question.target),
    Order: history.solve_order,
    Changes: changes.solve_changes,
    Find: retrieval.solve_find,
    Transport: transport.solve_transport,
    Fit: fit.solve_fit,
    Placement: fit.solve_placement,
    Teach: teaching.solve_teach,
}


def solve_query(resolver: ReferenceResolver, query: Query) -> SolverResult:
    """Return the result of `query` under the resolver's bindings. Raises RefusalError if it has none."""
    question = query.question
    if isinstance(question, Route):  # it scores each possible start itself, by the route that follows
        return routes.solve_route(resolver, question, query.view)
    if isinstance(question, Measure | Distance | Difference | Fit | Placement):
        resolver.require_scale()
    resolver.apply_view(query.view)
    result = SOLVERS[type(question)](resolver, question)
    if isinstance(question, Choose | Check | Either | Identify | Difference | Fit):
        trace_size_priors(resolver, result.rows)
    return result
