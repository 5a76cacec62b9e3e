"""The true occupancy grid of a scene, and a robot path that observes every room."""

import math
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra

from m2t_ros.cogmap.model import FREE, OCCUPIED, UNKNOWN, OccupancyGridMap
from m2t_ros.geometry.pose import Array, Pose
from m2t_ros.simulation.scene import Scene, make_planar_pose

CELL_M = 0.05
ROBOT_RADIUS_M = 0.25
OBSTACLE_HEIGHTS_M = (0.05, 1.5)


def compute_true_occupancy(scene: Scene) -> OccupancyGridMap:
    """Return the exact occupancy grid of `scene`."""
    origin = scene.walls.min(axis=(0, 1)) - 0.5
    columns, rows = np.ceil((scene.walls.max(axis=(0, 1)) + 0.5 - origin) / CELL_M).astype(int)
    inside, blocked = np.zeros((2, rows, columns), np.uint8)

    def points_to_cells(points: Array) -> Array:
        return np.asarray(np.floor((points - origin) / CELL_M), np.int32)

    cv2.fillPoly(inside, [points_to_cells(room.outline) for room in scene.rooms], 1)
    cv2.polylines(blocked, list(points_to_cells(scene.walls)), False, 1)
    for scene_object in scene.objects:
        bottom, top = (corner[2] - scene.floor_height_m for corner in scene_object.box.bounds)
        if top > OBSTACLE_HEIGHTS_M[0] and bottom < OBSTACLE_HEIGHTS_M[1]:
            cv2.fillConvexPoly(blocked, points_to_cells(scene_object.box.corners[[0, 2, 6, 4], :2]), 1)
    with_doorways = ndimage.binary_closing(inside, np.ones((5, 5)))
    free = ndimage.binary_opening(with_doorways & (blocked == 0), np.ones((4, 4)))  # excludes the cavities inside walls
    cells = np.select([free, with_doorways | (blocked > 0)], [FREE, OCCUPIED], UNKNOWN).astype(np.int8)
    return OccupancyGridMap((origin[0], origin[1]), CELL_M, cells)


def tour(scene: Scene, *, stops_per_room: int = 4, step_m: float = 0.15, turn_deg: float = 15.0) -> list[Pose]:
    """Return the base poses of a robot that drives forwards between stops and rotates by 360° at each."""
    grid = compute_true_occupancy(scene)
    clearance = ndimage.distance_transform_edt(grid.cells == FREE) * CELL_M
    components, _ = ndimage.label(clearance > ROBOT_RADIUS_M)
    drivable = components == np.bincount(components[components > 0]).argmax()
    cells = np.argwhere(drivable)
    positions = (cells[:, ::-1] + 0.5) * CELL_M + grid.origin
    cell_clearance = clearance[drivable]

    stops: list[int] = []
    for room in scene.rooms:
        mask = np.zeros(drivable.shape, np.uint8)
        cv2.fillPoly(mask, [((room.outline - grid.origin) / CELL_M).astype(np.int32)], 1)
        candidates = np.flatnonzero(mask[drivable])
        selected = list(candidates[_select_stops(positions[candidates], cell_clearance[candidates], stops_per_room)])
        while selected:
            selected.sort(key=lambda stop: -math.dist(positions[stop], positions[stops[-1] if stops else 0]))
            stops.append(selected.pop())

    graph = _build_grid_graph(drivable, 1 + 0.3 / cell_clearance)
    legs = []
    for start, end in pairwise(stops):
        previous = dijkstra(graph, directed=False, indices=end, return_predecessors=True)[1]
        route = [start]
        while route[-1] != end:
            route.append(previous[route[-1]])
        legs.append(positions[route][_simplify_route(cells[route], clearance)])
    moves = _generate_poses(positions[stops[0]], legs, step_m, math.radians(turn_deg))
    return [make_planar_pose(x, y, scene.floor_height_m, yaw) for (x, y), yaw in moves]


def _select_stops(positions: Array, clearance: Array, count: int) -> list[int]:
    """Return the indices of `count` positions, by farthest-point sampling weighted by clearance."""
    selected = [int(clearance.argmax())]
    while len(selected) < count:
        distances = np.linalg.norm(positions[:, None] - positions[selected], axis=2).min(axis=1)
        selected.append(int((np.sqrt(distances) * np.minimum(clearance, 1.2)).argmax()))
    return selected


def _build_grid_graph(drivable: Array, costs: Array) -> object:
    index = np.full(drivable.shape, -1)
    index[drivable] = np.arange(len(costs))
    edges = []
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        neighbour = np.roll(index, step, axis=(0, 1))[drivable]
        sources = np.flatnonzero(neighbour >= 0)
        edges.append((costs[sources] * math.hypot(*step), sources, neighbour[sources]))
    weights, starts, ends = map(np.concatenate, zip(*edges, strict=True))
    return coo_matrix((weights, (starts, ends)), shape=(len(costs), len(costs))).tocsr()


def _simplify_route(route: Array, clearance: Array) -> list[int]:
    """Return the indices of the waypoints of `route` that remain after shortcuts which preserve the clearance."""

    def is_clear(start: int, end: int) -> bool:
        line = np.linspace(route[start], route[end], 2 * (end - start)).round().astype(int)
        min_clearance = max(ROBOT_RADIUS_M, min(0.5, 0.9 * clearance[tuple(route[start : end + 1].T)].min()))
        return bool(clearance[tuple(line.T)].min() >= min_clearance)

    corners = [0]
    while (start := corners[-1]) < len(route) - 1:
        corners.append(next((end for end in range(len(route) - 1, start, -3) if is_clear(start, end)), start + 1))
    return corners


def _generate_poses(
    position: Array, legs: list[Array], step_m: float, max_turn: float
) -> Iterator[tuple[Array, float]]:
    def interpolate_steps(start: float, change: float, max_step: float) -> Array:
        return np.linspace(start, start + change, math.ceil(abs(change) / max_step) + 1)[1:]

    yaw = 0.0
    for leg in [position[None], *legs]:
        for target in leg[1:]:
            offset, distance = target - position, math.dist(position, target)
            change = math.remainder(math.atan2(offset[1], offset[0]) - yaw, math.tau)
            yield from ((position, heading) for heading in interpolate_steps(yaw, change, max_turn))
            yaw += change
            yield from ((position + offset * fraction, yaw) for fraction in interpolate_steps(0, 1, step_m / distance))
            position = target
        yield from ((position, heading) for heading in interpolate_steps(yaw, math.tau, max_turn))
