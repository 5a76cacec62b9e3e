"""Measures the distance between two objects, and their difference on a scale."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw
from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.formatting import format_noun_phrase, format_point
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.comparatives import measure_on_scale
from m2t_ros.reasoning.grounding.pairing import find_nearest_pair
from m2t_ros.reasoning.grounding.parts import split_repeated_part
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.planning.navigation_plan import StartPose, measure_path_length, plan_navigation
from m2t_ros.reasoning.query import ME, Difference, Distance, Ref
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows
from m2t_ros.reasoning.solvers.retrieval import create_destination
from m2t_ros.reasoning.solvers.uncertainty import (
    estimate_difference_error,
    estimate_surface_error_m,
    make_measurement_result,
)
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.closest_points import find_closest_points
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, WALL_HEIGHT_M


class DistanceEndpoint(NamedTuple):
    """The object, part, room or viewer at one end of a distance."""

    name: str
    box: OrientedBox
    observed_box: OrientedBox


def solve_distance(resolver: ReferenceResolver, question: Distance) -> SolverResult:
    """Return the distance between the closest points or the centers. Raises RefusalError if an end is unknown."""
    involves_viewer = ME in (question.target, question.origin)
    if involves_viewer and resolver.require_viewer().is_position_assumed:
        raise RefusalError(Status.NO_POSE, "That depends on where I am. Say what I stand by, or give a pose.")
    target, origin = resolve_pair(resolver, question.target, question.origin)
    if question.along_path:
        return _measure_path(resolver, question, target, origin)
    a = _create_endpoint(resolver, target, question.target)
    b = _create_endpoint(resolver, origin, question.origin)
    point_a, point_b = (a.box.center, b.box.center) if question.centers else find_closest_points(a.box, b.box)
    if question.centers and involves_viewer:  # distances from the viewer are horizontal
        point_a = np.array([*point_a[:2], point_b[2]])
    distance_m = math.dist(point_a, point_b)
    resolver.trace.add_step(
        f"{'Centres' if question.centers else 'Closest points'}: {format_point(*point_a)} of {a.name}"
        f" and {format_point(*point_b)} of {b.name}.\n"
        f"Distance = |{format_point(*(point_a - point_b))}| = {distance_m:.2f} m."
    )
    observed_distance_m = distance_m
    if not question.centers and (a.observed_box, b.observed_box) != (a.box, b.box):
        observed_distance_m = math.dist(*find_closest_points(a.observed_box, b.observed_box))
    error_m = math.hypot(*(estimate_surface_error_m(resolver, end.rows[0]) for end in (target, origin)))
    result = make_measurement_result(resolver, distance_m, observed_si_value=observed_distance_m, si_error=error_m)
    return replace(result, rows=collect_rows(target, origin), line=(point_a, point_b))


def solve_difference(resolver: ReferenceResolver, question: Difference) -> SolverResult:
    """Return the difference on the comparison's scale, which is negative if the comparison is false.

    Raises RefusalError unless two different objects are compared by a length or a volume.
    """
    comparison = question.comparison
    if comparison.scale == "brightness" or not isinstance(comparison.than, Ref):
        raise RefusalError(Status.NOT_UNDERSTOOD, "A difference needs two objects and a scale of length or size.")
    pair = Candidates.concatenate([resolver.resolve_unique(question.target), resolver.resolve_unique(comparison.than)])
    first, second = measure_on_scale(resolver, comparison.scale, comparison.anchor, pair, bind_anchors=True).tolist()
    if not math.isfinite(first - second):
        raise RefusalError(Status.NOT_UNDERSTOOD, "Nothing has a distance from itself.")
    names = resolver.scene.format_names(pair.rows)
    resolver.trace.add_step(f"The {comparison.scale} of {names}: {first:.2f} and {second:.2f}.")
    difference = first - second if comparison.more else second - first
    exponent = 3 if comparison.scale == "size" else 1
    error = estimate_difference_error(resolver, comparison.scale, (first, second), pair.rows.tolist())
    result = make_measurement_result(resolver, difference, exponent, si_error=error)
    return replace(result, rows=collect_rows(pair))


def resolve_pair(resolver: ReferenceResolver, first: Ref, second: Ref) -> tuple[Candidates, Candidates]:
    """Return the nearest pair of matches, or both matches of one plural. Raises RefusalError if there is no pair."""
    if first != second or first.number == "the":
        first_matches = split_repeated_part(resolver.resolve_by_number(first), first.part)
        second_matches = split_repeated_part(resolver.resolve_by_number(second), second.part)
        return find_nearest_pair(first_matches, second_matches)
    matches = resolver.resolve_all(first)  # "how far apart are the sofas?"
    if len(matches) != 2:
        reason = f"That needs two of {format_noun_phrase(first)}, and the map has {len(matches)}."
        status = Status.AMBIGUOUS if len(matches) > 2 else Status.NOT_FOUND
        raise RefusalError(status, reason, resolver.scene.get_objects(matches.rows))
    return matches[:1], matches[1:]


def _measure_path(
    resolver: ReferenceResolver, question: Distance, target: Candidates, origin: Candidates
) -> SolverResult:
    """Return the length of the robot's path. At an object, the path starts or ends at its goal pose."""
    ends = [(question.origin, origin), (question.target, target)]
    if question.target == ME:
        ends.reverse()
    destinations = [create_destination(resolver, ref, match) for ref, match in ends if ref != ME]
    viewer = resolver.viewer if ME in (question.origin, question.target) else None
    start = StartPose(viewer.xy, viewer.heading) if viewer else None
    plan = plan_navigation(resolver.get_free_space(), destinations, start, resolver.settings)
    if not plan.legs or not plan.legs[-1].path:
        raise RefusalError(Status.NOT_FOUND, f"No path is known. {plan.trace_step}".strip())
    resolver.trace.add_step(plan.trace_step)
    path = plan.legs[-1].path
    line = [np.array([x, y, resolver.scene.floor_z]) for x, y in path]
    result = make_measurement_result(resolver, measure_path_length(path))
    return replace(result, rows=collect_rows(target, origin), line=line)


def _create_endpoint(resolver: ReferenceResolver, match: Candidates, ref: Ref) -> DistanceEndpoint:
    row = match.rows[0]
    name = format_noun_phrase(ref) if row == NO_ROW else resolver.scene.format_name(row)
    map_object = resolver.scene.get_object(row)
    if map_object and not ref.part:
        return DistanceEndpoint(name, map_object.box, map_object.observed or map_object.box)
    boxes = match.boxes
    if resolver.label_index.is_room_noun(ref.noun):  # a room's rectangle has no height
        boxes = replace(boxes, top=boxes.top + WALL_HEIGHT_M)
    box = _to_oriented_box(boxes[0])
    return DistanceEndpoint(name, box, box)


def _to_oriented_box(box: BoxArray) -> OrientedBox:
    center = np.array([box.xy.real, box.xy.imag, box.center_z])
    return OrientedBox(center, box.dimensions, rotation_from_yaw(float(np.angle(box.axis))))
