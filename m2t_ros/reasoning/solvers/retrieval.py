"""Retrieves the objects that a command or a description refers to."""

import cmath
from dataclasses import replace

import numpy as np

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_list, format_nominal, format_noun_phrase
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.parts import VERTICAL_FACE_PARTS, get_face_normal, split_repeated_part
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.grounding.viewer import Viewer, create_viewer
from m2t_ros.reasoning.planning.goal_selection import Destination
from m2t_ros.reasoning.query import ME, Find, Ref, Relation, View
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

MAX_VIEWPOINT_COUNT = 3
MIN_VIEWPOINT_WEIGHT = 0.2  # relative to the best candidate
MAX_RANKED_OBJECTS = 10
MAX_NAMED_OBJECTS = 20


def solve_find(resolver: ReferenceResolver, question: Find) -> SolverResult:
    """Return the matches, with a destination if there is exactly one. Raises RefusalError if there is none."""
    ref = question.target
    if ref == ME:
        raise RefusalError(Status.NOT_UNDERSTOOD, "I know where I am, but not where you are. Name an object or a room.")
    matches = resolve_goal_targets(resolver, ref)
    destinations = (create_destination(resolver, ref, matches),) if len(matches) == 1 else ()
    names = format_matches(resolver, ref, matches)
    return SolverResult(names, collect_rows(matches), float(matches.degree.min()), destinations=destinations)


def resolve_goal_targets(resolver: ReferenceResolver, ref: Ref) -> Candidates:
    """Return the object for "the X", the nearest for "an X", or all for a plural. Raises RefusalError for none."""
    matches = resolver.resolve_subjects(ref)
    if ref.number == "any":
        matches = resolver.sort_by_distance(matches)[: ref.count or 1]
    resolver.trace.add_step(f"{format_noun_phrase(ref).capitalize()}: {format_matches(resolver, ref, matches)}.")
    return matches


def format_matches(resolver: ReferenceResolver, ref: Ref, matches: Candidates) -> str:
    """Return the names of `matches`, with the noun of `ref` for a room or a point."""
    own_name = format_nominal(replace(ref, where=()))
    names = [own_name if row == NO_ROW else resolver.scene.format_name(row) for row in matches.rows]
    return format_list(names, MAX_NAMED_OBJECTS)


def create_destination(resolver: ReferenceResolver, ref: Ref, match: Candidates) -> Destination:
    """Return the destination at the one candidate `match`. Of several edges, ends or corners, it is the nearest."""
    row = int(match.rows[0])
    box = resolver.sort_by_distance(split_repeated_part(match, ref.part)).boxes[0]
    if row == NO_ROW:
        place = resolver.label_index.find_place(ref.noun)
        return Destination(box, heading=cmath.rect(1, place.yaw) if place and place.yaw is not None else None)
    return Destination(box, row, side_normal=get_face_normal(box) if ref.part in VERTICAL_FACE_PARTS else None)


def rank_objects(resolver: ReferenceResolver, ref: Ref, view: View) -> SolverResult:
    """Return the objects that the description `ref` can denote, best first. Raises RefusalError if there is none."""
    scene = resolver.scene
    if ref.xy or resolver.label_index.find_place(ref.noun):
        return solve_find(resolver, Find(ref))
    for constraint in ref.where:  # a source is presupposed: "the mug from the sofa" is not a mug elsewhere
        if isinstance(constraint, Relation) and constraint.kind == "at":
            replace(resolver, strict=True).resolve_all(Ref(ref.noun, (constraint,), id=ref.id))
    candidates = _score_over_viewpoints(resolver, ref, view)
    candidates = candidates[scene.is_object(candidates.rows)].sort_by_weight()
    if not len(candidates):
        raise resolver.make_not_found_error(Ref(ref.noun))

    is_plural = ref.number in ("all", "every") and candidates.is_match.sum() > 1
    if is_plural:
        candidates = candidates[candidates.is_match]
        confidences = candidates.degree
    elif ref.number == "any" and resolver.viewer and candidates.is_match.any():  # every match is correct
        candidates = resolver.sort_by_distance(candidates[candidates.is_match])
        confidences = candidates.degree
    else:  # a degree of 0 halves the probability
        confidences = (candidates.probability * np.minimum(0.5 + candidates.degree, 1))[:MAX_RANKED_OBJECTS]
        candidates = candidates[:MAX_RANKED_OBJECTS]
    confidences = confidences * resolver.trace.confidence_factor * scene.confidence[candidates.rows]

    entries = [
        f"{scene.format_name(row)} ({confidence:.2f})"
        for row, confidence in zip(candidates.rows[:MAX_RANKED_OBJECTS], confidences, strict=False)
    ]
    resolver.trace.add_step(f'Best fits for "{format_nominal(ref)}": {", ".join(entries)}.')
    answer_rows = candidates.rows if is_plural else candidates.rows[:1]
    return SolverResult(
        format_list(list(dict.fromkeys(scene.labels[row] for row in answer_rows)), MAX_NAMED_OBJECTS),
        collect_rows(candidates),
        float(confidences[0]),
        object_confidences=tuple(confidences.tolist()),
        destinations=() if is_plural or (ref.count or 1) > 1 else (create_destination(resolver, ref, candidates[:1]),),
    )


def _score_over_viewpoints(resolver: ReferenceResolver, ref: Ref, view: View) -> Candidates:
    """Marginalize the weights over the viewpoints that `view` allows, such as "facing the door" with three doors."""
    weighted_candidates = [
        (replace(resolver, viewer=viewer).score_candidates(ref), probability)
        for viewer, probability in _list_viewpoints(resolver, view)
    ]
    weight = sum(candidates.weight * probability for candidates, probability in weighted_candidates)
    degree = np.max([candidates.degree for candidates, _ in weighted_candidates], axis=0)
    first_candidates, _ = weighted_candidates[0]
    return replace(first_candidates, weight=np.asarray(weight), degree=degree)


def _list_viewpoints(resolver: ReferenceResolver, view: View) -> list[tuple[Viewer | None, float]]:
    """Return the most probable viewers with their probabilities, or the current viewer if `view` is unresolvable."""
    try:
        locations = _list_view_anchors(resolver, view.at)
        faced_objects = _list_view_anchors(resolver, view.facing)
        viewpoints = []
        for location, location_probability in locations:
            for faced, faced_probability in faced_objects:
                viewer = create_viewer(resolver.scene, resolver.viewer, location, faced, view.turn_deg)
                viewpoints.append((viewer, location_probability * faced_probability))
    except RefusalError as error:
        step = f"The point of view is not used. {error}"
        resolver.trace.add_uncertain_step(step, resolver.config.ignored_viewpoint_factor)
        return [(resolver.viewer, 1.0)]
    return sorted(viewpoints, key=lambda viewpoint: -viewpoint[1])[:MAX_VIEWPOINT_COUNT]


def _list_view_anchors(resolver: ReferenceResolver, ref: Ref | None) -> list[tuple[Candidates | None, float]]:
    if ref is None or ref == ME:
        return [(None, 1.0)]
    candidates = resolver.resolve_all(ref).sort_by_weight()
    candidates = candidates[candidates.relative_weight > MIN_VIEWPOINT_WEIGHT]
    if ref.number == "all":
        return [(candidates, 1.0)]
    probabilities = candidates.probability[:MAX_VIEWPOINT_COUNT].tolist()
    return [(candidates[[index]], probability) for index, probability in enumerate(probabilities)]
