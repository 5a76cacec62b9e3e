"""Turns an order to fetch or carry an object into the destinations of its legs."""

from dataclasses import replace

from m2t_ros.reasoning.answer import RefusalError, Status
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.planning.goal_selection import Destination
from m2t_ros.reasoning.query import ME, Ref, Transport
from m2t_ros.reasoning.solvers.fit import (
    DEFAULT_SIZE_M,
    SURFACE_CATEGORIES,
    Body,
    create_mapped_body,
    list_placement_points,
)
from m2t_ros.reasoning.solvers.result import SolverResult, collect_rows
from m2t_ros.reasoning.solvers.retrieval import create_destination, format_matches, resolve_goal_targets
from m2t_ros.reasoning.spatial.scene_index import NO_ROW

RECEPTACLE_CATEGORIES = ("trash can", "basket", "bucket", "box", "crate", "sink")
MAX_PLACED_SIZE_M = 0.7  # a larger object is delivered beside its destination


def solve_transport(resolver: ReferenceResolver, question: Transport) -> SolverResult:
    """Return the objects of the order, with a destination for each leg. A plural has no destinations.

    Raises RefusalError if the target is not an object on the map, or if the destination is unknown.
    """
    groups = []
    names = []
    destinations = []
    body = Body(DEFAULT_SIZE_M)
    if question.target:
        target = resolve_goal_targets(resolver, question.target)
        if not resolver.scene.is_object(target.rows).all():
            raise RefusalError(Status.NOT_UNDERSTOOD, "Only an object can be picked up.")
        box = target.boxes[0]
        center = (float(box.xy.real), float(box.xy.imag), float(box.center_z))
        body = create_mapped_body(target[:1])
        if max(body.size_m) > resolver.config.max_picked_size_m:
            name = resolver.scene.format_name(body.row)
            reason = (
                f"{name} measures {max(body.size_m):.2f} m; I pick up at most {resolver.config.max_picked_size_m:g} m."
            )
            raise RefusalError(Status.NOT_UNDERSTOOD, reason)
        groups.append(target)
        names.append(format_matches(resolver, question.target, target))
        destinations.append(Destination(box, body.row, "pick", points=(center,)))

    if question.destination == ME:
        robot = resolver.robot
        if robot:
            resolver.trace.add_step("It is delivered to where I am now.")
            destinations.append(Destination(robot.body.boxes[0], action="deliver", heading=robot.heading))
        else:
            resolver.trace.add_step("I have no pose, so there is no leg back to where I am.")
    elif question.destination:
        receiver = resolve_goal_targets(resolver, question.destination)
        groups.append(receiver)
        names.append(format_matches(resolver, question.destination, receiver))
        destinations.append(_create_drop_destination(resolver, question.destination, receiver[:1], body))
    if not groups:
        raise RefusalError(Status.NOT_UNDERSTOOD, "The order names neither an object nor a destination.")

    has_single_targets = all(len(group) == 1 for group in groups)
    return SolverResult(
        " to ".join(names),
        collect_rows(*groups),
        min(float(group.degree.min()) for group in groups),
        destinations=tuple(destinations) if has_single_targets else (),
    )


def _create_drop_destination(resolver: ReferenceResolver, ref: Ref, receiver: Candidates, body: Body) -> Destination:
    """Return a "place" destination for a receptacle or a surface with room, and otherwise a "deliver" beside it."""
    scene = resolver.scene
    destination = replace(create_destination(resolver, ref, receiver), action="deliver")
    row = destination.row
    if row == NO_ROW or ref.part not in (None, "top") or max(body.size_m) > MAX_PLACED_SIZE_M:
        return destination
    if row == body.row:
        raise RefusalError(Status.NOT_UNDERSTOOD, "The object and its destination are the same.")
    if is_in_category(scene.labels[row], *RECEPTACLE_CATEGORIES):
        box = receiver.boxes[0]
        return replace(destination, action="place", points=((float(box.xy.real), float(box.xy.imag), float(box.top)),))
    if is_in_category(scene.labels[row], *SURFACE_CATEGORIES):
        points = list_placement_points(scene, receiver, body)
        if points:
            return replace(destination, action="place", points=points)
        resolver.trace.add_step(f"There is no room on {scene.format_name(row)}, so it is delivered beside it.")
    return destination
