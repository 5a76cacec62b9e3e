"""Reduces the box of a candidate to a part of it, such as its top or its left side."""

from dataclasses import replace

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.grounding.candidates import Candidates
from m2t_ros.reasoning.query import SIDE_DEGREES, Part
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.facing_direction import QUARTER_TURNS, estimate_facing_directions
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

SIDE_PARTS = ("front", "back", "left", "right")
VERTICAL_FACE_PARTS = (*SIDE_PARTS, "edge", "end")
SURFACE_CENTERED_CATEGORIES = ("table", "desk", "counter", "bed")  # "the middle of the table" is on its top
ROOM_PARTS = ("center", "edge", "end", "corner")  # a room has no intrinsic front, and its height is not mapped


def extract_unique_part(scene: SceneIndex, candidates: Candidates, part: Part) -> Candidates:
    """Return `candidates` with each box replaced by `part`. Left and right are as seen from in front of the object.

    A box has several edges, ends and corners, so those leave it whole for `split_repeated_part`.
    """
    boxes = candidates.boxes
    match part:
        case "top":
            boxes = replace(boxes, bottom=boxes.top)
        case "bottom":
            boxes = replace(boxes, top=boxes.bottom)
        case "center":
            is_surface = scene.get_category_mask(*SURFACE_CENTERED_CATEGORIES)[candidates.rows]
            center_z = np.where(is_surface, boxes.top, boxes.center_z)
            boxes = BoxArray.from_segments(boxes.xy, boxes.xy, center_z, center_z)
        case "front" | "back" | "left" | "right":
            normals = estimate_facing_directions(scene, candidates.rows) * np.exp(1j * np.radians(SIDE_DEGREES[part]))
            boxes = _extract_faces(boxes, -normals if part in ("left", "right") else normals)
    return replace(candidates, boxes=boxes)


def split_repeated_part(candidates: Candidates, part: Part | None) -> Candidates:
    """Return one candidate for each edge, end or corner of each box, or `candidates` for any other `part`."""
    boxes = candidates.boxes
    match part:
        case "edge":
            pieces = [_extract_faces(boxes, boxes.axis * rotation) for rotation in QUARTER_TURNS]
        case "end":
            pieces = [_extract_faces(boxes, boxes.axis), _extract_faces(boxes, -boxes.axis)]
        case "corner":
            pieces = [BoxArray.from_segments(xy, xy, boxes.bottom, boxes.top) for xy in boxes.corners]
        case _:
            return candidates
    return Candidates.concatenate([replace(candidates, boxes=piece) for piece in pieces])


def get_face_normal(face: BoxArray) -> complex:
    """Return the outward normal of one vertical face that this module extracted."""
    return complex(face.axis * -1j)


def _extract_faces(boxes: BoxArray, normals: Array) -> BoxArray:
    centers = boxes.xy + normals * boxes.compute_half_extent(normals)
    axes = normals * 1j
    return BoxArray(centers, axes, boxes.compute_half_extent(axes), np.zeros(len(boxes)), boxes.bottom, boxes.top)
