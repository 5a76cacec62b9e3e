"""Discovers the camera topics in the ROS graph, tracks their publishers, and delivers synchronized frames."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from m2t_ros.config import Config
from m2t_ros.errors import InputError
from m2t_ros.nodes.common.interfaces import subscribe_to_tf
from m2t_ros.sensors.frame import Frame
from m2t_ros.sensors.messages import (
    CAMERA_INFO_TYPE,
    COMPRESSED_IMAGE_TYPE,
    IMAGE_TYPE,
    Message,
    odometry_to_tf_message,
)
from m2t_ros.sensors.synchronizer import MESSAGE_LOSS_ADVICE, Synchronizer
from m2t_ros.sensors.tf import TransformBuffer
from m2t_ros.sensors.topics import CameraTopics, find_camera_topics

logger = logging.getLogger(__name__)

MESSAGE_CLASSES = {IMAGE_TYPE: Image, COMPRESSED_IMAGE_TYPE: CompressedImage, CAMERA_INFO_TYPE: CameraInfo}
POLL_PERIOD_S = 0.25
TOPIC_TIMEOUT_S = 3.0
DROPPED_FRAME_TIMEOUT_S = 1.0  # shorter, because the synchronizer has already waited before it drops an image


class _SubscriptionKey(NamedTuple):
    topic: str
    type_name: str
    reliability: ReliabilityPolicy
    durability: DurabilityPolicy


class LiveCamera:
    """Calls `on_frame` on the executor thread. The owner calls `poll_topics` every POLL_PERIOD_S."""

    def __init__(self, node: Node, config: Config, on_frame: Callable[[Frame], None]) -> None:
        self.synchronizer: Synchronizer | None = None
        self._node = node
        self._on_frame = on_frame
        self._use_depth = config.use_depth
        self._map_frame = config.map_frame if config.use_poses else ""
        self._find_topics = partial(find_camera_topics, use_depth=config.use_depth, use_poses=config.use_poses)
        self._requested_topics = [
            topic and node.resolve_topic_name(topic) for topic in (config.color_topic, config.depth_topic)
        ]
        self._tf_buffer = TransformBuffer()
        self._tf_subscriptions = [*subscribe_to_tf(node, self._tf_buffer)]
        if config.odometry_topic:
            qos = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)  # compatible with every publisher
            self._tf_subscriptions.append(
                node.create_subscription(Odometry, config.odometry_topic, self._handle_odometry, qos)
            )
        self._subscriptions: dict[_SubscriptionKey, Subscription] = {}
        self._discovery_error = ""
        self._incomplete_since: float | None = None
        self._last_frame_time = time.monotonic()
        self._last_message_times: dict[str, float] = {}  # by topic

    @property
    def blocked_reason(self) -> str:
        """The reason why no frame was delivered recently, or an empty string."""
        now = time.monotonic()
        synchronizer = self.synchronizer
        timeout_s = DROPPED_FRAME_TIMEOUT_S if synchronizer and synchronizer.is_dropping_images else TOPIC_TIMEOUT_S
        if now - self._last_frame_time < timeout_s:
            return ""
        if self._discovery_error or not synchronizer:
            return self._discovery_error
        topics = synchronizer.topics
        if self._has_recent_message(topics.color):
            return synchronizer.blocked_reason
        if self._has_recent_message(topics.color_info):
            return f"Messages arrive on {topics.color_info}, but not on {topics.color}. {MESSAGE_LOSS_ADVICE}"
        return (
            f"{topics.color} has a publisher, but no message arrived within {TOPIC_TIMEOUT_S:g} s. "
            "Check that the camera is streaming or the bag is playing."
        )

    def poll_topics(self) -> None:
        """Update the subscriptions to match the graph, and deliver the frames that have become complete."""
        topic_types = self._get_published_topic_types()
        try:
            topics = self._select_topics(topic_types)
        except InputError as error:
            self._discovery_error = str(error)
            self._incomplete_since = None
        else:
            self._discovery_error = ""
            if self._check_discovery_finished(topics):
                self._update_subscriptions(topics, topic_types)
        self._deliver_frames()  # the transform of a pending image may have arrived since

    def close(self) -> None:
        """Destroy all subscriptions."""
        for subscription in (*self._tf_subscriptions, *self._subscriptions.values()):
            self._node.destroy_subscription(subscription)

    def _has_recent_message(self, topic: str) -> bool:
        last_message_time = self._last_message_times.get(topic)
        return last_message_time is not None and time.monotonic() - last_message_time < TOPIC_TIMEOUT_S

    def _get_published_topic_types(self) -> dict[str, str]:
        return {
            topic: type_name
            for topic, type_names in self._node.get_topic_names_and_types()
            for type_name in type_names
            if type_name in MESSAGE_CLASSES and self._node.count_publishers(topic)
        }

    def _select_topics(self, topic_types: dict[str, str]) -> CameraTopics:
        """Return the current camera while it is published, else the best match. Raise InputError if there is none."""
        current = self.synchronizer and self.synchronizer.topics
        if current and current.color in topic_types and current.depth in topic_types:
            return self._find_topics(topic_types, current.color, current.depth)
        namespace = self._node.get_namespace()
        if any(self._requested_topics) or namespace == "/":
            return self._find_topics(topic_types, *self._requested_topics)
        # A camera outside the namespace may belong to another robot.
        local_types = {topic: name for topic, name in topic_types.items() if topic.startswith(f"{namespace}/")}
        try:
            return self._find_topics(local_types)
        except InputError as error:
            raise InputError(
                f"{error} Only {namespace} was searched; set color_topic to use another namespace."
            ) from error

    def _check_discovery_finished(self, topics: CameraTopics) -> bool:
        """Return whether to subscribe now. The depth and CameraInfo topics get TOPIC_TIMEOUT_S to be advertised."""
        if topics.color_info and (topics.depth or not self._use_depth):
            self._incomplete_since = None
            return True
        self._incomplete_since = self._incomplete_since or time.monotonic()
        return time.monotonic() - self._incomplete_since >= TOPIC_TIMEOUT_S

    def _update_subscriptions(self, topics: CameraTopics, topic_types: dict[str, str]) -> None:
        if not self.synchronizer or topics != self.synchronizer.topics:
            logger.info("Reading %s", topics)
            self.synchronizer = Synchronizer(topics, self._tf_buffer, self._map_frame)
            # The first image arrives later than the first CameraInfo, which must not be reported as message loss.
            self._last_message_times = {topics.color: time.monotonic()}
            self._destroy_subscriptions(set(self._subscriptions))  # resubscribing redelivers a latched CameraInfo
        required_keys = {self._make_subscription_key(topic, topic_types[topic]) for topic in topics.names}
        self._destroy_subscriptions(self._subscriptions.keys() - required_keys)
        for key in required_keys - self._subscriptions.keys():
            qos = QoSProfile(depth=5, reliability=key.reliability, durability=key.durability)
            self._subscriptions[key] = self._node.create_subscription(
                MESSAGE_CLASSES[key.type_name], key.topic, partial(self._handle_message, key.topic), qos
            )

    def _destroy_subscriptions(self, keys: set[_SubscriptionKey]) -> None:
        for key in keys:
            self._node.destroy_subscription(self._subscriptions.pop(key))

    def _make_subscription_key(self, topic: str, type_name: str) -> _SubscriptionKey:
        """Select the strongest QoS policies that are compatible with all publishers of `topic`."""
        profiles = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(topic)]
        is_reliable = all(profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles)
        is_latched = all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles)
        return _SubscriptionKey(
            topic,
            type_name,
            ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
        )

    def _handle_message(self, topic: str, message: Message) -> None:
        assert self.synchronizer
        self._last_message_times[topic] = time.monotonic()
        self.synchronizer.add_message(topic, message)
        self._deliver_frames()

    def _handle_odometry(self, message: Message) -> None:
        self._tf_buffer.add_message(odometry_to_tf_message(message), static=False)

    def _deliver_frames(self) -> None:
        if not self.synchronizer:
            return
        for frame in self.synchronizer.pop_frames():
            self._last_frame_time = time.monotonic()
            self._on_frame(frame)
