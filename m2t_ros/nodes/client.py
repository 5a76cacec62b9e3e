"""Python client for questions, goals and edits."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from m2t_msgs import msg
from m2t_msgs.srv import EditMap, FindObjects, SpatialQA
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from m2t_ros.cogmap.model import CogMap, Edit
from m2t_ros.errors import InputError, M2TError
from m2t_ros.nodes.common.answer_conversions import edit_to_message
from m2t_ros.nodes.common.conversions import map_from_message
from m2t_ros.nodes.common.interfaces import EDIT_SERVICE, MAP_TOPIC, make_latched_qos
from m2t_ros.nodes.common.mapper_clients import RemoteImagery
from m2t_ros.nodes.common.service_client import DISCOVERY_TIMEOUT_S, BlockingServiceClient
from m2t_ros.reasoning.reasoner import DEFAULT_TIMEOUT_S
from m2t_ros.sensors.messages import Message

# Added to a request's timeout_s, so that the node's TIMEOUT response arrives before the client times out.
TIMEOUT_MARGIN_S = DISCOVERY_TIMEOUT_S + 5


class NoGoalError(M2TError):
    """The response has no navigation goal. `reply` is that response, with its status and candidate objects."""

    def __init__(self, reason: str, reply: Message) -> None:
        super().__init__(reason)
        self.reply = reply


class SpatialClient(ExitStack):
    """Client of the `spatial_qa` node in `namespace`. Use it as a context manager, or call `close`.

    It owns a ROS context, a node and an executor thread, so it works with or without `rclpy.init` and from any
    thread or callback. Every method raises TimeoutError if its service does not respond.
    `imagery` provides the point cloud and the snapshots of a running mapper.
    """

    def __init__(self, namespace: str = "") -> None:
        super().__init__()
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(context.try_shutdown)
        node = rclpy.create_node(f"m2t_client_{os.getpid()}_{id(self):x}", namespace=namespace, context=context)
        self.callback(node.destroy_node)
        server_name = f"{node.get_namespace().rstrip('/')}/spatial_qa"
        self._question_client = BlockingServiceClient(node, SpatialQA, "spatial_qa", server_name)
        self._find_client = BlockingServiceClient(node, FindObjects, "find_objects", server_name)
        self._edit_client = BlockingServiceClient(node, EditMap, EDIT_SERVICE, node.resolve_service_name(EDIT_SERVICE))
        self.imagery = RemoteImagery(node)
        self._node = node
        self._subscription_lock = threading.Lock()
        self._map_subscription = None
        self._map_message: Message = None
        self._map_event = threading.Event()

        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        self.callback(executor.shutdown)
        stop_event = threading.Event()

        def spin_executor() -> None:
            while not stop_event.is_set():
                executor.spin_once(timeout_sec=0.1)

        thread = threading.Thread(target=spin_executor, name="m2t client", daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(stop_event.set)

    def wait(self, timeout_s: float = 60.0) -> None:
        """Block until both services respond. Without this, a call to an absent node fails within a few seconds."""
        self._question_client.wait_for_server(timeout_s)
        self._find_client.wait_for_server(timeout_s)

    def ask(
        self,
        question: str,
        options: Sequence[str] = (),
        *,
        mode: str = "auto",
        viewpoint: PoseStamped | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        best_effort: bool = False,
        context: str = "",
        reach_m: float = 0.0,
        standoff_m: float = 0.0,
    ) -> Message:
        """Return the m2t_msgs/SpatialQA response to `question`. The keyword arguments are the request's fields."""
        return self._question_client.call_service(
            timeout_s + TIMEOUT_MARGIN_S,
            question=question,
            options=list(options),
            mode=mode,
            best_effort=best_effort,
            **_make_common_fields(viewpoint, timeout_s, context, reach_m, standoff_m),
        )

    def find(
        self,
        description: str,
        *,
        viewpoint: PoseStamped | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        context: str = "",
        reach_m: float = 0.0,
        standoff_m: float = 0.0,
    ) -> Message:
        """Return the m2t_msgs/FindObjects response to `description`."""
        fields = _make_common_fields(viewpoint, timeout_s, context, reach_m, standoff_m)
        return self._find_client.call_service(timeout_s + TIMEOUT_MARGIN_S, description=description, **fields)

    def goal(self, command: str, **options: Any) -> PoseStamped:
        """Return the first goal of a command such as "go to the sofa". The options and errors are `plan_legs`'s."""
        return self.plan_legs(command, **options)[0].goal

    def plan_legs(self, command: str, **options: Any) -> list[Message]:
        """Return an m2t_msgs/Leg for each drive of `command`. `options` go to `ask`. Raise NoGoalError."""
        response = self.ask(command, **options)
        if response.has_goal:
            return list(response.legs)
        if response.status == response.OK:
            reason = f"The answer to {command!r} has no goal ({response.no_goal_reason}).\n{response.trace}"
            raise NoGoalError(reason, response)
        raise NoGoalError(response.answer, response)

    def edit_map(self, edit: Edit | Message, *, timeout_s: float = DEFAULT_TIMEOUT_S) -> str:
        """Apply an `Edit`, or the `edit` of a response, and return a confirmation. Raise InputError if it is rejected.

        The next question is answered from the edited map.
        """
        response = self._call_edit_service(edit_to_message(edit) if isinstance(edit, Edit) else edit, timeout_s)
        # The edited map travels from the mapper to `spatial_qa`, which reports its revision for an empty question.
        deadline = time.monotonic() + DISCOVERY_TIMEOUT_S
        with suppress(TimeoutError):  # the edit is saved even if `spatial_qa` is not running
            while self.ask("").map_revision < response.map_revision and time.monotonic() < deadline:
                time.sleep(0.02)
        return str(response.message)

    def list_edits(self, *, timeout_s: float = DEFAULT_TIMEOUT_S) -> list[str]:
        """Return a description of each edit of the map, oldest first."""
        return list(self._call_edit_service(msg.Edit(), timeout_s).edits)

    def get_map(self, timeout_s: float = 10.0) -> CogMap:
        """Return the latest map. The first call subscribes to it."""
        with self._subscription_lock:
            if self._map_subscription is None:
                self._map_subscription = self._node.create_subscription(
                    msg.CogMap, MAP_TOPIC, self._store_map_message, make_latched_qos()
                )
        if not self._map_event.wait(timeout_s):
            topic = self._node.resolve_topic_name(MAP_TOPIC)
            raise TimeoutError(f"No map arrived on {topic} within timeout_s={timeout_s:g}.")
        return map_from_message(self._map_message)

    def _store_map_message(self, message: Message) -> None:
        self._map_message = message
        self._map_event.set()

    def _call_edit_service(self, edit: Message, timeout_s: float) -> Message:
        response = self._edit_client.call_service(timeout_s, edit=edit)
        if not response.success:
            raise InputError(response.message)
        return response


def _make_common_fields(
    viewpoint: PoseStamped | None, timeout_s: float, context: str, reach_m: float, standoff_m: float
) -> dict[str, object]:
    return {
        "viewpoint": viewpoint or PoseStamped(),
        "timeout_s": float(timeout_s),
        "context": context,
        "reach_m": float(reach_m),
        "standoff_m": float(standoff_m),
    }
