"""Translates a statement about the map into the edit that would record it. The map is not changed."""

import cmath
import shlex

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_noun_phrase
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.query import ME, AnyCategory, Ref, Relation, Teach
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows

FACED_OBJECT = Ref("", (Relation("faced_by", ME),))


def solve_teach(resolver: ReferenceResolver, question: Teach) -> SolverResult:
    """Return the `m2t edit` command for the statement. Raises RefusalError if its object or its text is missing."""
    if question.action != "delete" and not question.text.strip():
        raise RefusalError(Status.NOT_UNDERSTOOD, f'The edit "{question.action}" needs a text.')
    rows: tuple[int, ...] = ()
    if question.action == "add_place":
        edit = ("add-place", question.text, *_format_place_pose(resolver, question.target))
    else:
        ref = question.target or FACED_OBJECT
        match = _resolve_subject(resolver, ref)
        map_object = resolver.scene.get_object(match.rows[0])
        if map_object is None:
            raise RefusalError(Status.NOT_FOUND, f"{format_noun_phrase(ref).capitalize()} is not an object of the map.")
        rows = collect_rows(match)
        text_arguments = () if question.action == "delete" else (question.text,)
        edit = (question.action, str(map_object.id), *text_arguments)
    resolver.trace.add_step("The map has not been changed. The answer is the edit that would change it.")
    return SolverResult(f"m2t edit MAP {shlex.join(edit)}", rows, edit=edit)


def _resolve_subject(resolver: ReferenceResolver, ref: Ref) -> Candidates:
    """Resolve `ref`. "This is my desk" also accepts a faced object with another label, preferably a related one."""
    alternatives = [ref]
    if ref.noun and ref.where == FACED_OBJECT.where:
        related_rows = resolver.label_index.find_objects(ref.noun).candidates.rows
        related_labels = tuple(sorted({resolver.scene.labels[row] for row in related_rows}))
        if related_labels:
            alternatives.append(FACED_OBJECT.with_constraints(AnyCategory(related_labels)))
        alternatives.append(FACED_OBJECT)
    for alternative in alternatives[:-1]:
        if resolver.score_candidates(alternative).is_match.any():
            return resolver.resolve_unique(alternative)
    return resolver.resolve_unique(alternatives[-1])


def _format_place_pose(resolver: ReferenceResolver, ref: Ref | None) -> list[str]:
    if ref is None or ref == ME:
        viewer = resolver.require_viewer()
        values = [viewer.xy.real, viewer.xy.imag, *([cmath.phase(viewer.heading)] if viewer.heading else [])]
    else:
        xy = resolver.resolve_unique(ref).boxes.xy[0]
        values = [xy.real, xy.imag]
    return [f"{value:.2f}" for value in values]
