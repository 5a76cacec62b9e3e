"""A MapBackend on the running `mapper` and `spatial_qa` nodes."""

from collections.abc import Sequence
from typing import Any

from std_msgs.msg import Header

from m2t_ros.cogmap.imagery import Snapshot
from m2t_ros.cogmap.model import CogMap, Edit, MapObject
from m2t_ros.nodes.client import SpatialClient
from m2t_ros.nodes.common.answer_conversions import response_to_json
from m2t_ros.nodes.common.conversions import make_pose_stamped
from m2t_ros.reasoning.answer import Pose2D
from m2t_ros.reasoning.config import RequestSettings

MIN_STANDOFF_M = 1e-6  # in a service request, exactly 0 selects the node's default


class LiveBackend:
    """Forwards each call to the nodes. Without a pose, `spatial_qa` takes the robot's from TF."""

    def __init__(self, client: SpatialClient, mode: str, timeout_s: float) -> None:
        self._client = client
        self._mode = mode
        self._timeout_s = timeout_s

    def ask_question(
        self, question: str, options: Sequence[str], pose: Pose2D | None, settings: RequestSettings
    ) -> dict[str, Any]:
        fields = self._make_request_fields(pose, settings)
        response = self._client.ask(question, options, mode=self._mode, best_effort=settings.best_effort, **fields)
        return response_to_json(response)

    def find_objects(self, description: str, pose: Pose2D | None, settings: RequestSettings) -> dict[str, Any]:
        return response_to_json(self._client.find(description, **self._make_request_fields(pose, settings)))

    def get_map(self) -> CogMap:
        return self._client.get_map()

    def get_snapshots(self, objects: Sequence[MapObject]) -> Sequence[Snapshot]:
        return self._client.imagery.get_snapshots(objects, self._timeout_s)

    def edit_map(self, edit: Edit) -> None:
        self._client.edit_map(edit, timeout_s=self._timeout_s)

    def list_edits(self) -> list[str]:
        return self._client.list_edits(timeout_s=self._timeout_s)

    def _make_request_fields(self, pose: Pose2D | None, settings: RequestSettings) -> dict[str, Any]:
        viewpoint = None
        if pose:
            x, y, yaw = pose
            viewpoint = make_pose_stamped(Header(frame_id=self.get_map().frame_id), x, y, 0.0, yaw)
        return {
            "viewpoint": viewpoint,
            "timeout_s": self._timeout_s,
            "context": settings.context,
            "reach_m": settings.reach_m,
            "standoff_m": max(settings.standoff_m, MIN_STANDOFF_M),
        }
