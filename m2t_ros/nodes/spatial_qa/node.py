"""The `spatial_qa` node: answers questions from the latest map.

Each request is first attempted on the executor thread with a timeout of 0, which suffices for geometry. A request that
needs a search, the VLM or the first map is then handled again in the thread pool, where it may block.
"""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from m2t_msgs import msg
from m2t_msgs.srv import EditMap, FindObjects, SpatialQA
from pydantic import Field
from visualization_msgs.msg import MarkerArray

from m2t_ros.cogmap.edits import edit_map_file
from m2t_ros.cogmap.imagery import ImageryProvider
from m2t_ros.cogmap.model import CogMap, Edit, MapObject, ObjectSearch
from m2t_ros.cogmap.store import is_map_file, load_map
from m2t_ros.errors import M2TError
from m2t_ros.mapping.keyframes.imagery import open_map_imagery
from m2t_ros.mapping.open_vocabulary_search import create_file_search
from m2t_ros.nodes.common.answer_conversions import answer_to_response
from m2t_ros.nodes.common.conversions import map_from_message, none_to_nan
from m2t_ros.nodes.common.diagnostics import WARN, DiagnosticState, add_map_warnings
from m2t_ros.nodes.common.edit_service import handle_edit_request
from m2t_ros.nodes.common.interfaces import (
    EDIT_SERVICE,
    MAP_TOPIC,
    get_request_timeout,
    make_latched_qos,
    subscribe_to_tf,
)
from m2t_ros.nodes.common.lazy_publisher import LazyPublisher
from m2t_ros.nodes.common.lifecycle_node import ManagedNode, NodeSettings, run_node
from m2t_ros.nodes.common.map_publisher import MapPublisher
from m2t_ros.nodes.common.mapper_clients import RemoteImagery, RemoteSearch
from m2t_ros.nodes.common.markers import make_answer_markers, make_empty_markers
from m2t_ros.nodes.common.queued_search import QueuedSearch
from m2t_ros.nodes.common.service_client import DISCOVERY_TIMEOUT_S
from m2t_ros.nodes.spatial_qa.viewpoint import ViewpointResolver
from m2t_ros.reasoning.answer import Answer, Pose2D, Status, make_refusal
from m2t_ros.reasoning.config import DEFAULT_REQUEST_SETTINGS, MAX_REQUEST_DISTANCE_M, RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.reasoning.spatial.robot import DEFAULT_ROBOT_RADIUS_M, MAX_ROBOT_RADIUS_M
from m2t_ros.sensors.messages import Message
from m2t_ros.sensors.tf import NoTransformError
from m2t_ros.vlm.assistant import Assistant, Request, try_geometric_answer
from m2t_ros.vlm.settings import VlmSettings

MAX_FAST_PATH_OBJECTS = 2000  # on a larger map, geometry is too slow for the executor thread
GIL_SWITCH_INTERVAL_S = 0.0005  # bounds the time for which a thread that renders a prompt or markers delays an answer
EXIT_TIMEOUT_S = 1.0
NO_MAP_MESSAGE = "No map has been received. The mapper's log gives the reason."


class SpatialQASettings(NodeSettings):
    base_frame: str = Field("base_link", description="Robot base frame, x forward; 'me' in a question refers to it")
    map_file: str = Field("", description="A saved map or map JSON to serve; empty to subscribe to the mapper")
    robot_radius_m: float = Field(
        DEFAULT_ROBOT_RADIUS_M, gt=0, le=MAX_ROBOT_RADIUS_M, description="Minimum clearance of goals and paths"
    )
    reach_m: float = Field(
        DEFAULT_REQUEST_SETTINGS.reach_m,
        gt=0,
        le=MAX_REQUEST_DISTANCE_M,
        description="Maximum distance from the robot's edge to a point at which it picks or places",
    )
    standoff_m: float = Field(
        DEFAULT_REQUEST_SETTINGS.standoff_m,
        ge=0,
        le=MAX_REQUEST_DISTANCE_M,
        description="Preferred gap between the robot's edge and the object at a goal",
    )
    vlm: VlmSettings = VlmSettings()


@dataclass(frozen=True)
class MapContext:
    """The data of one map revision that a request uses."""

    reasoner: Reasoner
    imagery: ImageryProvider | None


# Takes the map, the viewpoint and timeout_s. Returns None if the answer needs the VLM and timeout_s is 0.
Solver = Callable[[MapContext, Pose2D | None, float], Answer | None]


class SpatialQANode(ManagedNode[SpatialQASettings]):
    def __init__(self) -> None:
        super().__init__("spatial_qa", SpatialQASettings)
        self._map_context: MapContext | None = None
        self._object_messages: dict[MapObject, Message] = {}  # reused, because conversion takes as long as answering
        self._first_map_event = threading.Event()
        self._activation_time: float | None = None
        self._remote_search = QueuedSearch(RemoteSearch(self))
        self._remote_imagery = RemoteImagery(self)
        for service_type, name, handler in (
            (SpatialQA, "spatial_qa", self._handle_question),
            (FindObjects, "find_objects", self._handle_find_objects),
        ):
            self.create_threaded_service(
                service_type, name, partial(handler, blocking=True), partial(handler, blocking=False)
            )

    def configure_node(self, cleanup: ExitStack) -> None:
        """Acquire the resources of the configured state, and register their release on `cleanup`."""
        self._viewpoint_resolver = ViewpointResolver(self.get_clock(), self.settings.base_frame)
        for subscription in subscribe_to_tf(self, self._viewpoint_resolver):
            cleanup.callback(self.destroy_subscription, subscription)
        cleanup.callback(self._first_map_event.clear)
        cleanup.callback(setattr, self, "_map_context", None)
        self._assistant = Assistant(self.settings.vlm, use_subprocess=True)
        cleanup.callback(self._assistant.close)
        self._marker_publisher = LazyPublisher(self, MarkerArray, "spatial_qa/markers", cleanup)
        if self.settings.map_file:
            self._serve_saved_map(Path(self.settings.map_file).expanduser(), cleanup)
        else:
            subscription = self.create_subscription(msg.CogMap, MAP_TOPIC, self._handle_map, make_latched_qos())
            cleanup.callback(self.destroy_subscription, subscription)

    def activate_node(self, cleanup: ExitStack) -> None:
        """Acquire the resources of the active state, and register their release on `cleanup`."""
        self._activation_time = time.monotonic()
        cleanup.callback(setattr, self, "_activation_time", None)
        self.get_logger().info("Ready")

    def get_status(self) -> DiagnosticState:
        """Return the state of the active node for /diagnostics."""
        context = self._map_context
        if not context:
            return DiagnosticState(NO_MAP_MESSAGE, WARN)
        cogmap = context.reasoner.cogmap
        values = {
            "map revision": cogmap.revision,
            "map age s": round(self._get_map_age_s(cogmap), 1),
            "objects": len(cogmap.objects),
        }
        return add_map_warnings(DiagnosticState("Answering", values=values), cogmap)

    def _serve_saved_map(self, path: Path, cleanup: ExitStack) -> None:
        """Answer from the map at `path`, and provide the topics and the edit service in place of a mapper."""
        cogmap = load_map(path)
        imagery = open_map_imagery(path) if is_map_file(path) else None  # a map JSON has no keyframes
        map_publisher = MapPublisher(self, cleanup, imagery)
        edit_lock = threading.Lock()

        def serve_revision(revision: CogMap) -> CogMap:
            self._set_map(revision, QueuedSearch(create_file_search(path)) if imagery else None, imagery)
            map_publisher.publish_map(revision)
            return revision

        def apply_edit(edit: Edit) -> CogMap:
            with edit_lock:
                return serve_revision(edit_map_file(path, edit))

        serve_revision(cogmap)
        handler = partial(handle_edit_request, self._get_map, apply_edit)
        cleanup.callback(self.destroy_service, self.create_threaded_service(EditMap, EDIT_SERVICE, handler))

    def _get_map(self) -> CogMap:
        context = self._map_context
        return context.reasoner.cogmap if context else CogMap()

    def _handle_map(self, message: Message) -> None:
        cogmap = map_from_message(message)
        self._object_messages = dict(zip(cogmap.objects, message.objects, strict=True))
        if cogmap.objects or len(cogmap.trajectory):
            self._set_map(cogmap, self._remote_search, self._remote_imagery)
        else:  # the map was reset; answering from it would report every object as absent
            self._map_context = None
            self._marker_publisher.set_message_factory(partial(make_empty_markers, cogmap))

    def _set_map(self, cogmap: CogMap, search: ObjectSearch | None, imagery: ImageryProvider | None) -> None:
        self._map_context = MapContext(Reasoner(cogmap, search, self.settings.robot_radius_m), imagery)
        self._first_map_event.set()

    def _handle_question(self, request: Message, *, blocking: bool) -> Message | None:
        def solve_question(context: MapContext, pose: Pose2D | None, timeout_s: float) -> Answer | None:
            task = Request(
                context.reasoner,
                context.imagery,
                request.question,
                request.options,
                pose,
                timeout_s,
                request.mode.strip().lower() or "auto",
                settings=self._get_request_settings(request, request.best_effort),
            )
            return self._assistant.ask(task) if blocking else try_geometric_answer(task)

        result = self._compute_answer(request, request.question, solve_question, blocking)
        return None if result is None else self._make_response(SpatialQA.Response, *result)

    def _handle_find_objects(self, request: Message, *, blocking: bool) -> Message | None:
        def rank_objects(context: MapContext, pose: Pose2D | None, timeout_s: float) -> Answer:
            settings = self._get_request_settings(request)
            return context.reasoner.find(request.description, pose, timeout_s, settings=settings)

        result = self._compute_answer(request, request.description, rank_objects, blocking)
        return None if result is None else self._make_response(FindObjects.Response, *result)

    def _get_request_settings(self, request: Message, best_effort: bool = False) -> RequestSettings:
        return RequestSettings(
            best_effort=best_effort,
            context=request.context,
            reach_m=request.reach_m or self.settings.reach_m,
            standoff_m=request.standoff_m or self.settings.standoff_m,
        )

    def _compute_answer(
        self, request: Message, text: str, solver: Solver, blocking: bool
    ) -> tuple[Answer, CogMap] | None:
        """Return the answer and the map that it is based on, or None if that requires `blocking`."""
        activation_time = self._activation_time
        if activation_time is None:
            return make_refusal(Status.NO_MAP, "The node is not active."), CogMap()
        if not text.strip():  # a liveness probe
            return make_refusal(Status.NOT_UNDERSTOOD, "The request is empty."), self._get_map()
        if not self._first_map_event.is_set():  # just after activation, the latched map may still be in transit
            if not blocking:
                return None
            self._first_map_event.wait(activation_time + DISCOVERY_TIMEOUT_S - time.monotonic())
        context = self._map_context
        if not context:
            return make_refusal(Status.NO_MAP, NO_MAP_MESSAGE), CogMap()

        cogmap = context.reasoner.cogmap
        if len(cogmap.objects) > MAX_FAST_PATH_OBJECTS and not blocking:
            return None
        pose = None
        pose_error = ""
        try:
            pose = self._viewpoint_resolver.resolve_viewpoint(request.viewpoint, cogmap.frame_id)
        except NoTransformError as error:
            pose_error = str(error)
        try:
            answer = solver(context, pose, get_request_timeout(request) if blocking else 0.0)
        except Exception as error:  # one request must not stop the service for all clients
            self.log_error(error)
            reason = str(error) if isinstance(error, M2TError) else "Internal error."
            answer = make_refusal(Status.FAILED, reason)
        if answer is None or (answer.status is Status.TIMEOUT and not blocking):
            return None
        if answer.status is Status.NO_POSE:
            answer = replace(answer, answer=f"{answer.answer} {pose_error}".strip())
        self._marker_publisher.set_message_factory(partial(make_answer_markers, cogmap, text, answer, pose))
        return answer, cogmap

    def _make_response(self, response_type: Any, answer: Answer, cogmap: CogMap) -> Message:
        response = answer_to_response(response_type, answer, cogmap, self._object_messages)
        response.map_age_s = self._get_map_age_s(cogmap)
        return response

    def _get_map_age_s(self, cogmap: CogMap) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9 - none_to_nan(cogmap.stamp))


def main() -> int:
    """Run the node until it is stopped, and return the exit code."""
    gc.freeze()  # otherwise each full collection traverses all imported modules and delays an answer
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_S)
    exit_code = run_node(SpatialQANode)
    # At exit Python joins the request threads, which may be blocked on the VLM.
    exit_timer = threading.Timer(EXIT_TIMEOUT_S, os._exit, [exit_code])
    exit_timer.daemon = True
    exit_timer.start()
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
