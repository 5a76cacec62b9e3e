"""The Metric-CogMap in the two forms of Map2Thought's appendix B: cells of a square grid, and metres."""

from collections.abc import Collection
from typing import Any

import numpy as np

from m2t_ros.cogmap.model import CogMap
from m2t_ros.geometry.pose import Array

GRID_SIZE = 20


def compute_plan_bounds(cogmap: CogMap) -> tuple[Array, Array]:
    """Return the minimum and maximum (x, y) of the objects, rooms and walls. Both are zero for an empty map."""
    object_bounds = np.reshape([map_object.box.bounds for map_object in cogmap.objects], (-1, 3))
    outlines = [region.outline for region in cogmap.floor.regions]
    points = np.concatenate([object_bounds[:, :2], cogmap.floor.walls.reshape(-1, 2), *outlines])
    if not len(points):
        return np.zeros(2), np.zeros(2)
    return points.min(axis=0), points.max(axis=0)


def build_metric_cogmap(cogmap: CogMap, labels: Collection[str] | None = None, size: int = GRID_SIZE) -> dict[str, Any]:
    """Return the objects grouped by label, with axis-aligned boxes in metres and in cells of a `size` x `size` grid.

    `labels` selects the objects. The grid always spans the whole map.
    """
    lower, upper = compute_plan_bounds(cogmap)
    side_m = float((upper - lower).max()) or 1.0
    origin = (lower + upper - side_m) / 2

    def points_to_cells(points: Array) -> Array:
        cells = np.floor((points[..., :2] - origin) / side_m * size)
        return np.asarray(np.clip(cells, 0, size - 1), int)

    objects_by_label: dict[str, list[dict[str, Any]]] = {}
    for map_object in cogmap.objects:
        if labels is not None and map_object.label not in labels:
            continue
        bounds = np.array(map_object.box.bounds)
        objects_by_label.setdefault(map_object.label, []).append(
            {
                "instance_id": map_object.id,
                "grid_position": points_to_cells(map_object.box.center).tolist(),
                "grid_box_position": points_to_cells(bounds).T.tolist(),
                "centroid": map_object.box.center.round(2).tolist(),
                "bounding_box_size": (bounds[1] - bounds[0]).round(2).tolist(),
            }
        )
    x_bound, y_bound = np.column_stack([origin, origin + side_m]).round(3).tolist()
    return {
        "grid_size": size,
        "room_size": (upper - lower).round(2).tolist(),
        "room_x_bound": x_bound,
        "room_y_bound": y_bound,
        "objects": objects_by_label,
    }
