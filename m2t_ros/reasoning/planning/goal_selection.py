"""Selects the pose at which the robot stops. With a `start`, only poses that are reachable from it are considered."""

from dataclasses import dataclass

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import LegAction, Point3D, Pose2D
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.planning.free_space import INFLATION_M, FreeSpace
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, SceneIndex, compute_distance_to_region

GAP_TOLERANCE_M = 1.2  # by which the gap between the robot's rim and an object may exceed the standoff
MAX_POINT_OFFSET_M = 1.0  # from a requested point that is occupied to its goal
DISCONNECTED_COST = 1.0  # without a start, of a position outside the largest connected component
PROXIMITY_COST = 0.7  # of a position without spare clearance, which a navigation stack may reject
MAX_CROSS_ROOM_DISTANCE_M = 1.0
ROOM_CELL_STRIDE = 3


@dataclass(frozen=True, eq=False)
class Destination:
    """Where one leg ends: at an object, in a room, or, if `row` is `NO_ROW` and `box` has no area, at a point."""

    box: BoxArray  # one box
    row: int = NO_ROW
    action: LegAction = "go"
    side_normal: complex | None = None  # the goal must lie on this side of `box`
    points: tuple[Point3D, ...] = ()  # one of these must be within the arm's reach
    heading: complex | None = None  # at a point; by default, the direction of travel


def select_goal(
    space: FreeSpace, destination: Destination, start: complex | None, settings: RequestSettings
) -> Pose2D | None:
    """Return the cheapest free pose at `destination`, or None if there is none."""
    if destination.row != NO_ROW:
        return _select_object_goal(space, destination, start, settings)
    if destination.box.area > 0:
        return _select_room_goal(space, destination.box, start)
    return _select_point_goal(space, destination, start)


def select_reachable_goal(
    space: FreeSpace, destination: Destination, start_xy: complex, settings: RequestSettings
) -> tuple[FreeSpace, Pose2D] | None:
    """Return a goal that is reachable from `start_xy`, with the coarsest space that has a path to it, or None.

    A goal that is outside the object's room, such as in front of a doorway that is too narrow, does not count.
    """
    for candidate_space in space.iterate_resolutions():
        start = candidate_space.find_passable_start(start_xy)
        goal = None if start is None else select_goal(candidate_space, destination, start, settings)
        if goal and _is_in_same_room(space.scene, destination, goal):
            return candidate_space, goal
    return None


def find_nearest_point(points: tuple[Point3D, ...], goal: Pose2D) -> Point3D | None:
    """Return the one of `points` that is horizontally nearest to `goal`, or None if there are none."""
    return min(points, key=lambda point: abs(complex(*point[:2]) - complex(*goal[:2])), default=None)


def _is_in_same_room(scene: SceneIndex, destination: Destination, goal: Pose2D) -> bool:
    """Return whether `goal` is in the object's room, or within `MAX_CROSS_ROOM_DISTANCE_M` of the object."""
    xy = complex(*goal[:2])
    if destination.row == NO_ROW or destination.box.compute_distance(xy) <= MAX_CROSS_ROOM_DISTANCE_M:
        return True
    return bool(scene.find_room_indices(np.array([xy]))[0] == scene.room_indices[destination.row])


def _select_object_goal(
    space: FreeSpace, destination: Destination, start: complex | None, settings: RequestSettings
) -> Pose2D | None:
    """Return a pose that faces the object, or its nearest point, with no wall between them."""
    scene = space.scene
    target = destination.box
    max_gap_m = settings.standoff_m + GAP_TOLERANCE_M
    max_distance_m = space.radius_m + max_gap_m
    proximity_weight = PROXIMITY_COST * min(settings.standoff_m / INFLATION_M, 1)  # or it would override the standoff
    positions, costs = _list_stop_positions(space, target, max_distance_m, start, 1, proximity_weight)
    gaps = target.compute_distance(positions) - space.radius_m
    center_distances = np.abs(positions - target.xy)

    walls = scene.mapped_walls
    walls = walls[walls.compute_distance(target.xy) < max_distance_m + 1.5 * target.half_length]
    entry, exit_ = walls.intersect_line(positions[:, None], target.xy)
    target_depth_behind_wall_m = (1 - exit_) * center_distances[:, None]
    is_behind_wall = ((entry <= exit_) & (entry > 0) & (target_depth_behind_wall_m > 0.1)).any(axis=1)
    is_valid = ~is_behind_wall & (gaps > 0) & (gaps <= max_gap_m)
    if destination.side_normal is not None:
        side_offsets = (positions - target.xy) / destination.side_normal
        is_valid &= side_offsets.real > 0
        costs += np.maximum(np.abs(side_offsets.imag) - target.half_length, 0)  # prefer the area in front of the face

    room = scene.rooms[scene.find_room_indices(target.xy[None])[0]]
    travel_m = np.abs(positions - (room.xy if start is None else start))
    standoff_error_m = np.abs(gaps - settings.standoff_m)
    costs += standoff_error_m + 0.3 * center_distances + 0.2 * travel_m + room.compute_distance(positions)
    if not destination.points:
        return _select_cheapest_pose(positions[is_valid], costs[is_valid], np.asarray(target.xy))

    is_valid &= gaps <= settings.reach_m
    positions = positions[is_valid]
    points = np.array([complex(x, y) for x, y, _ in destination.points])
    nearest_points = points[np.abs(positions[:, None] - points).argmin(axis=1)]
    is_in_reach = np.abs(positions - nearest_points) - space.radius_m <= settings.reach_m
    return _select_cheapest_pose(positions[is_in_reach], costs[is_valid][is_in_reach], nearest_points[is_in_reach])


def _select_room_goal(space: FreeSpace, room: BoxArray, start: complex | None) -> Pose2D | None:
    positions, costs = _list_stop_positions(space, room, 0.0, start, ROOM_CELL_STRIDE)
    regions = space.scene.cogmap.floor.regions
    if regions:
        region = regions[np.abs(space.scene.rooms.xy - room.xy).argmin()]
        is_inside = compute_distance_to_region(region, positions) == 0
        positions = positions[is_inside]
        costs = costs[is_inside]
    return _select_cheapest_pose(positions, costs + np.abs(positions - room.xy), room.xy)


def _select_point_goal(space: FreeSpace, destination: Destination, start: complex | None) -> Pose2D | None:
    """Return the point itself if the robot can stop there, and otherwise the nearest free position on its side."""
    xy = complex(destination.box.xy)
    cell = space.to_cell_indices(xy)
    if space.can_stop[cell]:
        if start is not None and space.component_labels[cell] != space.component_labels[space.to_cell_indices(start)]:
            return None
        heading = destination.heading or (1 if start is None else xy - start)
        return xy.real, xy.imag, float(np.angle(heading))
    positions, _ = _list_stop_positions(space, destination.box, MAX_POINT_OFFSET_M, start, cell_stride=1)
    entry, exit_ = space.scene.mapped_walls.intersect_line(positions[:, None], xy)
    is_behind_wall = ((entry <= exit_) & (entry > 0) & (exit_ < 0.99)).any(axis=1)
    positions = positions[~is_behind_wall & (np.abs(positions - xy) <= MAX_POINT_OFFSET_M)]
    faced_xy = positions + destination.heading if destination.heading else np.asarray(xy)
    return _select_cheapest_pose(positions, np.abs(positions - xy), faced_xy)


def _list_stop_positions(
    space: FreeSpace,
    box: BoxArray,
    margin_m: float,
    start: complex | None,
    cell_stride: int,
    proximity_weight: float = PROXIMITY_COST,
) -> tuple[Array, Array]:
    """Return the cell centers within `margin_m` of the bounds of `box` where the robot can stop, and their costs."""
    window = space.get_window(box.corners, margin_m)
    stride = np.s_[::cell_stride, ::cell_stride]
    component = space.largest_component if start is None else space.component_labels[space.to_cell_indices(start)]
    is_connected = space.component_labels[window][stride] == component
    is_valid = space.can_stop[window][stride] & (is_connected | (start is None))
    costs = DISCONNECTED_COST * ~is_connected + proximity_weight * space.compute_proximity_cost(window)[stride] ** 2
    return space.get_cell_centers(window)[stride][is_valid], costs[is_valid]


def _select_cheapest_pose(positions: Array, costs: Array, faced_xy: Array) -> Pose2D | None:
    if not len(positions):
        return None
    index = costs.argmin()
    position = positions[index]
    yaw = np.angle(np.broadcast_to(faced_xy, positions.shape)[index] - position)
    return float(position.real), float(position.imag), float(yaw)
