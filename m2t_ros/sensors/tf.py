"""A TF buffer for live topics and bags. Lookups never block."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import Pose, compute_pose_distance, interpolate_pose, invert_pose
from m2t_ros.sensors.messages import (
    Message,
    get_frame_id,
    get_stamp,
    is_valid_pose,
    normalize_frame_id,
    pose_from_message,
)

HISTORY_S = 30.0
CLOCK_RESET_THRESHOLD_S = 2.0  # a stamp this much older than the latest means that the clock was reset
MAX_GAP_S = 2.5  # a longer gap between two transforms is lost tracking, and is not interpolated
EXTRAPOLATION_TOLERANCE_S = 0.02  # a link holds for this long before its first stamp and after its last
MIN_CONFLICT_DETOUR = 0.05  # metres plus radians
MIN_CONFLICT_SPEED = 10.0  # metres plus radians per second
MIN_CONFLICT_SPEED_RATIO = 5.0  # of the jump to the net motion, so that fast curves do not count
MIN_CONFLICT_COUNT = 4  # within CONFLICT_WINDOW_S
CONFLICT_WINDOW_S = 10.0
CLOCK_ADVICE = "Is it still published, and do all nodes share one clock and one use_sim_time?"


class NoTransformError(InputError):
    """The requested transform is not available."""


class TransformPendingError(NoTransformError):
    """The requested transform is not available, but later TF messages may provide it."""


@dataclass
class _Link:
    """The history of the transform from one parent frame to one child frame."""

    parent: str
    child: str
    is_static: bool
    stamps: list[float] = field(default_factory=list)
    transforms: list[Message] = field(default_factory=list)  # converted on lookup, because few are ever looked up
    zigzags: deque["_Link"] = field(default_factory=lambda: deque(maxlen=MIN_CONFLICT_COUNT))  # 3 transforms each
    parent_change_stamps: deque[float] = field(default_factory=lambda: deque(maxlen=MIN_CONFLICT_COUNT))

    def add_transform(self, stamp: float, transform: Message) -> None:
        """Insert `transform` in stamp order, replacing one with the same stamp, and drop expired transforms."""
        index = bisect_left(self.stamps, stamp)
        if self._has_stamp_at(index, stamp):
            self.transforms[index] = transform
        else:
            self.stamps.insert(index, stamp)
            self.transforms.insert(index, transform)
        stamps = self.stamps[max(0, index - 2) : index + 1]
        transforms = self.transforms[max(0, index - 2) : index + 1]
        if len(stamps) == 3 and _is_zigzag(stamps, transforms, _compute_transform_distance):
            self.zigzags.append(_Link(self.parent, self.child, False, stamps, transforms))
        expired_count = max(0, bisect_left(self.stamps, stamp - HISTORY_S) - 1)
        del self.stamps[:expired_count]
        del self.transforms[:expired_count]

    def copy_interval(self, start_stamp: float, end_stamp: float) -> "_Link":
        """Return a copy with the transforms that are needed between the two stamps."""
        interval = slice(max(0, bisect_left(self.stamps, start_stamp) - 1), bisect_left(self.stamps, end_stamp) + 1)
        return replace(self, stamps=self.stamps[interval], transforms=self.transforms[interval])

    def get_pose(self, index: int) -> Pose:
        return pose_from_message(self.transforms[index].translation, self.transforms[index].rotation)

    def interpolate_pose(self, stamp: float, *, is_correction: bool, final: bool) -> Pose:
        """Return the pose at `stamp`. `is_correction` marks a localiser's link, which may be published rarely."""
        stamps = self.stamps
        index = bisect_left(stamps, stamp)
        if self.is_static or self._has_stamp_at(index, stamp):
            return self.get_pose(min(index, len(stamps) - 1))
        name = f"TF from '{self.parent}' to '{self.child}'"
        if index == len(stamps):
            if final and (is_correction or stamp - stamps[-1] <= EXTRAPOLATION_TOLERANCE_S):
                return self.get_pose(-1)
            raise TransformPendingError(f"{name} ends {stamp - stamps[-1]:.2f} s before the image. {CLOCK_ADVICE}")
        if index == 0:
            tolerance_s = MAX_GAP_S if is_correction else EXTRAPOLATION_TOLERANCE_S  # localisers stamp in the future
            if stamps[0] - stamp <= tolerance_s:
                return self.get_pose(0)
            raise NoTransformError(f"{name} starts {stamps[0] - stamp:.2f} s after the image. {CLOCK_ADVICE}")
        before = self.get_pose(index - 1)
        after = self.get_pose(index)
        gap_s = stamps[index] - stamps[index - 1]
        if gap_s > MAX_GAP_S and not is_correction and not np.allclose(before, after, atol=0.01):
            raise NoTransformError(f"{name} has a gap of {gap_s:.1f} s. Publish it at least once a second.")
        return interpolate_pose(before, after, (stamp - stamps[index - 1]) / gap_s)

    def _has_stamp_at(self, index: int, stamp: float) -> bool:
        return index < len(self.stamps) and self.stamps[index] == stamp


class TransformBuffer:
    """The TF tree, with the last HISTORY_S seconds of each link."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child frame

    def add_message(self, message: Message, *, static: bool) -> None:
        """Add a tf2_msgs/TFMessage. Transforms that are invalid or would form a cycle are ignored."""
        for stamped_transform in message.transforms:
            parent = get_frame_id(stamped_transform)
            child = normalize_frame_id(stamped_transform.child_frame_id)
            stamp = get_stamp(stamped_transform)
            transform = stamped_transform.transform
            if not is_valid_pose(transform.translation, transform.rotation) or child in self.get_path_to_root(parent):
                continue
            link = self._links.get(child)
            if (
                link is None
                or static
                or link.is_static
                or link.parent != parent
                or stamp < link.stamps[-1] - CLOCK_RESET_THRESHOLD_S
            ):
                previous_link = link
                link = _Link(parent, child, static)
                self._links[child] = link
                if previous_link and previous_link.parent != parent:  # two publishers disagree about the parent
                    link.parent_change_stamps.extend([*previous_link.parent_change_stamps, stamp])
            link.add_transform(stamp, transform)

    def describe_conflict(self, target: str, source: str, stamp: float) -> str:
        """Return a description of a link between the two frames that has several publishers at `stamp`, or ""."""
        target_branch, source_branch = self._find_branches(target, source)
        for child in target_branch + source_branch:
            link = self._links[child]
            zigzag_stamps = [
                zigzag.stamps[-1]
                for zigzag in link.zigzags
                if abs(stamp - zigzag.stamps[-1]) < CONFLICT_WINDOW_S
                and self._is_zigzag_at_source(zigzag, target, source)
            ]
            conflict_stamps = [*zigzag_stamps, *link.parent_change_stamps]
            recent_count = sum(abs(stamp - each) < CONFLICT_WINDOW_S for each in conflict_stamps)
            if recent_count >= MIN_CONFLICT_COUNT:
                return (
                    f"TF from '{link.parent}' to '{child}' alternates between different poses, so two nodes probably "
                    f"publish '{child}'. Turn off TF publishing in one of them, such as the camera's own odometry."
                )
        return ""

    def copy_trajectory(
        self, target: str, source: str, start_stamp: float, end_stamp: float
    ) -> Callable[[float], Pose]:
        """Return a function from a stamp in the interval to the pose of `source` in `target`.

        It holds a copy of the transforms, so any thread may call it. Outside a link's stamps, its nearest pose is used.
        """
        target_branch, source_branch = self._find_branches(target, source)
        copy = TransformBuffer()
        for child in target_branch + source_branch:
            copy._links[child] = self._links[child].copy_interval(start_stamp, end_stamp)

        def lookup_pose(stamp: float) -> Pose:
            def get_link_pose(link: _Link) -> Pose:
                return link.interpolate_pose(max(stamp, link.stamps[0]), is_correction=True, final=True)

            return copy._compose_links(target, source, get_link_pose)

        return lookup_pose

    def get_path_to_root(self, frame: str) -> list[str]:
        """Return `frame`, its parent, and so on up to the root of its tree."""
        frames = [frame]
        while frames[-1] in self._links:
            frames.append(self._links[frames[-1]].parent)
        return frames

    def has_frame(self, frame: str) -> bool:
        """Return whether `frame` is the parent or the child of any link."""
        return frame in self._links or any(link.parent == frame for link in self._links.values())

    def is_connected(self, first: str, second: str) -> bool:
        """Return whether the frames `first` and `second` are in the same TF tree."""
        return self.get_path_to_root(first)[-1] == self.get_path_to_root(second)[-1]

    def is_dynamic(self, frame: str) -> bool:
        """Return whether any link between `frame` and its root is dynamic."""
        return any(not self._links[child].is_static for child in self.get_path_to_root(frame)[:-1])

    def find_odometry_frame(self, fixed_frame: str, frame: str) -> str | None:
        """Return `odom` in the chain `fixed_frame` -> odom -> ... -> `frame` if both of its links are dynamic."""
        frames = self.get_path_to_root(frame)
        if fixed_frame not in frames[2:]:
            return None
        base_frame, odom_frame = frames[: frames.index(fixed_frame)][-2:]
        is_robot_base = "base" in odom_frame  # as in map -> base_link -> a joint
        if is_robot_base or self._links[odom_frame].is_static or self._links[base_frame].is_static:
            return None
        return odom_frame

    def lookup_transform(self, target: str, source: str, stamp: float, *, final: bool = False) -> Pose:
        """Return the pose of `source` in `target` at `stamp`.

        With `final`, the caller will not wait for more TF, so the localiser's last correction is held.
        Raises TransformPendingError if later messages may provide the pose, and NoTransformError otherwise.
        """
        odom_frame = self.find_odometry_frame(target, source)

        def get_link_pose(link: _Link) -> Pose:
            return link.interpolate_pose(stamp, is_correction=link.child == odom_frame, final=final)

        return self._compose_links(target, source, get_link_pose)

    def lookup_latest_transform(self, target: str, source: str) -> Pose:
        """Return the pose of `source` in `target` from each link's latest transform.

        Raises TransformPendingError if the frames are not connected.
        """
        return self._compose_links(target, source, lambda link: link.get_pose(-1))

    def find_dynamic_links(self, target: str, source: str) -> list[str]:
        """Return the child frames of the dynamic links between the two frames, without the localiser's correction.

        Raises TransformPendingError if the frames are not connected.
        """
        odom_frame = self.find_odometry_frame(target, source)
        target_branch, source_branch = self._find_branches(target, source)
        children = target_branch + source_branch
        return [child for child in children if child != odom_frame and not self._links[child].is_static]

    def _is_zigzag_at_source(self, zigzag: _Link, target: str, source: str) -> bool:
        """Return whether `zigzag` also moves `source`. A small turn can be a large translation of a link."""

        def compose_pose(index: int) -> Pose:
            return self._compose_links(
                target, source, lambda link: zigzag.get_pose(index) if link.child == zigzag.child else link.get_pose(-1)
            )

        return _is_zigzag(zigzag.stamps, [compose_pose(index) for index in range(3)], compute_pose_distance)

    def _compose_links(self, target: str, source: str, get_link_pose: Callable[[_Link], Pose]) -> Pose:
        def compose_branch(children: list[str]) -> Pose:
            pose: Pose = np.eye(4)
            for child in reversed(children):
                pose = pose @ get_link_pose(self._links[child])
            return pose

        target_branch, source_branch = self._find_branches(target, source)
        return invert_pose(compose_branch(target_branch)) @ compose_branch(source_branch)

    def _find_branches(self, target: str, source: str) -> tuple[list[str], list[str]]:
        """Return the frames from `target` and from `source` up to, and excluding, their lowest common ancestor."""
        target_path = self.get_path_to_root(target)
        source_path = self.get_path_to_root(source)
        if target_path[-1] != source_path[-1]:
            advice = self._format_missing_link_advice(source_path)
            raise TransformPendingError(f"TF does not link '{target}' to '{source}'. {advice}")
        common_count = len(set(target_path) & set(source_path))
        return target_path[:-common_count], source_path[:-common_count]

    def _format_missing_link_advice(self, source_path: list[str]) -> str:
        if not self._links:
            return "No TF has arrived. Start odometry or SLAM and robot_state_publisher, or turn use_poses off."
        if len(source_path) == 1:
            return (
                f"Publish the pose of '{source_path[0]}' on the robot, in the URDF or with static_transform_publisher."
            )
        return (
            f"It has {' -> '.join(reversed(source_path))}. "
            f"Publish the link to '{source_path[-1]}', or set map_frame to a fixed frame among these."
        )


def _is_zigzag(stamps: Sequence[float], poses: Sequence[Any], compute_distance: Callable[[Any, Any], float]) -> bool:
    """Return whether three consecutive poses jump away and back faster than a robot can move."""
    first_step = compute_distance(poses[0], poses[1])
    second_step = compute_distance(poses[1], poses[2])
    speed = max(first_step / (stamps[1] - stamps[0]), second_step / (stamps[2] - stamps[1]))
    if speed < MIN_CONFLICT_SPEED:
        return False
    net_distance = compute_distance(poses[0], poses[2])
    is_spike = speed > MIN_CONFLICT_SPEED_RATIO * net_distance / (stamps[2] - stamps[0])
    return is_spike and first_step + second_step - net_distance >= MIN_CONFLICT_DETOUR


def _compute_transform_distance(first: Message, second: Message) -> float:
    """Return the metres plus the radians between two geometry_msgs/Transform, without building matrices."""
    a, b = first.translation, second.translation
    p, q = first.rotation, second.rotation
    dot_product = p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w
    cosine = abs(dot_product) / (math.hypot(p.x, p.y, p.z, p.w) * math.hypot(q.x, q.y, q.z, q.w))
    return math.dist((a.x, a.y, a.z), (b.x, b.y, b.z)) + 2 * math.acos(min(1.0, cosine))
