"""The robot's dimensions, and which rows of a scene are obstacles to it."""

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.spatial.scene_index import SceneIndex

DEFAULT_ROBOT_RADIUS_M = 0.3
MAX_ROBOT_RADIUS_M = 2.0
ROBOT_HEIGHT_M = 1.2
MAX_STEP_HEIGHT_M = 0.05
TRAVERSABLE_CATEGORIES = ("floor", "rug", "mat")


def get_obstacle_mask(scene: SceneIndex) -> Array:
    """Return for each row whether the robot can pass neither over nor under it."""
    is_above_step = scene.boxes.top - scene.floor_z > MAX_STEP_HEIGHT_M
    is_below_robot_top = scene.boxes.bottom - scene.floor_z < ROBOT_HEIGHT_M
    is_traversable = scene.get_category_mask(*TRAVERSABLE_CATEGORIES)
    return np.asarray(is_above_step & is_below_robot_top & ~is_traversable & scene.is_mapped)
