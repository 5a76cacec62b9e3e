"""The interface to a map's point cloud and keyframe images. A map file or the mapper node provides them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from m2t_ros.cogmap.model import CogMap, MapObject
from m2t_ros.geometry.pose import Array

CEILING_CUTOFF_M = 2.2  # above the floor


@dataclass(frozen=True, eq=False)
class PointCloud:
    points: Array  # (n, 3) in the map frame
    colors: Array  # (n, 3) RGB, uint8

    def remove_ceiling(self, cogmap: CogMap) -> "PointCloud":
        """Return the points below CEILING_CUTOFF_M, or all points if the floor height is unknown."""
        if cogmap.floor.height_m is None:
            return self
        is_below_cutoff = self.points[:, 2] < cogmap.floor.height_m + CEILING_CUTOFF_M
        return PointCloud(self.points[is_below_cutoff], self.colors[is_below_cutoff])


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A gravity-aligned keyframe image with the 2D boxes of objects."""

    image: Array  # RGB, uint8
    boxes: Mapping[int, tuple[float, float, float, float]]  # by object id: left, top, right and bottom in pixels
    points: Array  # (rows, columns, 3) in the map frame, at a lower resolution than `image`; NaN without depth


class ImageryProvider(Protocol):
    def get_point_cloud(self, timeout_s: float) -> PointCloud:
        """Return the map's colour point cloud. Raises TimeoutError after `timeout_s`."""

    def get_snapshots(self, objects: Sequence[MapObject], timeout_s: float) -> Sequence[Snapshot]:
        """Return a small set of keyframes that shows `objects` unoccluded. Raises TimeoutError after `timeout_s`."""
