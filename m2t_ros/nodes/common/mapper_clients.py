"""`ObjectSearch` and `ImageryProvider` over the mapper's services. Do not call them on the executor thread."""

from collections.abc import Sequence
from typing import Any

from m2t_msgs.srv import GetCloud, GetSnapshots, LookFor
from rclpy.node import Node

from m2t_ros.cogmap.imagery import PointCloud, Snapshot
from m2t_ros.cogmap.model import MapObject
from m2t_ros.errors import M2TError
from m2t_ros.nodes.common.conversions import object_from_message, object_to_message
from m2t_ros.nodes.common.image_conversions import cloud_from_message, snapshot_from_message
from m2t_ros.nodes.common.interfaces import CLOUD_SERVICE, LOOK_FOR_SERVICE, MAX_SNAPSHOT_OBJECTS, SNAPSHOTS_SERVICE
from m2t_ros.nodes.common.service_client import BlockingServiceClient
from m2t_ros.sensors.messages import Message

SERVER_NAME = "The mapper"


class RemoteSearch:
    def __init__(self, node: Node) -> None:
        self._client = BlockingServiceClient(node, LookFor, LOOK_FOR_SERVICE, SERVER_NAME)

    def __call__(self, noun: str, timeout_s: float) -> list[MapObject]:
        response = _call_mapper(self._client, timeout_s, noun=noun)
        return list(map(object_from_message, response.objects))


class RemoteImagery:
    def __init__(self, node: Node) -> None:
        self._cloud_client = BlockingServiceClient(node, GetCloud, CLOUD_SERVICE, SERVER_NAME)
        self._snapshots_client = BlockingServiceClient(node, GetSnapshots, SNAPSHOTS_SERVICE, SERVER_NAME)

    def get_point_cloud(self, timeout_s: float) -> PointCloud:
        """Return the mapper's point cloud. Raise TimeoutError, or M2TError if the mapper fails."""
        return cloud_from_message(_call_mapper(self._cloud_client, timeout_s).cloud)

    def get_snapshots(self, objects: Sequence[MapObject], timeout_s: float) -> list[Snapshot]:
        """Return views of the first MAX_SNAPSHOT_OBJECTS objects. Raise TimeoutError or M2TError."""
        object_messages = list(map(object_to_message, objects[:MAX_SNAPSHOT_OBJECTS]))
        response = _call_mapper(self._snapshots_client, timeout_s, objects=object_messages)
        return list(map(snapshot_from_message, response.snapshots))


def _call_mapper(client: BlockingServiceClient, timeout_s: float, **fields: Any) -> Message:
    """Return the response. Raise TimeoutError if there is none or the mapper timed out, and M2TError if it failed."""
    response = client.call_service(timeout_s, **fields)
    if not response.finished:
        raise (M2TError if response.failed else TimeoutError)(response.message)
    return response
