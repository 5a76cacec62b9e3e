"""The services through which the mapper provides its point cloud and keyframe snapshots."""

from functools import partial
from typing import Any

from m2t_msgs.srv import GetCloud, GetSnapshots

from m2t_ros.cogmap.imagery import ImageryProvider
from m2t_ros.errors import M2TError
from m2t_ros.nodes.common.conversions import object_from_message
from m2t_ros.nodes.common.image_conversions import cloud_to_message, snapshot_to_message
from m2t_ros.nodes.common.interfaces import CLOUD_SERVICE, MAX_SNAPSHOT_OBJECTS, SNAPSHOTS_SERVICE, get_request_timeout
from m2t_ros.nodes.common.lifecycle_node import ManagedNode
from m2t_ros.sensors.messages import Message


def create_imagery_services(node: ManagedNode[Any], imagery: ImageryProvider) -> None:
    """Create the `get_cloud` and `get_snapshots` services on `node`."""
    node.create_threaded_service(GetCloud, CLOUD_SERVICE, partial(_handle_get_cloud, imagery))
    node.create_threaded_service(GetSnapshots, SNAPSHOTS_SERVICE, partial(_handle_get_snapshots, imagery))


def _handle_get_cloud(imagery: ImageryProvider, request: Message) -> Message:
    if not request.timeout_s > 0:  # an empty request is a liveness probe, which must return immediately
        return GetCloud.Response(failed=True, message=f"timeout_s must be positive, not {request.timeout_s:g}.")
    try:
        cloud = imagery.get_point_cloud(get_request_timeout(request))
    except (TimeoutError, M2TError) as error:
        return GetCloud.Response(failed=not isinstance(error, TimeoutError), message=str(error))
    return GetCloud.Response(finished=True, cloud=cloud_to_message(cloud))


def _handle_get_snapshots(imagery: ImageryProvider, request: Message) -> Message:
    if len(request.objects) > MAX_SNAPSHOT_OBJECTS:
        message = f"The request has {len(request.objects)} objects, and the limit is {MAX_SNAPSHOT_OBJECTS}."
        return GetSnapshots.Response(failed=True, message=message)
    if not request.objects:
        return GetSnapshots.Response(finished=True)
    try:
        objects = list(map(object_from_message, request.objects))
        snapshots = imagery.get_snapshots(objects, get_request_timeout(request))
    except (TimeoutError, M2TError, ValueError, ZeroDivisionError) as error:  # invalid boxes raise the last two
        return GetSnapshots.Response(failed=not isinstance(error, TimeoutError), message=str(error))
    return GetSnapshots.Response(finished=True, snapshots=list(map(snapshot_to_message, snapshots)))
