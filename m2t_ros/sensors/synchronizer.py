"""Synchronises colour, depth, calibration and TF messages into frames. The topics may arrive in any order."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from m2t_ros.errors import InputError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, invert_pose, make_pose
from m2t_ros.sensors.calibration import CameraCalibration, is_calibrated
from m2t_ros.sensors.frame import MAX_TIME_OFFSET_S, NO_POSE, Frame
from m2t_ros.sensors.images import decode_color, decode_depth
from m2t_ros.sensors.messages import Message, get_frame_id, get_stamp, normalize_frame_id
from m2t_ros.sensors.registration import register_depth
from m2t_ros.sensors.tf import CLOCK_RESET_THRESHOLD_S, TransformBuffer, TransformPendingError
from m2t_ros.sensors.topics import CameraTopics, is_rectified

logger = logging.getLogger(__name__)

SYNC_TIMEOUT_S = 3.0  # how long a colour image waits for its depth and its pose, measured in stamps
QUEUE_LENGTH = 100
MAX_SKEW_S = 0.1  # between colour and depth; TF compensates for the camera's motion in that interval
MESSAGE_LOSS_ADVICE = (
    "Large messages are being lost: give config/fastdds.xml to both ends, or use the compressed topics."
)
BODY_FROM_OPTICAL = make_pose(np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]), (0, 0, 0))


class _MessagePendingError(InputError):
    """A message that the frame needs has not arrived, but may still arrive."""


class _ImageQueue:
    """The recent images of one topic, and its latest camera_info."""

    def __init__(self, topic: str, info_topic: str, decode_image: Callable[[Message], Array]) -> None:
        self.topic = topic
        self.info_topic = info_topic
        self.images: deque[Message] = deque(maxlen=QUEUE_LENGTH)
        self.info: Message | None = None
        self.clock_reset_count = 0
        self._decode_image = decode_image
        self._latest_stamp: float | None = None
        self._decoded_sizes: dict[tuple[int, ...], tuple[int, int]] = {}

    @property
    def is_calibrated(self) -> bool:
        return self.info is not None and is_calibrated(self.info)

    def add_image(self, image: Message) -> bool:
        """Queue `image`. Return False, and drop it, if it is a duplicate or out of order."""
        stamp = get_stamp(image)
        if self._latest_stamp is not None and stamp <= self._latest_stamp:
            if stamp > self._latest_stamp - CLOCK_RESET_THRESHOLD_S:
                return False
            self.images.clear()
            self.clock_reset_count += 1
        self._latest_stamp = stamp
        self.images.append(image)
        return True

    def get_calibration(self, image: Message, *, allow_default: bool = False) -> CameraCalibration:
        """Return the calibration of `image`. With `allow_default`, an uncalibrated camera gets default intrinsics."""
        if self.info is None and self.info_topic:
            raise _MessagePendingError(f"No calibration has arrived on {self.info_topic}.")
        width, height = self._get_decoded_size(image)
        if self.info is None or (allow_default and not self.is_calibrated):
            return CameraCalibration(PinholeCamera.from_image_size(width, height))
        return CameraCalibration.from_camera_info(self.info, width, height, rectified=is_rectified(self.topic))

    def get_frame_id(self, image: Message) -> str:
        frame_id = get_frame_id(image) or get_frame_id(self.info)
        if not frame_id:
            raise InputError(f"The images on {self.topic} have no frame_id. Set it in the camera's driver.")
        return frame_id

    def _get_decoded_size(self, image: Message) -> tuple[int, int]:
        """Return (width, height). A CompressedImage has no size fields, so one image per resolution is decoded."""
        key = tuple(getattr(message, name, 0) for message in (self.info, image) for name in ("width", "height"))
        if key not in self._decoded_sizes:
            height, width = self._decode_image(image).shape[:2]
            self._decoded_sizes[key] = width, height
        return self._decoded_sizes[key]


class Synchronizer:
    """Makes one frame from each colour image. If `map_frame` is empty, the frames have no pose."""

    def __init__(self, topics: CameraTopics, tf: TransformBuffer, map_frame: str) -> None:
        self.topics = topics
        self.tf = tf
        self.map_frame = normalize_frame_id(map_frame)
        self.camera_frame = ""
        self.message_counts: Counter[str] = Counter()  # by topic
        self.blocked_reason = f"No image has arrived on {topics.color}."  # empty if the last image made a frame
        self.last_drop_reason = ""
        self.is_dropping_images = False  # whether an image was dropped since the last frame
        self._color_queue = _ImageQueue(topics.color, topics.color_info, decode_color)
        self._depth_queue = _ImageQueue(topics.depth, topics.depth_info, decode_depth)
        self._optical_transforms: dict[str, Pose] = {}  # by frame id: the pose of the optical frame in that frame

    @property
    def drop_reason(self) -> str:
        """The likely reason why images made no frame."""
        reset_count = self._color_queue.clock_reset_count
        if not reset_count:
            return self.last_drop_reason
        return (
            f"The stamps on {self.topics.color} jumped back by more than {CLOCK_RESET_THRESHOLD_S:g} s "
            f"(jump count: {reset_count}). Check the camera's clock. {self.last_drop_reason}"
        ).strip()

    def add_message(self, topic: str, message: Message) -> None:
        """Add an image or a camera_info. TF messages go to `self.tf`."""
        self.message_counts[topic] += 1
        for queue in (self._color_queue, self._depth_queue):
            if topic == queue.info_topic:
                queue.info = message
            elif topic == queue.topic and not queue.add_image(message):
                self.blocked_reason = f"The stamps on {topic} do not advance. Its driver must set them."
                self.last_drop_reason = self.blocked_reason

    def pop_frames(self, *, final: bool = False) -> Iterator[Frame]:
        """Yield the complete frames, oldest first. `final` means that no more messages will arrive."""
        images = self._color_queue.images
        while images:
            is_timed_out = get_stamp(images[-1]) - get_stamp(images[0]) > SYNC_TIMEOUT_S
            is_last_attempt = final or is_timed_out or len(images) == QUEUE_LENGTH
            try:
                frame = self._build_frame(images[0], is_last_attempt)
            except InputError as error:
                self.blocked_reason = str(error)
                if isinstance(error, _MessagePendingError | TransformPendingError) and not is_last_attempt:
                    return
                self.last_drop_reason = self.blocked_reason
                self.is_dropping_images = True
                images.popleft()
            else:
                self.blocked_reason = ""
                self.is_dropping_images = False
                images.popleft()
                yield frame

    def _build_frame(self, color: Message, final: bool) -> Frame:
        stamp = get_stamp(color)
        depth = self._find_nearest_depth(stamp, final) if self._depth_queue.topic else None
        calibration = self._color_queue.get_calibration(color, allow_default=depth is None and not self.map_frame)

        def read_color() -> Array:
            return calibration.undistort_image(decode_color(color))

        frame = Frame(stamp, calibration.camera, NO_POSE, read_color, None)
        if self.map_frame:
            frame = self._attach_poses(frame, color, final)
        if depth is None:
            return replace(frame, is_calibrated=self._color_queue.is_calibrated)
        return self._attach_depth(frame, color, depth, final)

    def _attach_poses(self, frame: Frame, color: Message, final: bool) -> Frame:
        self.camera_frame = self._color_queue.get_frame_id(color)
        pose = self._lookup_optical_pose(self.map_frame, self.camera_frame, frame.stamp, final)
        odom_frame = self.tf.find_odometry_frame(self.map_frame, self.camera_frame)
        odom_pose = self._lookup_optical_pose(odom_frame, self.camera_frame, frame.stamp, final) if odom_frame else None
        stamp = frame.stamp
        lookup_pose = self.tf.copy_trajectory(
            odom_frame or self.map_frame, self.camera_frame, stamp - MAX_TIME_OFFSET_S, stamp + MAX_TIME_OFFSET_S
        )
        optical_transform = self._optical_transforms[self.camera_frame]
        return replace(
            frame,
            pose=pose,
            odom_pose=odom_pose,
            lookup_shifted_pose=lambda offset_s: lookup_pose(stamp + offset_s) @ optical_transform,
            tf_conflict=self.tf.describe_conflict(self.map_frame, self.camera_frame, stamp),
        )

    def _attach_depth(self, frame: Frame, color: Message, depth: Message, final: bool) -> Frame:
        calibration = self._depth_queue.get_calibration(depth)
        color_from_depth = self._lookup_color_from_depth(frame, color, depth, final)

        def read_depth() -> Array:
            undistorted_depth = calibration.undistort_image(decode_depth(depth))
            return register_depth(undistorted_depth, calibration.camera, frame.camera, color_from_depth)

        return replace(frame, read_depth=read_depth)

    def _lookup_color_from_depth(self, frame: Frame, color: Message, depth: Message, final: bool) -> Pose:
        """Return the pose of the depth camera at its stamp, in the colour camera at the stamp of `frame`."""
        color_frame = self._color_queue.get_frame_id(color)
        depth_frame = self._depth_queue.get_frame_id(depth)
        extrinsics = self.tf.lookup_transform(color_frame, depth_frame, frame.stamp, final=final)
        shares_camera_info = self._depth_queue.info_topic == self._color_queue.info_topic
        if shares_camera_info and np.abs(extrinsics[:3, 3]).max() > 1e-3:
            raise InputError(
                f"{self._depth_queue.topic} has its own frame, '{depth_frame}', but no camera_info of its own. "
                "Publish or record one, or use depth that is aligned to the colour image."
            )
        if not frame.has_pose:
            return extrinsics
        # Odometry is continuous, whereas the pose in the map may jump between the two stamps.
        fixed_frame = self.tf.find_odometry_frame(self.map_frame, color_frame) or self.map_frame
        depth_pose = self._lookup_optical_pose(fixed_frame, depth_frame, get_stamp(depth), final)
        color_pose = frame.pose if frame.odom_pose is None else frame.odom_pose
        return invert_pose(color_pose) @ depth_pose

    def _find_nearest_depth(self, stamp: float, final: bool) -> Message:
        """Return the depth image nearest to `stamp`, and discard older ones."""
        depths = self._depth_queue.images
        topic = self._depth_queue.topic
        while len(depths) > 1 and abs(get_stamp(depths[1]) - stamp) <= abs(get_stamp(depths[0]) - stamp):
            depths.popleft()
        if not depths:
            raise _MessagePendingError(f"No depth image has arrived on {topic}.")
        skew_s = get_stamp(depths[0]) - stamp
        is_clock_reset = skew_s > CLOCK_RESET_THRESHOLD_S
        is_pending = not final and (is_clock_reset or (len(depths) == 1 and skew_s < 0))
        if is_pending or abs(skew_s) > MAX_SKEW_S:
            color_stamp = get_stamp(self._color_queue.images[-1]) if is_pending else stamp
            error_type = _MessagePendingError if is_pending else InputError
            raise error_type(
                f"The nearest depth image on {topic} is stamped {abs(get_stamp(depths[0]) - color_stamp):.2f} s "
                "from the colour image. Is it still published, and do the two share one clock?"
            )
        return depths[0]

    def _lookup_optical_pose(self, fixed_frame: str, camera_frame: str, stamp: float, final: bool) -> Pose:
        """Return the camera's pose with optical axes, even if the driver gives a body frame as `camera_frame`."""
        pose = self.tf.lookup_transform(fixed_frame, camera_frame, stamp, final=final)
        if camera_frame not in self._optical_transforms:
            is_body_frame = _is_body_frame(camera_frame, up=pose[2, :3])
            if is_body_frame:
                logger.info("Treating '%s' as a body frame, in which the camera looks along x", camera_frame)
            self._optical_transforms[camera_frame] = BODY_FROM_OPTICAL if is_body_frame else np.eye(4)
        return pose @ self._optical_transforms[camera_frame]


def _is_body_frame(frame_id: str, up: Array) -> bool:
    """At any pitch, the y axis of a body frame is horizontal, whereas that of an optical frame points downwards."""
    return "optical" not in frame_id and abs(up[1]) < 0.3 and bool(up[2] > 0.5 or frame_id.endswith("link"))
