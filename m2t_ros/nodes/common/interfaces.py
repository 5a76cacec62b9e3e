"""Topic names, service names and QoS profiles that both nodes use."""

from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

from m2t_ros.reasoning.reasoner import DEFAULT_TIMEOUT_S
from m2t_ros.sensors.messages import Message
from m2t_ros.sensors.tf import TransformBuffer

MAP_TOPIC = "cogmap"
LOOK_FOR_SERVICE = "cogmap/look_for"
EDIT_SERVICE = "cogmap/edit"
CLOUD_SERVICE = "cogmap/get_cloud"
SNAPSHOTS_SERVICE = "cogmap/get_snapshots"
MAX_SNAPSHOT_OBJECTS = 200  # per request to SNAPSHOTS_SERVICE
MAX_TIMEOUT_S = 120.0  # bounds the time for which one request occupies a thread
SERVICE_QOS = QoSProfile(depth=1000)  # the default depth of 10 drops requests in a burst


def make_latched_qos(depth: int = 1) -> QoSProfile:
    """Return a reliable, transient-local profile that keeps `depth` messages."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def subscribe_to_tf(node: Node, tf_buffer: TransformBuffer) -> list[Subscription]:
    """Feed /tf and /tf_static into `tf_buffer`, and return both subscriptions."""
    dynamic_qos = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)  # compatible with every publisher
    static_qos = make_latched_qos(100)
    return [
        node.create_subscription(TFMessage, "/tf", partial(tf_buffer.add_message, static=False), dynamic_qos),
        node.create_subscription(TFMessage, "/tf_static", partial(tf_buffer.add_message, static=True), static_qos),
    ]


def get_request_timeout(request: Message) -> float:
    """Return `request.timeout_s` limited to MAX_TIMEOUT_S, or the default if it is not positive."""
    return min(float(request.timeout_s), MAX_TIMEOUT_S) if request.timeout_s > 0 else DEFAULT_TIMEOUT_S
