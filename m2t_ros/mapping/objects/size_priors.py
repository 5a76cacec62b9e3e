"""Log-normal size priors: the cost of explaining an observed box by each category."""

import math

import numpy as np

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array
from m2t_ros.taxonomy.vocabulary import Vocabulary

# Added to the observed and the typical length before their ratio is taken.
LENGTH_NOISE_M = 0.08
SHEET_THICKNESS_NOISE_M = 0.23
# Deviations, in size spreads, that have no cost. An undersized box can be a partial observation.
OVERSIZE_TOLERANCE = 1
UNDERSIZE_TOLERANCE = 1.3
MIN_WALL_OBJECT_HEIGHT_M = 0.3
LOW_WALL_OBJECT_COST = 3
MAX_COST = 6.0


class SizePriors:
    def __init__(self, vocabulary: Vocabulary) -> None:
        categories = vocabulary.categories
        self._has_size = np.array([category.size_m is not None for category in categories])
        self._is_on_floor = np.array([category.support == "floor" for category in categories])
        self._is_on_wall = np.array([category.support == "wall" for category in categories])
        self._has_free_orientation = np.array([[category.has_free_orientation] for category in categories])
        self._log_spreads = np.array([[math.log(category.size_spread)] for category in categories])
        sizes_m = np.array([category.size_m or (1, 1, 1) for category in categories])
        self._sizes_m = np.where(self._has_free_orientation, np.sort(sizes_m), sizes_m)
        is_sheet_thickness = np.outer([category.is_vertical_sheet for category in categories], (0, 1, 0))
        self._noise_m = np.where(is_sheet_thickness, SHEET_THICKNESS_NOISE_M, LENGTH_NOISE_M)
        # Two lengths are rarely occluded: the longest, and the height of an object on the floor.
        is_longest = self._sizes_m == self._sizes_m.max(axis=1, keepdims=True)
        self._is_observable = is_longest | np.outer(self._is_on_floor, (False, False, True))

    def compute_costs(self, observed_box: OrientedBox, floor_height_m: float | None) -> Array:
        """Return each category's negative log-likelihood ratio: 0 for a typical size, at most MAX_COST."""
        sizes_m = np.where(self._has_free_orientation, np.sort(observed_box.size), observed_box.size)
        is_near_floor = False
        if floor_height_m is not None:
            top_height_m = observed_box.bounds[1][2] - floor_height_m
            sizes_m[self._is_on_floor, 2] = max(top_height_m, observed_box.size[2])
            is_near_floor = top_height_m < MIN_WALL_OBJECT_HEIGHT_M
        deviations = np.log((sizes_m + self._noise_m) / (self._sizes_m + self._noise_m)) / self._log_spreads
        oversize = np.maximum(deviations - OVERSIZE_TOLERANCE, 0)
        undersize = np.maximum(-deviations - UNDERSIZE_TOLERANCE, 0) * self._is_observable
        size_costs = (oversize**2 / 2 + undersize**2 / 4).sum(axis=1)
        support_costs = LOW_WALL_OBJECT_COST * is_near_floor * self._is_on_wall
        costs: Array = np.minimum(size_costs + support_costs, MAX_COST) * self._has_size
        return costs
