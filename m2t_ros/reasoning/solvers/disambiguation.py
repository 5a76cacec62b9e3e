"""Solves a question once for each object that "the chair" can denote, and answers only if the results agree."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_noun_phrase
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.query import Ref
from m2t_ros.reasoning.solvers.result import SolverResult
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

Solver = Callable[[ReferenceResolver], SolverResult]
Solution = tuple[ReferenceResolver, SolverResult]


def solve_all_bindings(resolver: ReferenceResolver, solver: Solver) -> SolverResult:
    """Return the result on which all bindings agree. `resolver` receives the trace and viewer of the first.

    Bindings that end in `NOT_FOUND` are ignored unless all do. Raises RefusalError for any other refusal, if two
    results differ, or if there are more than `config.max_bindings` bindings.
    """
    runs = _run_bindings(resolver, solver)
    solutions: list[Solution] = []
    failures: list[tuple[ReferenceResolver, RefusalError]] = []
    for bound_resolver, outcome in islice(runs, resolver.config.max_bindings):
        if isinstance(outcome, SolverResult):
            solutions.append((bound_resolver, outcome))
            _, first_result = solutions[0]
            if not first_result.is_equivalent(outcome, resolver.config.measurement_tolerance):
                raise _report_disagreement(resolver, solutions[0], solutions[-1])
        elif outcome.status is Status.NOT_FOUND:
            failures.append((bound_resolver, outcome))
        else:
            resolver.trace = bound_resolver.trace
            raise outcome

    first_resolver, outcome = solutions[0] if solutions else failures[0]
    alternatives = first_resolver.alternatives
    if next(runs, None):
        raise _make_ambiguity_error(first_resolver, max(alternatives, key=lambda ref: len(alternatives[ref])))
    resolver.trace = first_resolver.trace
    resolver.viewer = first_resolver.viewer
    if isinstance(outcome, RefusalError):
        raise outcome
    for ref, candidates in alternatives.items():
        if len(candidates) > 1:
            step = f'{len(candidates)} objects fit "{format_noun_phrase(ref)}", and none gives another answer.'
            resolver.trace.add_step(step)
    return outcome


def solve_most_probable_binding(resolver: ReferenceResolver, solver: Solver) -> SolverResult:
    """Return the result with the highest total probability over the bindings, and scale its confidence by that.

    `resolver` receives its trace. Raises RefusalError if no binding has a result.
    """
    runs = list(islice(_run_bindings(resolver, solver), resolver.config.max_bindings))
    solutions = [(bound, outcome) for bound, outcome in runs if isinstance(outcome, SolverResult)]
    if not solutions:
        raise next(outcome for _, outcome in runs if isinstance(outcome, RefusalError))
    weights = [_compute_binding_weight(bound) for bound, _ in solutions]
    tolerance = resolver.config.measurement_tolerance
    support = [
        sum(
            weight
            for weight, (_, other) in zip(weights, solutions, strict=True)
            if result.is_equivalent(other, tolerance)
        )
        for _, result in solutions
    ]
    best_resolver, result = solutions[support.index(max(support))]
    resolver.trace = best_resolver.trace
    return replace(result, confidence=result.confidence * max(support) / sum(weights))


def _compute_binding_weight(resolver: ReferenceResolver) -> float:
    return math.prod(
        float(candidates.relative_weight[resolver.bindings.get(ref, 0)]) + 1e-9
        for ref, candidates in resolver.alternatives.items()
    )


def _run_bindings(
    resolver: ReferenceResolver, solver: Solver
) -> Iterator[tuple[ReferenceResolver, SolverResult | RefusalError]]:
    """Yield each binding's resolver and outcome, breadth first. Each run reveals the alternatives of its references."""
    queue: list[dict[Ref, int]] = [{}]
    for bindings in queue:
        bound_resolver = replace(resolver, trace=resolver.trace.copy(), bindings=bindings, alternatives={})
        try:
            yield bound_resolver, solver(bound_resolver)
        except RefusalError as error:
            yield bound_resolver, error
        fixed_bindings = dict(bindings)
        for ref, candidates in bound_resolver.alternatives.items():
            if ref not in fixed_bindings:
                alternative_count = min(len(candidates), resolver.config.max_bindings + 1)
                queue += [fixed_bindings | {ref: index} for index in range(1, alternative_count)]
                fixed_bindings[ref] = 0


def _report_disagreement(resolver: ReferenceResolver, first: Solution, second: Solution) -> RefusalError:
    """Add both results to the trace, and return the refusal for the first reference that they bind differently."""
    first_resolver, _ = first
    second_resolver, _ = second
    ref = next(
        ref
        for ref in second_resolver.alternatives
        if second_resolver.bindings.get(ref, 0) != first_resolver.bindings.get(ref, 0)
    )
    for bound_resolver, result in (first, second):
        row = bound_resolver.resolve_unique(ref).rows[0]
        name = "one room" if row == NO_ROW else resolver.scene.format_name(row)
        resolver.trace.add_step(f"Taking {name} for {format_noun_phrase(ref)} gives: {result.text}.")
    return _make_ambiguity_error(second_resolver, ref)


def _make_ambiguity_error(resolver: ReferenceResolver, ref: Ref) -> RefusalError:
    rows = resolver.alternatives[ref].rows
    names = f"any of {len(rows)} rooms" if NO_ROW in rows else resolver.scene.format_names(rows)
    reason = f'"{format_noun_phrase(ref).capitalize()}" may be {names}. Say which one.'
    return RefusalError(Status.AMBIGUOUS, reason, resolver.scene.get_objects(rows), ref)
