"""Segments the observed free space into rooms, in a raster that is aligned with the walls."""

import math

import cv2
import numpy as np

from m2t_ros.config import FloorConfig
from m2t_ros.geometry.pose import Array
from m2t_ros.mapping.floor.raster import (
    CELL_M,
    close_mask,
    dilate_mask,
    label_components,
    metres_to_cells,
    open_mask,
    select_marked_components,
)

MAX_HEADING_POINT_COUNT = 3000
MIN_WALL_LENGTH_M = 0.5
CAMERA_PATH_RADIUS_M = 0.3
MIN_SEED_AREA_M2 = 0.4
FURNITURE_DEPTH_M = 0.7


def estimate_wall_heading(points: Array) -> float:
    """Return the yaw, within about 45 degrees of 0, at which `points` (n, 2) best align with both axes."""
    if not len(points):
        return 0.0
    points = points[:: len(points) // MAX_HEADING_POINT_COUNT + 1]
    complex_points = points[:, 0] + 1j * points[:, 1]

    def score_alignment(heading: float) -> float:
        """Return the sum of squared histogram counts along both axes, which is largest for sharp peaks."""
        rotated_points = complex_points * np.exp(-1j * heading) / (2 * CELL_M)
        score = 0.0
        for coordinates in (rotated_points.real, rotated_points.imag):
            histogram = np.bincount((coordinates - coordinates.min()).astype(int))
            score += float((histogram**2).sum())
        return score

    coarse_heading = max(np.radians(np.arange(-45, 45)), key=score_alignment)
    fine_offsets = np.radians(sorted(np.arange(-6, 7) / 10, key=abs))  # the smallest offset wins a tie
    return float(max(coarse_heading + fine_offsets, key=score_alignment))


def find_wall_openings(walls: Array, hits: Array, visited: Array, max_width_m: float) -> Array:
    """Return a mask of lines across the windows and doorways in straight walls that the camera never crossed.

    `hits` also marks low surfaces, such as the sill that continues a wall below a window that reaches a corner.
    """
    thick_walls = dilate_mask(walls, 1)
    walls_and_sills = thick_walls | dilate_mask(hits, 1)
    camera_path = dilate_mask(visited, metres_to_cells(CAMERA_PATH_RADIUS_M))
    openings = np.zeros_like(walls)
    for direction in np.eye(2, dtype=int):
        wall_radii = direction * (metres_to_cells(MIN_WALL_LENGTH_M / 2) + 1)
        gap_radii = direction * metres_to_cells(max_width_m / 2)
        straight_walls = open_mask(thick_walls, *wall_radii)
        continued_walls = select_marked_components(open_mask(walls_and_sills, *wall_radii), straight_walls)
        gaps = (close_mask(straight_walls, *gap_radii) | continued_walls) & ~thick_walls
        openings |= gaps & ~select_marked_components(gaps, camera_path)
    return dilate_mask(openings, 1)


def segment_rooms(
    free_space: Array, walls: Array, openings: Array, furniture: Array, visited: Array, config: FloorConfig
) -> Array:
    """Return each cell's room number, from 1, or 0 outside all rooms.

    Each room grows from a seed region whose clearance is too large for a doorway.
    """
    barriers = close_mask(walls | openings, 2)
    clearance_m = cv2.distanceTransform((~barriers).view(np.uint8), cv2.DIST_L2, 5) * CELL_M
    labels, areas_m2 = label_components(free_space & (clearance_m > config.max_doorway_width_m / 2))
    rooms: Array = np.where(areas_m2 >= MIN_SEED_AREA_M2, np.arange(len(areas_m2), dtype=np.int32), 0)[labels]
    passable = free_space & ~barriers
    _grow_rooms(rooms, passable, config.max_doorway_width_m + 2 * CELL_M)  # into the corners
    _add_unassigned_rooms(rooms, passable, visited, config.min_room_area_m2)  # narrow corridors
    _grow_rooms(rooms, passable, math.inf)  # into alcoves
    _add_unassigned_rooms(rooms, passable, passable, config.min_room_area_m2)
    _grow_rooms(rooms, (free_space & ~walls) | furniture, FURNITURE_DEPTH_M)
    _grow_rooms(rooms, walls, CELL_M)
    return rooms


def _add_unassigned_rooms(rooms: Array, passable: Array, markers: Array, min_area_m2: float) -> None:
    """Give a new room number, in place, to each unassigned component that has `min_area_m2` and contains a marker."""
    unassigned = passable & (rooms == 0)
    labels, areas_m2 = label_components(unassigned)
    is_room = np.zeros(len(areas_m2), bool)
    is_room[labels[markers & unassigned]] = True
    is_room &= areas_m2 >= min_area_m2
    rooms[unassigned] = np.where(is_room, rooms.max() + np.cumsum(is_room), 0)[labels[unassigned]]


def _grow_rooms(rooms: Array, passable: Array, max_distance_m: float) -> None:
    """Grow all rooms in place by breadth-first search. The raster's border must not be passable."""
    unassigned = passable & (rooms == 0)
    frontier = np.flatnonzero(dilate_mask(unassigned, 1) & (rooms > 0))
    flat_rooms = rooms.ravel()
    flat_unassigned = unassigned.ravel()
    distance_cells = 1
    while len(frontier) and distance_cells * CELL_M <= max_distance_m:
        next_frontier = []
        for offset in (1, -1, rooms.shape[1], -rooms.shape[1]):
            sources = frontier[flat_unassigned[frontier + offset]]
            targets = sources + offset
            flat_rooms[targets] = flat_rooms[sources]
            flat_unassigned[targets] = False
            next_frontier.append(targets)
        frontier = np.concatenate(next_frontier)
        distance_cells += 1
