"""Describes a path as driving instructions."""

import cmath
import math
from itertools import pairwise

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.robot import get_obstacle_mask
from m2t_ros.reasoning.spatial.scene_index import NO_ROW, SceneIndex

MIN_TURN_DEG = 1.0
MIN_SEGMENT_LENGTH_M = 0.05
MAX_LANDMARK_DISTANCE_M = 1.2
MIN_LANDMARK_AREA_M2 = 0.15


def describe_path(
    scene: SceneIndex, path: Array, heading: complex | None, target_row: int, goal_heading: complex
) -> list[str]:
    """Return one instruction for each turn and each segment of `path`, and a last one to `goal_heading`.

    Without a `heading`, the first turn is given as an angle from the map's x axis.
    """
    instructions = []
    mentioned_rows = {target_row}
    for start, end in pairwise(path.tolist()):
        if abs(end - start) < MIN_SEGMENT_LENGTH_M:
            continue
        turn = _describe_turn(heading, end - start)
        if turn:
            instructions.append(f"{turn}.")
        instructions.append(f"Go {abs(end - start):.2f} m{_describe_landmark(scene, start, end, mentioned_rows)}.")
        heading = end - start
    if target_row != NO_ROW:
        turn = _describe_turn(heading, goal_heading)
        name = scene.format_name(target_row)
        instructions.append(f"{turn} to face {name}." if turn else f"Ahead is {name}.")
    return instructions


def _describe_turn(heading: complex | None, direction: complex) -> str:
    """Return the turn from `heading` to `direction`, or an empty string if it is under `MIN_TURN_DEG`."""
    turn_deg = math.degrees(cmath.phase(direction / (heading or 1)))
    if heading is None:
        return f"Head {round(turn_deg)}° from the x axis"
    if abs(turn_deg) < MIN_TURN_DEG:
        return ""
    return f"Turn {abs(turn_deg):.0f}° {'left' if turn_deg > 0 else 'right'}"


def _describe_landmark(scene: SceneIndex, start: complex, end: complex, mentioned_rows: set[int]) -> str:
    """Return a clause on the largest obstacle beside the segment that is not in `mentioned_rows`, and add it there."""
    boxes = scene.boxes
    segment = BoxArray.from_segments(np.array([start]), np.array([end]), 0, 0)[0]
    positions = (boxes.xy - start) / (end - start)  # 0 at `start` and 1 at `end`
    is_landmark = (positions.real > 0) & (positions.real < 1)
    is_landmark &= boxes.compute_distance(segment.find_nearest_point(boxes.xy)) < MAX_LANDMARK_DISTANCE_M
    is_landmark &= (boxes.area > MIN_LANDMARK_AREA_M2) & get_obstacle_mask(scene) & ~scene.get_category_mask("wall")
    rows = [row for row in np.flatnonzero(is_landmark) if row not in mentioned_rows]
    if not rows:
        return ""
    row = int(rows[boxes.area[rows].argmax()])
    mentioned_rows.add(row)
    return f", with {scene.format_name(row)} on the {'left' if positions[row].imag > 0 else 'right'}"
