"""Computes the object boxes of a ScanNet scan from the mesh vertices that its annotation assigns to each object."""

import re
from pathlib import Path

import cv2
import numpy as np

from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject
from m2t_ros.errors import require_extra
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array
from m2t_ros.training.importers.files import read_json

AGGREGATION_SUFFIX = ".aggregation.json"
MESH_SUFFIX = "_vh_clean_2.ply"
SEGMENTS_SUFFIX = "_vh_clean_2.0.010000.segs.json"
FLOOR_CELL_SIZE_M = 0.05


def load_scannet(aggregation_path: Path) -> CogMap:
    """Return the map of a scan. As in the benchmarks, its boxes are aligned with the scan's `axisAlignment`.

    The frame is that of SQA3D's poses: the mesh's axes, with the origin at the bottom centre of the mesh's bounds.
    Raises OSError, KeyError or ValueError if a file of the scan is missing or invalid.
    """
    points, colors = _read_vertices(_get_scan_file(aggregation_path, MESH_SUFFIX))
    segment_ids = np.array(read_json(_get_scan_file(aggregation_path, SEGMENTS_SUFFIX))["segIndices"])
    if len(segment_ids) != len(points):
        raise ValueError(f"its mesh has {len(points)} vertices, but its segs.json has {len(segment_ids)} segIndices")
    axes = _read_room_axes(_get_scan_file(aggregation_path, ".txt"))
    aligned_points = (points - _compute_origin(points)) @ axes
    objects = []
    for group in read_json(aggregation_path)["segGroups"]:
        mask = np.isin(segment_ids, group["segments"])
        if mask.any():
            box = OrientedBox.from_bounds(aligned_points[mask].min(axis=0), aligned_points[mask].max(axis=0), axes)
            red, green, blue = map(round, np.median(colors[mask], axis=0).tolist())
            objects.append(MapObject(int(group["objectId"]), group["label"].strip(), box, color=(red, green, blue)))
    return CogMap(tuple(objects), FloorPlan(area_m2=_compute_footprint_area_m2(aligned_points[:, :2])))


def get_origin_in_scan(annotation_path: Path) -> Array:
    """Return the origin of a scene's map in the frame of its camera poses. It is zero except for ScanNet."""
    if not annotation_path.name.endswith(AGGREGATION_SUFFIX):
        return np.zeros(3)
    points, _ = _read_vertices(_get_scan_file(annotation_path, MESH_SUFFIX))
    return _compute_origin(points)


def _get_scan_file(aggregation_path: Path, suffix: str) -> Path:
    return aggregation_path.with_name(aggregation_path.name.removesuffix(AGGREGATION_SUFFIX) + suffix)


def _compute_origin(points: Array) -> Array:
    low, high = points.min(axis=0), points.max(axis=0)
    return np.append((low + high)[:2] / 2, low[2])


def _read_vertices(path: Path) -> tuple[Array, Array]:
    """Return the positions and RGB colours of the vertices in a PLY file."""
    with require_extra("eval"):
        from trimesh.exchange.ply import load_ply
    with path.open("rb") as file:
        mesh = load_ply(file, skip_materials=True)
    return mesh["vertices"].astype(float), mesh["vertex_colors"][:, :3]


def _read_room_axes(path: Path) -> Array:
    match = re.search(r"axisAlignment\s*=(.*)", path.read_text())
    return np.array(match[1].split(), float).reshape(4, 4)[:3, :3].T if match else np.eye(3)


def _compute_footprint_area_m2(xy: Array) -> float:
    """Return the area within the outer contours of the points `xy`."""
    cells = np.rint((xy - xy.min(axis=0)) / FLOOR_CELL_SIZE_M).astype(int)
    grid = np.zeros(cells.max(axis=0) + 1, np.uint8)
    grid[tuple(cells.T)] = 1
    closed_grid = cv2.morphologyEx(grid, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(closed_grid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sum(map(cv2.contourArea, contours)) * FLOOR_CELL_SIZE_M**2
