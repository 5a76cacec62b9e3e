"""Builds an `Answer` from a solver's result or a refusal: its confidence, navigation plan and dialogue context."""

import math
from dataclasses import replace

from m2t_ros.reasoning.answer import Answer, NoGoalReason, Pose2D, RefusalError, Status
from m2t_ros.reasoning.formatting import format_point
from m2t_ros.reasoning.grounding.anaphora import create_ambiguity_context, create_answer_context
from m2t_ros.reasoning.grounding.resolver import ReferenceResolver
from m2t_ros.reasoning.lexicon.categories import is_unmapped_category
from m2t_ros.reasoning.planning.goal_selection import Destination
from m2t_ros.reasoning.planning.navigation_plan import StartPose, plan_navigation
from m2t_ros.reasoning.planning.next_best_view import select_search_pose
from m2t_ros.reasoning.query import Direction, Find, Query, Tell, Transport
from m2t_ros.reasoning.solvers.result import SolverResult
from m2t_ros.reasoning.trace import Trace

MAX_LISTED_OBJECTS = 100


def build_answer(resolver: ReferenceResolver, query: Query, result: SolverResult) -> Answer:
    """Return the answer for `result`, with a navigation plan if it has destinations and is confident enough."""
    trace = resolver.trace
    objects = resolver.scene.get_objects(result.rows)
    object_confidences = tuple(map_object.confidence for map_object in objects)
    confidence = result.confidence
    if not result.object_confidences:  # the confidences of a ranking already include both factors
        confidence *= trace.confidence_factor * min(object_confidences, default=1.0)
    answer = Answer(
        Status.OK,
        result.text,
        confidence=confidence,
        value=result.value,
        unit=result.unit,
        uncertainty=result.uncertainty,
        objects=objects[:MAX_LISTED_OBJECTS],
        confidences=(result.object_confidences or object_confidences)[:MAX_LISTED_OBJECTS],
        line=tuple(tuple(map(float, point)) for point in result.line),
        point=result.point,
        context=create_answer_context(resolver.scene, resolver.dialogue, query, objects).to_text(),
        edit=result.edit,
    )
    if result.destinations or isinstance(query.question, Find | Transport):
        answer = _add_navigation(resolver, query, result, answer)
    elif isinstance(query.question, Direction) and query.question.form == "travel" and objects:
        answer = _add_directions(resolver, result.rows[0], answer)
    if len(objects) > MAX_LISTED_OBJECTS:
        trace.add_step(f"The reply lists the first {MAX_LISTED_OBJECTS} of {len(objects)} objects.")
    if result.option_step:
        trace.add_step(result.option_step)
    return replace(answer, trace=trace.format_trace(result.text))


def build_refusal(error: RefusalError, trace: Trace, context: str) -> Answer:
    """Return the answer for `error`. It passes on the request's `context`, so that the dialogue can continue."""
    trace.add_step(str(error))
    objects = error.candidates[:MAX_LISTED_OBJECTS]
    return Answer(
        error.status,
        str(error),
        trace.format_trace(error.status.value),
        objects=objects,
        confidences=tuple(1 / len(error.candidates) for _ in objects),
        context=context,
    )


def build_solver_refusal(resolver: ReferenceResolver, query: Query, error: RefusalError) -> Answer:
    """Return the answer for `error`, with a context to clarify an ambiguity, or a pose to look for a missing object."""
    context = resolver.settings.context
    if error.candidates:
        context = create_ambiguity_context(query, error).to_text()
    resolver.trace.add_step(str(error))
    search_pose = _find_search_pose(resolver, query, error)
    if search_pose:
        x, y, yaw = search_pose
        resolver.trace.add_step(
            f"The best place to look from: {format_point(x, y)}, heading {round(math.degrees(yaw))}°."
        )
    return replace(build_refusal(error, resolver.trace, context), search_pose=search_pose)


def _add_navigation(resolver: ReferenceResolver, query: Query, result: SolverResult, answer: Answer) -> Answer:
    """Plan from the robot's own pose. A viewpoint in the question only selects the objects."""
    min_confidence = resolver.config.min_goal_confidence
    if not result.destinations:
        reason, explanation = NoGoalReason.MULTIPLE_TARGETS, "that is more than one place"
    elif not resolver.scene.is_metric:
        reason, explanation = NoGoalReason.NO_SCALE, "the map has no scale"
    elif answer.confidence < min_confidence:
        reason, explanation = NoGoalReason.LOW_CONFIDENCE, f"the confidence is under {min_confidence}"
    else:
        start = StartPose(resolver.robot.xy, resolver.robot.heading) if resolver.robot else None
        plan = plan_navigation(resolver.get_free_space(), result.destinations, start, resolver.settings)
        resolver.trace.add_step(plan.trace_step)
        if not plan.legs:
            return replace(answer, no_goal_reason=plan.no_goal_reason)
        first = plan.legs[0]
        return replace(answer, goal=first.goal, path=first.path, directions=first.directions, legs=plan.legs)
    if isinstance(query.question, Find | Transport):
        resolver.trace.add_step(f"There is no goal, as {explanation}.")
    return replace(answer, no_goal_reason=reason)


def _add_directions(resolver: ReferenceResolver, row: int, answer: Answer) -> Answer:
    """Add the path from the viewer for "how do I get to ...", which is not an order to drive."""
    scene = resolver.scene
    viewer = resolver.viewer
    if not (scene.is_metric and scene.cogmap.floor.occupancy and viewer and not viewer.is_position_assumed):
        return answer
    destinations = [Destination(scene.boxes[row], row)]
    start = StartPose(viewer.xy, viewer.heading)
    legs = plan_navigation(resolver.get_free_space(), destinations, start, resolver.settings).legs
    if not legs or not legs[0].directions:
        return answer
    resolver.trace.add_step(f"The way there: {' '.join(legs[0].directions)}")
    return replace(answer, path=legs[0].path, directions=legs[0].directions)


def _find_search_pose(resolver: ReferenceResolver, query: Query, error: RefusalError) -> Pose2D | None:
    """Return where to look if the request needs the location of an object of which the map has no instance."""
    question = query.question
    needs_location = isinstance(question, Find | Transport) or (
        isinstance(question, Tell) and question.what in ("location", "room", "coordinates")
    )
    if error.status is not Status.NOT_FOUND or not error.ref or not needs_location or not resolver.scene.is_metric:
        return None
    noun = error.ref.noun
    if not noun or resolver.label_index.has_object(noun) or is_unmapped_category(noun):
        return None
    return select_search_pose(resolver.get_free_space(), noun, resolver.robot.xy if resolver.robot else None)
