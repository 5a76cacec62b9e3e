"""Selects the pose from which an object that is not on the map is most likely to be seen."""

import math

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import Pose2D
from m2t_ros.reasoning.lexicon.categories import get_typical_size
from m2t_ros.reasoning.lexicon.nouns import is_in_category
from m2t_ros.reasoning.planning.free_space import FreeSpace
from m2t_ros.reasoning.spatial.box_array import to_complex
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

MAX_POSITION_COUNT = 300
MAX_UNOBSERVED_SAMPLES = 300
MIN_VIEW_DISTANCE_M = 0.5
MAX_VIEW_DISTANCE_M = 3.0
HALF_FIELD_OF_VIEW_DEG = 35.0
HEADING_COUNT = 12
TRAVEL_DISCOUNT_PER_M = 0.05
MAX_PORTABLE_SIZE_M = 0.7

# The weight of a location, in square metres of unobserved floor.
TYPICAL_LOCATION_WEIGHT = 2.0
GENERIC_SURFACE_WEIGHT = 0.5
INSPECTED_DISTANCE_M = 1.0  # the weight of a location halves if the camera has been this close to it

GENERIC_SURFACES = ("table", "desk", "counter", "sofa", "nightstand", "shelf", "sideboard", "dresser")
# Categories, and those near which they are usually found. This is model-written general knowledge.
TYPICAL_LOCATIONS = (
    (
        ("cup", "glass", "bottle", "jar", "bowl", "plate", "pot", "kettle", "toaster", "microwave", "coffee machine"),
        ("counter", "sink", "stove", "refrigerator", "table"),
    ),
    (("laptop", "keyboard", "mouse", "monitor", "computer", "printer", "paper", "pen"), ("desk", "table")),
    (("remote control", "game controller", "magazine", "tv"), ("sofa", "coffee table", "tv")),
    (("book",), ("shelf", "desk", "nightstand", "coffee table")),
    (("key", "wallet", "phone", "glasses", "headphones"), ("desk", "table", "nightstand", "sideboard")),
    (("pillow", "blanket"), ("bed", "sofa")),
    (("towel", "toilet paper", "soap dispenser", "toothbrush"), ("sink", "toilet", "bathtub")),
    (("shoes", "jacket", "umbrella", "hat", "bag", "backpack"), ("door", "coat rack", "wardrobe")),
)


def select_search_pose(space: FreeSpace, noun: str, start: complex | None) -> Pose2D | None:
    """Return the reachable pose with the most unobserved floor and typical locations of `noun` in view.

    Returns None if no such location is visible from anywhere.
    """
    unobserved_xy, unobserved_weights = _sample_unobserved_floor(space)
    typical_xy, typical_weights = _list_typical_locations(space.scene, noun)
    locations = np.concatenate([unobserved_xy, typical_xy])
    weights = np.concatenate([unobserved_weights, typical_weights])

    passable_start = None if start is None else space.find_passable_start(start)
    component = space.largest_component
    if passable_start is not None:
        component = int(space.component_labels[space.to_cell_indices(passable_start)])
    positions, _ = _sample_cells(space, space.can_stop & (space.component_labels == component), MAX_POSITION_COUNT)
    if not len(locations) or not len(positions):
        return None

    offsets = locations - positions[:, None]
    visible_weights = weights * _check_visibility(space.scene, positions, locations) / (1 + 0.3 * np.abs(offsets))
    headings = np.exp(2j * np.pi * np.arange(HEADING_COUNT) / HEADING_COUNT)
    is_in_view = np.abs(np.angle(offsets[:, None] / headings[:, None], deg=True)) < HALF_FIELD_OF_VIEW_DEG
    gains = (visible_weights[:, None] * is_in_view).sum(axis=-1)
    if start is not None:
        gains /= 1 + TRAVEL_DISCOUNT_PER_M * np.abs(positions - start)[:, None]
    if gains.max() <= 0:
        return None
    position_index, heading_index = np.unravel_index(gains.argmax(), gains.shape)
    weights_in_view = visible_weights[position_index] * is_in_view[position_index, heading_index]
    position = positions[position_index]
    return float(position.real), float(position.imag), float(np.angle(offsets[position_index] @ weights_in_view))


def _sample_cells(space: FreeSpace, mask: Array, max_count: int) -> tuple[Array, float]:
    """Return about `max_count` evenly spaced cell centers of `mask`, and the area in m² that each represents."""
    stride = max(math.ceil(math.sqrt(mask.sum() / max_count)), 1)
    rows, columns = np.nonzero(mask[::stride, ::stride])
    return space.to_points((rows * stride, columns * stride)), (stride * space.resolution_m) ** 2


def _sample_unobserved_floor(space: FreeSpace) -> tuple[Array, Array]:
    points, area_m2 = _sample_cells(space, space.find_explorable_cells(), MAX_UNOBSERVED_SAMPLES)
    return points, np.full(len(points), area_m2)


def _list_typical_locations(scene: SceneIndex, noun: str) -> tuple[Array, Array]:
    """Return the centers of the objects near which `noun` is usually found, weighted down if seen from close by."""
    weights = np.zeros(len(scene.labels))
    size_m = get_typical_size(noun)
    if size_m is None or max(size_m) <= MAX_PORTABLE_SIZE_M:
        weights[scene.get_category_mask(*GENERIC_SURFACES)] = GENERIC_SURFACE_WEIGHT
    for categories, location_categories in TYPICAL_LOCATIONS:
        if is_in_category(noun, *categories):
            weights[scene.get_category_mask(*location_categories)] = TYPICAL_LOCATION_WEIGHT
    rows = np.flatnonzero(weights)
    camera_xy = to_complex(scene.cogmap.trajectory[:, 1:3])
    camera_xy = camera_xy[:: len(camera_xy) // MAX_POSITION_COUNT + 1]
    nearest_pass_m = scene.boxes[rows][:, None].compute_distance(camera_xy).min(axis=1, initial=100.0) + 0.1
    return scene.boxes.xy[rows], weights[rows] * nearest_pass_m / (nearest_pass_m + INSPECTED_DISTANCE_M)


def _check_visibility(scene: SceneIndex, positions: Array, locations: Array) -> Array:
    """Return for each position and location whether it is in range and not behind a wall."""
    distances = np.abs(locations - positions[:, None])
    is_visible = (distances > MIN_VIEW_DISTANCE_M) & (distances < MAX_VIEW_DISTANCE_M)
    position_indices, location_indices = np.nonzero(is_visible)
    entry, exit_ = scene.mapped_walls.intersect_line(
        positions[position_indices, None], locations[location_indices, None]
    )
    is_visible[position_indices, location_indices] = ~((entry <= exit_) & (entry > 0) & (exit_ < 0.95)).any(axis=1)
    return np.asarray(is_visible)
