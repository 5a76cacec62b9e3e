"""Plans collision-free paths of few straight segments, which prefer clearance and observed floor.

SciPy is imported where it is used, because it loads slowly and most answers need no path.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.planning.free_space import CellIndices, FreeSpace, Window

# Costs per metre, in addition to the base cost of 1.
UNOBSERVED_COST = 4.0
PROXIMITY_COST = 1.0

INITIAL_SEARCH_MARGIN_M = 4.0  # around start and goal; it grows until the window contains a path
MAX_SHORTCUT_COST = 0.15  # the extra cost that a straight segment may have over the grid path that it replaces
NEIGHBOR_OFFSETS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])  # half of the 8-neighborhood; the graph is undirected


def plan_path(space: FreeSpace, start: complex, goal: complex) -> Array | None:
    """Return the waypoints from `start` to `goal`, or None if they are not connected.

    The path keeps the robot's radius from obstacles, except on a first segment that leaves a start in collision.
    """
    passable_start = space.find_passable_start(start)
    if passable_start is None:
        return None
    component = space.component_labels[space.to_cell_indices(passable_start)]
    if component == 0 or component != space.component_labels[space.to_cell_indices(goal)]:
        return None
    margin_m = INITIAL_SEARCH_MARGIN_M
    grid_path = None
    while grid_path is None:
        window = space.get_window(np.array([passable_start, goal]), margin_m)
        grid_path = _search_grid_path(space, window, passable_start, goal)
        margin_m *= 4
    waypoints = _simplify_path(space, *grid_path)
    return waypoints if passable_start == start else np.append(start, waypoints)


def measure_unobserved_length(space: FreeSpace, path: Array) -> float:
    """Return the length in metres of the part of `path` that crosses unobserved floor."""
    lengths = (
        abs(end - start) * (~space.is_observed[space.sample_line(start, end)]).mean() for start, end in pairwise(path)
    )
    return float(sum(lengths))


def _compute_cost_per_metre(space: FreeSpace, cells: Window | CellIndices) -> Array:
    costs = 1 + PROXIMITY_COST * space.compute_proximity_cost(cells) + UNOBSERVED_COST * ~space.is_observed[cells]
    return np.where(space.can_pass[cells], costs, np.inf)


def _build_grid_graph(space: FreeSpace, window: Window) -> tuple[Any, Array]:
    """Return the sparse graph of the passable cells, and their node ids on the padded `window` (else -1)."""
    from scipy.sparse import csr_matrix

    is_passable = space.can_pass[window]
    costs = _compute_cost_per_metre(space, window)[is_passable]
    rows, columns = np.nonzero(np.pad(is_passable, 1))
    node_ids = np.full(np.add(is_passable.shape, 2), -1, np.int32)
    node_ids[rows, columns] = np.arange(len(rows))

    neighbor_rows = rows[:, None] + NEIGHBOR_OFFSETS[:, 0]
    neighbor_columns = columns[:, None] + NEIGHBOR_OFFSETS[:, 1]
    neighbor_ids = node_ids[neighbor_rows, neighbor_columns]
    cuts_no_corner = (node_ids[neighbor_rows, columns[:, None]] >= 0) & (node_ids[rows[:, None], neighbor_columns] >= 0)
    has_edge = (neighbor_ids >= 0) & cuts_no_corner
    weights = (costs[:, None] + costs[neighbor_ids]) / 2 * np.hypot(*NEIGHBOR_OFFSETS.T) * space.resolution_m
    row_pointers = np.append(0, has_edge.sum(axis=1).cumsum())
    return csr_matrix((weights[has_edge], neighbor_ids[has_edge], row_pointers), (len(rows), len(rows))), node_ids


def _search_grid_path(space: FreeSpace, window: Window, start: complex, goal: complex) -> tuple[Array, Array] | None:
    """Return the points of the cheapest path within `window` and their cumulative costs, or None without a path."""
    from scipy.sparse.csgraph import dijkstra

    graph, node_ids = _build_grid_graph(space, window)
    rows, columns = space.to_cell_indices(np.array([start, goal]))
    start_id, goal_id = node_ids[rows - window[0].start + 1, columns - window[1].start + 1]
    costs, predecessors = dijkstra(graph, directed=False, indices=start_id, return_predecessors=True)
    if np.isinf(costs[goal_id]):
        return None
    path_ids = [goal_id]
    while path_ids[-1] != start_id:
        path_ids.append(predecessors[path_ids[-1]])
    path_ids.reverse()
    points = np.array([start, *space.get_cell_centers(window)[space.can_pass[window]][path_ids], goal])
    return points, np.array([0, *costs[path_ids], costs[goal_id] + space.resolution_m])


def _simplify_path(space: FreeSpace, points: Array, cumulative_costs: Array) -> Array:
    """Split as in Douglas-Peucker until each part can be a straight segment, and drop redundant waypoints."""

    def can_shortcut(first: int, last: int) -> bool:
        cells = space.sample_line(points[first], points[last])
        cost = _compute_cost_per_metre(space, cells).mean() * abs(points[last] - points[first])
        return bool(last - first < 2 or cost <= cumulative_costs[last] - cumulative_costs[first] + MAX_SHORTCUT_COST)

    waypoint_indices = [0]
    pending_indices = [len(points) - 1]
    while pending_indices:
        first = waypoint_indices[-1]
        last = pending_indices[-1]
        if can_shortcut(first, last):
            waypoint_indices.append(pending_indices.pop())
            while len(waypoint_indices) > 2 and can_shortcut(waypoint_indices[-3], last):
                del waypoint_indices[-2]
        else:
            lateral_offsets = ((points[first + 1 : last] - points[first]) * np.conj(points[last] - points[first])).imag
            pending_indices.append(first + 1 + int(np.abs(lateral_offsets).argmax()))
    return points[waypoint_indices]
