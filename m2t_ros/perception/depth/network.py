"""The interface of a monocular metric depth network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array


@dataclass(frozen=True, eq=False)
class DepthPrediction:
    depth: Array  # float32 meters, 0 where unknown; covers the whole image at the network's resolution
    camera: PinholeCamera  # at the same resolution


class DepthNetwork(ABC):
    name: str

    @abstractmethod
    def predict_depth(self, color: Array, camera: PinholeCamera | None = None) -> DepthPrediction:
        """Return the depth of an RGB image. If camera is None, the intrinsics are estimated or set to a default."""
