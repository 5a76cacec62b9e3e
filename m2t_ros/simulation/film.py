"""A simulated camera on a robot, and the frames that it renders along a path."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, invert_pose, make_pose, rotation_from_yaw
from m2t_ros.sensors.frame import Frame
from m2t_ros.simulation.render import Rendering
from m2t_ros.simulation.scene import Scene, make_planar_pose

START_S = 1_000_000_000.0


@dataclass(frozen=True)
class Rig:
    """The intrinsics, the mounting and the depth noise of a simulated camera."""

    width: int = 640
    height: int = 480
    field_of_view_deg: float = 70.0  # across the width
    height_m: float = 1.2
    pitch_deg: float = 12.0  # downwards
    roll_deg: float = 0.0  # 90 lies on its side, 180 is upside down
    depth_noise_m: float = 0.0  # the standard deviation at 1 m; it grows with the square of the depth
    rate_hz: float = 5.0

    @cached_property
    def camera(self) -> PinholeCamera:
        focal = self.width / 2 / math.tan(math.radians(self.field_of_view_deg) / 2)
        return PinholeCamera(self.width, self.height, focal, focal, (self.width - 1) / 2, (self.height - 1) / 2)

    @cached_property
    def mount(self) -> Pose:
        """The pose of the optical frame in the robot's base_pose frame."""
        cos, sin = math.cos(math.radians(self.pitch_deg)), math.sin(math.radians(self.pitch_deg))
        upright = np.array([[0, -sin, cos], [-1, 0, 0], [0, -cos, -sin]])
        return make_pose(upright @ rotation_from_yaw(math.radians(self.roll_deg)), (0.1, 0, self.height_m))


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatedFrame(Frame):
    """A frame with its ground truth."""

    scene: Scene
    rig: Rig
    true_pose: Pose  # `pose` is the robot's estimate
    read_instances: Callable[[], Array]

    @cached_property
    def instances(self) -> Array:
        """The id of the object at each pixel, int32; -1 on walls, floor and ceiling."""
        return self.read_instances()


def film(
    scene: Scene | Callable[[int], Scene], path: Iterable[Pose], rig: Rig | None = None, start_s: float = START_S
) -> Iterator[SimulatedFrame]:
    """Yield a lazily rendered frame for each base_pose pose in `path`. `scene` may be a function of the frame index."""
    rig = rig or Rig()
    for index, base_pose in enumerate(path):
        current_scene = scene if isinstance(scene, Scene) else scene(index)
        yield _create_frame(current_scene, rig, base_pose @ rig.mount, start_s + index / rig.rate_hz, index)


def _create_frame(scene: Scene, rig: Rig, pose: Pose, stamp: float, seed: int) -> SimulatedFrame:
    @cache
    def render_scene() -> Rendering:
        return Rendering(scene, rig.camera, pose)

    def read_depth() -> Array:
        depth = render_scene().depth
        if rig.depth_noise_m:
            noise = np.random.default_rng(seed).standard_normal(depth.shape, np.float32)
            depth = np.maximum(depth + noise * rig.depth_noise_m * depth**2, 0)
        return depth

    return SimulatedFrame(
        stamp=stamp,
        camera=rig.camera,
        pose=pose,
        read_color=lambda: render_scene().render_color(),
        read_depth=read_depth,
        odom_pose=pose,
        scene=scene,
        rig=rig,
        true_pose=pose,
        read_instances=lambda: render_scene().render_instances(),
    )


def with_drift(
    frames: Iterable[SimulatedFrame], start: int, corrected_at: int, drift_m: float = 0.5, drift_deg: float = 8.0
) -> Iterator[SimulatedFrame]:
    """Yield `frames` with an odometry error that grows from index `start` until SLAM corrects it at `corrected_at`."""
    odom_from_map = np.eye(4)
    for index, frame in enumerate(frames):
        if start <= index <= corrected_at:
            fraction = (index - start) / (corrected_at - start)
            x, y = frame.true_pose[:2, 3]
            shift = fraction * drift_m / math.sqrt(2)
            odom_from_map = make_planar_pose(x + shift, y + shift, 0, fraction * math.radians(drift_deg)) @ invert_pose(
                make_planar_pose(x, y)
            )
        odom_pose = odom_from_map @ frame.true_pose
        yield replace(frame, pose=odom_pose if index < corrected_at else frame.true_pose, odom_pose=odom_pose)
