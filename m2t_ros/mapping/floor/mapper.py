"""Maintains the floor plan's statistics incrementally as views are added and removed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np

from m2t_ros.cogmap.model import FloorPlan, MapObject
from m2t_ros.config import FloorConfig
from m2t_ros.mapping.floor.count_grid import CountGrid
from m2t_ros.mapping.floor.height import HeightHistogram
from m2t_ros.mapping.floor.plan import build_floor_plan
from m2t_ros.mapping.floor.scan import FloorScan
from m2t_ros.mapping.keyframes.depth_view import DepthView

HEIGHT_STEP_M = 0.05  # the count grid's floor height is a multiple of this
REBUILD_THRESHOLD_M = 0.04  # more than half a step, which gives the rebuilding of the grid hysteresis


class FloorMapper:
    def __init__(self, config: FloorConfig) -> None:
        self._config = config
        self._scans_by_view: dict[tuple[bytes, int], list[FloorScan]] = {}
        self._histogram = HeightHistogram()
        self._grid = CountGrid(0.0, config)
        self._height_m: float | None = None
        self._is_height_stale = False

    @property
    def height_m(self) -> float | None:
        """The floor's z, or None until the floor has been observed."""
        if self._is_height_stale:
            self._height_m = self._histogram.estimate_floor_height()
            self._is_height_stale = False
        return self._height_m

    def add_view(self, view: DepthView) -> None:
        """Raises InputError, and changes nothing, if `view` would extend the map beyond its size limit."""
        scan = FloorScan.from_view(view)
        self._grid.add_scan(scan)
        self._histogram.add_scan(scan)
        self._scans_by_view.setdefault(_compute_view_key(view), []).append(scan)
        self._is_height_stale = True

    def remove_view(self, view: DepthView) -> None:
        """Exactly undo `add_view` for a view with the same pose and depth."""
        key = _compute_view_key(view)
        scan = self._scans_by_view[key].pop()
        if not self._scans_by_view[key]:
            del self._scans_by_view[key]
        self._grid.remove_scan(scan)
        self._histogram.remove_scan(scan)
        self._is_height_stale = True

    def build_plan(self, objects: Sequence[MapObject], room_points: Mapping[str, tuple[float, float]]) -> FloorPlan:
        """Return the floor plan. `room_points` maps each user-defined room name to a point in that room."""
        scans = [scan for equal_scans in self._scans_by_view.values() for scan in equal_scans]
        if not any(len(scan.cell_indices) for scan in scans):
            return FloorPlan()
        floor_height_m = self._histogram.estimate_bottom_height() if self.height_m is None else self.height_m
        if abs(floor_height_m - self._grid.floor_height_m) > REBUILD_THRESHOLD_M:
            self._grid = CountGrid(round(floor_height_m / HEIGHT_STEP_M) * HEIGHT_STEP_M, self._config)
            for scan in scans:
                self._grid.add_scan(scan)
        counts, raster = self._grid.crop_to_scans(scans)
        camera_positions = np.array([scan.camera_position[:2] for scan in scans])
        plan = build_floor_plan(
            counts, raster, self._grid.floor_height_m, camera_positions, objects, room_points, self._config
        )
        return replace(plan, height_m=self.height_m)


def _compute_view_key(view: DepthView) -> tuple[bytes, int]:
    return view.pose.tobytes(), crc32(view.depth.tobytes())
