"""`m2t doctor` for a live graph: subscribes as the mapper does, and checks the received messages."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from m2t_ros.config import Config
from m2t_ros.diagnostics.check_result import CheckLevel, CheckResult
from m2t_ros.diagnostics.stream import check_frames, check_messages
from m2t_ros.diagnostics.stream_sample import StreamSample
from m2t_ros.nodes.common.diagnostics import ERROR, OK
from m2t_ros.nodes.mapper.live_camera import POLL_PERIOD_S, LiveCamera
from m2t_ros.sensors.messages import Message, normalize_frame_id
from m2t_ros.sensors.tf import NoTransformError

MAX_IMAGE_AGE_S = 5.0  # by this host's clock
CHECK_LEVELS: dict[bytes, CheckLevel] = {OK: "ok", ERROR: "FAIL"}
TF_REMAP_ARGUMENTS = ["--ros-args", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]  # as in the launch files


def check_graph(
    config: Config, namespace: str, base_frame: str, seconds: float, sample: StreamSample
) -> list[CheckResult]:
    """Subscribe for `seconds`, add the received frames to `sample`, and return the results of all checks."""
    context = rclpy.Context()
    rclpy.init(args=TF_REMAP_ARGUMENTS, context=context, signal_handler_options=SignalHandlerOptions.NO)
    with ExitStack() as cleanup:
        cleanup.callback(context.shutdown)
        node = rclpy.create_node(f"m2t_doctor_{os.getpid()}", namespace=namespace, context=context)
        cleanup.callback(node.destroy_node)
        camera = LiveCamera(node, config, sample.add_frame)
        node.create_timer(POLL_PERIOD_S, camera.poll_topics)
        statuses: dict[str, Message] = {}

        def store_statuses(array: Message) -> None:
            statuses.update({status.name: status for status in array.status})

        node.create_subscription(DiagnosticArray, "/diagnostics", store_statuses, 50)
        executor = SingleThreadedExecutor(context=context)
        cleanup.callback(executor.shutdown)
        executor.add_node(node)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            executor.spin_once(timeout_sec=POLL_PERIOD_S)
        return [
            *_check_camera(node, camera, sample, config, normalize_frame_id(base_frame)),
            *_check_node_statuses(node, statuses),
        ]


def _check_camera(
    node: Node, camera: LiveCamera, sample: StreamSample, config: Config, base_frame: str
) -> Iterator[CheckResult]:
    # Read both before the checks, which take time.
    blocked_reason = camera.blocked_reason
    sample_end_time = time.time()
    synchronizer = camera.synchronizer
    if synchronizer:
        yield from check_messages(synchronizer, sample)
    yield from _check_static_tf_qos(node)
    if synchronizer:
        yield from _check_color_qos(node, synchronizer.topics.color)
    if blocked_reason or not (synchronizer and sample.frames):
        yield CheckResult("FAIL", "frames", blocked_reason or "No frame was received. Increase --seconds.")
        if len(node.get_node_names()) == 1:
            message = "No other node was discovered. Check that ROS_DOMAIN_ID and RMW_IMPLEMENTATION match."
            yield CheckResult("FAIL", "graph", message)
        return
    yield from check_frames(sample, config)
    yield _check_clock(node, sample_end_time - sample.stamps[-1])
    if synchronizer.map_frame:
        try:
            synchronizer.tf.lookup_latest_transform(synchronizer.map_frame, base_frame)
        except NoTransformError:
            message = f"TF has no pose for '{base_frame}'. Set base_frame to ask questions relative to the robot."
            yield CheckResult("warn", "robot", message)


def _check_static_tf_qos(node: Node) -> Iterator[CheckResult]:
    topic = node.resolve_topic_name("/tf_static")
    for publisher in node.get_publishers_info_by_topic(topic):
        qos = publisher.qos_profile
        if qos.durability != DurabilityPolicy.TRANSIENT_LOCAL or qos.reliability != ReliabilityPolicy.RELIABLE:
            message = (
                f"{publisher.node_name} publishes {topic} with incompatible QoS. "
                "It must be reliable and transient local."
            )
            yield CheckResult("FAIL", "QoS", message)


def _check_color_qos(node: Node, topic: str) -> Iterator[CheckResult]:
    publishers = node.get_publishers_info_by_topic(topic)
    if len(publishers) > 1:
        names = ", ".join(publisher.node_name for publisher in publishers)
        yield CheckResult("warn", "QoS", f"{topic} has several publishers: {names}. Check whether a bag is playing.")
    elif publishers:
        reliability = publishers[0].qos_profile.reliability.name.lower().replace("_", " ")
        yield CheckResult("ok", "QoS", f"{reliability}, which the mapper matches")


def _check_clock(node: Node, age_s: float) -> CheckResult:
    if abs(age_s) <= MAX_IMAGE_AGE_S:
        return CheckResult("ok", "clock", f"the newest frame is {age_s:.2f} s old")
    if node.count_publishers("/clock"):
        return CheckResult("warn", "clock", "The image stamps follow /clock. Launch with use_sim_time:=true.")
    advice = "Synchronise the hosts' clocks, or play the bag with --clock and launch with use_sim_time:=true."
    return CheckResult("warn", "clock", f"The image stamps are {abs(age_s):,.0f} s from this host's clock. {advice}")


def _check_node_statuses(node: Node, statuses: dict[str, Message]) -> Iterator[CheckResult]:
    for name in ("mapper", "spatial_qa"):
        status = statuses.get(f"{node.get_namespace().rstrip('/')}/{name}")
        if status:
            yield CheckResult(CHECK_LEVELS.get(status.level, "warn"), name, status.message)
