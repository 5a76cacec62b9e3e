"""Infers the intrinsic front of objects from their shape, the walls and their neighbors."""

from typing import NamedTuple

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.box_array import BoxArray, normalize_complex, select_neighbor_indices
from m2t_ros.reasoning.spatial.scene_index import SceneIndex


class FacingPrior(NamedTuple):
    """Objects of `categories` face nearby objects of `neighbor_categories`; with a negative `weight`, face away."""

    categories: tuple[str, ...]
    neighbor_categories: tuple[str, ...]
    weight: float
    range_m: float


QUARTER_TURNS = np.array([1, 1j, -1, -1j])
NARROW_FRONT_CATEGORIES = ("bed", "toilet")  # the front is the shorter side of the footprint
FRONTED_CATEGORIES = (
    "sofa", "chair", "bed", "toilet", "screen", "shelf", "cabinet", "wardrobe", "dresser", "refrigerator", "stove",
    "piano", "fireplace", "desk", "sink", "door", "window", "picture", "mirror", "board",
)  # fmt: skip
FACING_PRIORS = (
    FacingPrior(("chair", "stool"), ("table", "desk", "counter"), weight=3.0, range_m=0.7),
    FacingPrior(("desk", "monitor", "keyboard", "laptop"), ("chair",), weight=0.8, range_m=0.9),
    FacingPrior(("bed",), ("pillow", "nightstand"), weight=-1.5, range_m=1.3),
    FacingPrior(("sofa",), ("coffee table", "tv"), weight=1.0, range_m=2.0),
    FacingPrior(("pillow",), ("bed", "sofa"), weight=3.0, range_m=0.1),
)


def estimate_facing_directions(scene: SceneIndex, rows: Array) -> Array:
    """Return for each of `rows` the unit normal of its front, which is one of the four sides of its footprint."""
    boxes = scene.boxes[rows]
    normals = boxes.axis[:, None] * QUARTER_TURNS

    elongation = 1 - (boxes.half_width + 0.02) / (boxes.half_length + 0.02)
    elongation[scene.get_category_mask(*NARROW_FRONT_CATEGORIES)[rows]] *= -1
    scores = 2.0 * elongation[:, None] * np.abs(QUARTER_TURNS.imag)

    to_room_center = scene.rooms.xy[scene.room_indices[rows]] - boxes.xy
    scores += (normals.conj() * (to_room_center / (np.abs(to_room_center) + 0.5))[:, None]).real
    scores += 1.5 * _score_wall_behind(scene.walls, boxes, normals)

    for prior in FACING_PRIORS:
        applies = scene.get_category_mask(*prior.categories)[rows]
        if applies.any() and scene.get_category_mask(*prior.neighbor_categories).any():
            scores[applies] += _score_facing_prior(scene, prior, boxes[applies], normals[applies])
    return np.asarray(normals[np.arange(len(rows)), scores.argmax(axis=1)])


def _score_wall_behind(walls: BoxArray, boxes: BoxArray, normals: Array) -> Array:
    """Return for each normal how closely a parallel wall adjoins the opposite side."""
    walls = walls[select_neighbor_indices(boxes, walls)][:, None]
    back_centers = boxes.xy[:, None] - normals * boxes[:, None].compute_half_extent(normals)
    parallelism = np.abs((normals[..., None] * walls.axis.conj()).imag)
    return np.asarray((parallelism / (1 + (walls.compute_distance(back_centers[..., None]) / 0.3) ** 2)).max(axis=-1))


def _score_facing_prior(scene: SceneIndex, prior: FacingPrior, boxes: BoxArray, normals: Array) -> Array:
    neighbors = scene.boxes[scene.get_category_mask(*prior.neighbor_categories)]
    neighbors = neighbors[select_neighbor_indices(boxes, neighbors)]
    centers = boxes.xy[:, None]
    nearest_points = neighbors.find_nearest_point(centers)
    directions = normalize_complex(nearest_points + 0.1 * (neighbors.xy - nearest_points) - centers)
    attraction = directions * np.exp(-((abs(nearest_points - centers) / prior.range_m) ** 4))
    return np.asarray(prior.weight * (normals.conj() * attraction.sum(axis=1, keepdims=True)).real.clip(-1, 1))
