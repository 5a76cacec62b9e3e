"""Reads a bag as a sequence of frames."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from m2t_ros.errors import InputError
from m2t_ros.sensors.bag_files import BagReader
from m2t_ros.sensors.frame import Frame
from m2t_ros.sensors.messages import Message, get_frame_id, normalize_frame_id, odometry_to_tf_message
from m2t_ros.sensors.synchronizer import Synchronizer
from m2t_ros.sensors.tf import TransformBuffer
from m2t_ros.sensors.topics import find_camera_topics, find_odometry_topic, find_tf_topics

logger = logging.getLogger(__name__)

DEFAULT_MAP_FRAME = "map"
DEFAULT_ODOMETRY_FRAME = "odom"
MIN_USED_FRACTION = 0.9  # of the colour images; below it, `drop_summary` is set


class Recording:
    """The frames of a bag, in stamp order. `len()` is the number of colour images.

    The attribute `map_frame` is the TF frame of the poses, or empty if the frames have none.
    Poses come from `odometry_topic` if it is given, or if the bag has one such topic and no /tf.
    Construction and iteration raise InputError if the bag cannot be read or yields no frame.
    """

    def __init__(
        self,
        path: Path | str,
        color_topic: str = "",
        depth_topic: str = "",
        map_frame: str = DEFAULT_MAP_FRAME,
        *,
        use_depth: bool = True,
        use_poses: bool = True,
        odometry_topic: str = "",
    ) -> None:
        self._bag = BagReader(Path(path))
        topic_types = self._bag.topic_types
        map_frame = normalize_frame_id(map_frame)
        self._tf_topics = find_tf_topics(topic_types, "")
        self._odometry_topic = ""
        if use_poses and (odometry_topic or not self._dynamic_tf_topics):
            self._odometry_topic = find_odometry_topic(topic_types, odometry_topic)
        if use_poses and not self._dynamic_tf_topics and not self._read_static_tf().has_frame(map_frame):
            logger.warning("The bag has no messages on /tf, so the camera's poses are estimated from its images")
            use_poses = False
        try:
            self.topics = find_camera_topics(
                topic_types, color_topic, depth_topic, use_depth=use_depth, use_poses=use_poses
            )
            self._tf_topics = find_tf_topics(topic_types, self.topics.color)
            self.map_frame = self._select_map_frame(map_frame) if use_poses else ""
        except InputError as error:
            raise self._make_error(str(error)) from error
        logger.info("Reading %s", self.topics)
        self.synchronizer: Synchronizer | None = None  # of the most recent iteration
        self.drop_summary = ""  # set by an iteration that could not use many of the images

    def __len__(self) -> int:
        return self._bag.message_counts[self.topics.color]

    def __iter__(self) -> Iterator[Frame]:
        synchronizer = Synchronizer(self.topics, self._read_static_tf(), self.map_frame)
        self.synchronizer = synchronizer
        frame_count = 0
        for frame in self._synchronize_messages(synchronizer):
            frame_count += 1
            yield frame
        if not frame_count:
            raise self._make_error(synchronizer.blocked_reason)
        if frame_count < MIN_USED_FRACTION * len(self):
            self.drop_summary = f"Only {frame_count} of {len(self)} images could be used. {synchronizer.drop_reason}"

    @property
    def _dynamic_tf_topics(self) -> list[str]:
        topics = [topic for topic in self._tf_topics if not _is_static_topic(topic)]
        return [*topics, self._odometry_topic] if self._odometry_topic else topics

    def _add_tf_message(self, tf: TransformBuffer, topic: str, message: Message) -> None:
        tf_message = odometry_to_tf_message(message) if topic == self._odometry_topic else message
        tf.add_message(tf_message, static=_is_static_topic(topic))

    def _synchronize_messages(self, synchronizer: Synchronizer) -> Iterator[Frame]:
        tf_topics = {*self._tf_topics, *self._dynamic_tf_topics}
        for topic, message in self._bag.read_messages(self.topics.names | tf_topics):
            if topic in tf_topics:
                self._add_tf_message(synchronizer.tf, topic, message)
            else:
                synchronizer.add_message(topic, message)
                yield from synchronizer.pop_frames()
        yield from synchronizer.pop_frames(final=True)

    def _read_static_tf(self) -> TransformBuffer:
        """Return a buffer with all static transforms. A recorder may store them long after the first image."""
        tf = TransformBuffer()
        for _, message in self._bag.read_messages(list(filter(_is_static_topic, self._tf_topics))):
            tf.add_message(message, static=True)
        return tf

    def _read_camera_frame_id(self) -> str:
        for topic in (self.topics.color, self.topics.color_info):
            for _, message in islice(self._bag.read_messages([topic]), 1):
                if get_frame_id(message):
                    return get_frame_id(message)
        raise InputError(f"The images on {self.topics.color} have no frame_id. Set it in the camera's driver.")

    def _select_map_frame(self, requested_frame: str) -> str:
        """Return `requested_frame`, or the odometry frame if the default frame was requested and is absent."""
        camera_frame = self._read_camera_frame_id()
        tf = self._read_static_tf()

        def is_fixed_frame(frame: str) -> bool:
            """The robot's body may be the root of the tree, in which case the link to `frame` is the dynamic one."""
            return tf.is_connected(frame, camera_frame) and (tf.is_dynamic(camera_frame) or tf.is_dynamic(frame))

        for topic, message in self._bag.read_messages(self._dynamic_tf_topics):
            self._add_tf_message(tf, topic, message)
            if is_fixed_frame(requested_frame):
                return requested_frame

        path_to_root = tf.get_path_to_root(camera_frame)
        is_root_fixed = tf.is_dynamic(camera_frame) and "base" not in path_to_root[-1]
        fallback_frame = path_to_root[-1] if is_root_fixed else DEFAULT_ODOMETRY_FRAME
        is_default_absent = requested_frame == DEFAULT_MAP_FRAME and not tf.has_frame(requested_frame)
        if is_default_absent and is_fixed_frame(fallback_frame):
            logger.info("The bag has no '%s' frame, so the map is built in '%s'", requested_frame, fallback_frame)
            return fallback_frame
        if requested_frame in path_to_root:  # a stationary camera
            return requested_frame
        if not tf.is_dynamic(camera_frame):
            raise InputError(
                f"TF does not link '{requested_frame}' to '{camera_frame}', "
                f"and has no dynamic transform for {' -> '.join(reversed(path_to_root))}. "
                "Record /tf and /tf_static while odometry or SLAM and robot_state_publisher run, or use --no-poses."
            )
        tf.lookup_latest_transform(requested_frame, camera_frame)  # raises an error that names the missing link
        return requested_frame

    def _make_error(self, reason: str) -> InputError:
        return InputError(f"Cannot map {self._bag.path}. {reason}")


def _is_static_topic(topic: str) -> bool:
    return topic.endswith("tf_static")
