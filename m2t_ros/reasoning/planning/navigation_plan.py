"""Plans the legs of a command: a goal pose, a path and driving instructions for each destination."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from m2t_ros.reasoning.answer import Leg, NoGoalReason, Pose2D
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.formatting import format_point
from m2t_ros.reasoning.planning.free_space import FreeSpace
from m2t_ros.reasoning.planning.goal_selection import (
    Destination,
    find_nearest_point,
    select_goal,
    select_reachable_goal,
)
from m2t_ros.reasoning.planning.instructions import describe_path
from m2t_ros.reasoning.planning.path_planner import measure_unobserved_length, plan_path

MIN_REPORTED_UNOBSERVED_M = 0.1


class StartPose(NamedTuple):
    """Where a path begins. `heading` is a unit vector, or None if it is unknown."""

    xy: complex
    heading: complex | None = None


@dataclass(frozen=True)
class NavigationPlan:
    """All legs of a command, or none and the reason, with the text that describes them in the trace."""

    trace_step: str
    legs: tuple[Leg, ...] = ()
    no_goal_reason: NoGoalReason | None = None


def plan_navigation(
    space: FreeSpace, destinations: Sequence[Destination], start: StartPose | None, settings: RequestSettings
) -> NavigationPlan:
    """Return the plan that visits `destinations` in order. If one of them has no goal, the plan has no legs.

    Without a `start` on the mapped floor, the first leg has a goal and no path.
    """
    legs: list[Leg] = []
    steps = []
    for destination in destinations:
        plan = _plan_leg(space, destination, start, settings)
        if not plan.legs:
            return plan
        leg = plan.legs[0]
        legs.append(leg)
        steps.append(plan.trace_step)
        if leg.point:
            steps.append(f"{leg.action.capitalize()} at {format_point(*leg.point)}.")
        start = StartPose(complex(*leg.goal[:2]), cmath.rect(1, leg.goal[2]))
    return NavigationPlan("\n".join(steps), tuple(legs))


def measure_path_length(path: Sequence[tuple[float, float]]) -> float:
    """Return the length in metres of the polyline `path`."""
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def _plan_leg(
    space: FreeSpace, destination: Destination, start: StartPose | None, settings: RequestSettings
) -> NavigationPlan:
    passable_start = space.find_passable_start(start.xy) if start else None
    if start and passable_start is not None:
        reachable = select_reachable_goal(space, destination, start.xy, settings)
        if reachable:
            path_space, reachable_goal = reachable
            return _plan_path_to_goal(
                path_space, start, _create_leg(space, destination, reachable_goal), destination.row
            )

    goal = select_goal(space, destination, None, settings)
    if goal is None:
        if destination.points and select_goal(space, replace(destination, points=()), None, settings):
            step = f"No free spot is known within a reach of {settings.reach_m:g} m."
            return NavigationPlan(step, no_goal_reason=NoGoalReason.OUT_OF_REACH)
        return NavigationPlan("No free spot is known there.", no_goal_reason=NoGoalReason.NO_FREE_POSITION)
    legs = (_create_leg(space, destination, goal),)
    if start is None:
        return NavigationPlan(_format_goal(goal), legs)
    if passable_start is None:
        return NavigationPlan(f"{_format_goal(goal)} I am not on the mapped floor, so there is no path.", legs)
    unreachable_step = f"No way there is known for a robot {2 * space.radius_m:g} m wide."
    if space.can_rule_out_paths:
        return NavigationPlan(unreachable_step, no_goal_reason=NoGoalReason.UNREACHABLE)
    return NavigationPlan(f"{_format_goal(goal)} {unreachable_step}", legs)


def _create_leg(space: FreeSpace, destination: Destination, goal: Pose2D) -> Leg:
    map_object = space.scene.get_object(destination.row)
    object_id = map_object.id if map_object else None
    return Leg(destination.action, goal, object_id=object_id, point=find_nearest_point(destination.points, goal))


def _format_goal(goal: Pose2D) -> str:
    x, y, yaw = goal
    return f"Goal: {format_point(x, y)}, heading {round(math.degrees(yaw))}°."


def _plan_path_to_goal(space: FreeSpace, start: StartPose, leg: Leg, target_row: int) -> NavigationPlan:
    path = plan_path(space, start.xy, complex(*leg.goal[:2]))
    assert path is not None  # the goal was selected in the connected component of the start
    directions = describe_path(space.scene, path, start.heading, target_row, cmath.rect(1, leg.goal[2]))
    unobserved_m = measure_unobserved_length(space, path)
    if unobserved_m >= MIN_REPORTED_UNOBSERVED_M:
        directions.append(f"{unobserved_m:.1f} m of this way is over floor that has not been seen.")
    leg = replace(leg, path=tuple((xy.real, xy.imag) for xy in path.tolist()), directions=tuple(directions))
    step = f"{_format_goal(leg.goal)}\nThe way is {measure_path_length(leg.path):.1f} m long. {' '.join(directions)}"
    return NavigationPlan(step, (leg,))
