"""Conversions of answers and edits to and from ROS messages."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from geometry_msgs.msg import PointStamped
from m2t_msgs import msg
from m2t_msgs.srv import SpatialQA
from nav_msgs.msg import Path
from std_msgs.msg import Header

from m2t_ros.cogmap.edits import edit_from_arguments
from m2t_ros.cogmap.model import CogMap, Edit, MapObject
from m2t_ros.geometry.pose import get_yaw
from m2t_ros.nodes.common.conversions import (
    make_point,
    make_pose_stamped,
    nan_to_none,
    none_to_nan,
    object_to_message,
    warning_to_message,
)
from m2t_ros.reasoning.answer import Answer, Leg, Point3D, Pose2D, Status
from m2t_ros.sensors.messages import Message, pose_from_message

# SpatialQA.srv and FindObjects.srv define the same constants.
STATUS_CODES: dict[Status, int] = {
    Status.OK: SpatialQA.Response.OK,
    Status.NOT_FOUND: SpatialQA.Response.NOT_FOUND,
    Status.AMBIGUOUS: SpatialQA.Response.AMBIGUOUS,
    Status.NOT_UNDERSTOOD: SpatialQA.Response.NOT_UNDERSTOOD,
    Status.NO_MAP: SpatialQA.Response.NO_MAP,
    Status.NO_POSE: SpatialQA.Response.NO_POSE,
    Status.NO_SCALE: SpatialQA.Response.NO_SCALE,
    Status.VLM_UNAVAILABLE: SpatialQA.Response.VLM_UNAVAILABLE,
    Status.TIMEOUT: SpatialQA.Response.TIMEOUT,
    Status.FAILED: SpatialQA.Response.FAILED,
}
STATUSES_BY_CODE = {code: status for status, code in STATUS_CODES.items()}


def answer_to_response(
    response_type: Any, answer: Answer, cogmap: CogMap, object_messages: Mapping[MapObject, Message]
) -> Message:
    """Return a SpatialQA or FindObjects response without `map_age_s`. `object_messages` caches converted objects."""
    header = Header(frame_id=cogmap.frame_id)  # zero stamp: a real one would expire from TF during a long drive
    floor_z = cogmap.floor.height_m or 0.0
    response = response_type(
        status=STATUS_CODES[answer.status],
        answer=answer.answer,
        trace=answer.trace,
        source=answer.source,
        confidence=float(answer.confidence),
        objects=[object_messages.get(map_object) or object_to_message(map_object) for map_object in answer.objects],
        confidences=list(map(float, answer.confidences)),
        directions=answer.directions,
        map_revision=cogmap.revision,
        no_goal_reason=answer.no_goal_reason.value if answer.no_goal_reason else "",
        legs=[_leg_to_message(leg, header, floor_z) for leg in answer.legs],
        context=answer.context,
        warnings=list(map(warning_to_message, cogmap.warnings)),
    )
    response.path = (
        response.legs[0].path if answer.legs else _path_to_message(answer.path, answer.goal, header, floor_z)
    )
    if answer.goal:
        response.has_goal = True
        response.goal = _pose_to_message(answer.goal, header, floor_z)
    if answer.search_pose:
        response.has_search_pose = True
        response.search_pose = _pose_to_message(answer.search_pose, header, floor_z)
    if response_type is SpatialQA.Response:
        response.value = none_to_nan(answer.value)
        response.unit = answer.unit
        response.uncertainty = none_to_nan(answer.uncertainty)
        _set_point(response, answer.point, header)
        if answer.edit:
            response.has_edit = True
            response.edit = edit_to_message(edit_from_arguments(answer.edit))
    return response


def response_to_json(response: Message) -> dict[str, Any]:
    """Return a SpatialQA or FindObjects response with the keys of `Answer.to_json`."""
    answer = Answer(
        STATUSES_BY_CODE[response.status],
        response.answer,
        response.trace,
        response.source,
        response.confidence,
        confidences=tuple(response.confidences),
        goal=_pose_from_message(response.goal) if response.has_goal else None,
        path=_path_from_message(response.path),
        directions=tuple(response.directions),
        legs=tuple(map(_leg_from_message, response.legs)),
        search_pose=_pose_from_message(response.search_pose) if response.has_search_pose else None,
        context=response.context,
    )
    fields = answer.to_json()
    del fields["line"]  # the services do not carry it
    fields["object_ids"] = [map_object.id for map_object in response.objects]
    fields["no_goal_reason"] = response.no_goal_reason or None
    if isinstance(response, SpatialQA.Response):
        fields["value"] = nan_to_none(response.value)
        fields["unit"] = response.unit
        fields["uncertainty"] = nan_to_none(response.uncertainty)
        fields["point"] = _get_point(response)
        fields["edit"] = _edit_to_arguments(edit_from_message(response.edit)) if response.has_edit else ()
    return fields


def edit_to_message(edit: Edit) -> Message:
    """Return an m2t_msgs/Edit. A missing id becomes -1 and a missing coordinate NaN, which the server rejects."""
    return msg.Edit(
        action=edit.action,
        object_id=-1 if edit.object_id is None else int(edit.object_id),
        other_id=-1 if edit.other_id is None else int(edit.other_id),
        text=edit.text,
        x=none_to_nan(edit.x),
        y=none_to_nan(edit.y),
        has_yaw=edit.yaw is not None,
        yaw=float(edit.yaw or 0.0),
    )


def edit_from_message(message: Message) -> Edit:
    """Return the edit with only the fields that its action uses."""
    if message.action == msg.Edit.UNDO:
        return Edit(message.action)
    if message.action == msg.Edit.ADD_PLACE:
        yaw = message.yaw if message.has_yaw else None
        return Edit(message.action, text=message.text, x=message.x, y=message.y, yaw=yaw)
    other_id = message.other_id if message.action == msg.Edit.MERGE else None
    return Edit(message.action, message.object_id, other_id, message.text)


def _edit_to_arguments(edit: Edit) -> tuple[str, ...]:
    values = (edit.object_id, edit.other_id, edit.text or None, edit.x, edit.y, edit.yaw)
    return edit.action.replace("_", "-"), *(str(value) for value in values if value is not None)


def _leg_to_message(leg: Leg, header: Message, floor_z: float) -> Message:
    message = msg.Leg(
        action=leg.action,
        goal=_pose_to_message(leg.goal, header, floor_z),
        path=_path_to_message(leg.path, leg.goal, header, floor_z),
        directions=leg.directions,
        has_object=leg.object_id is not None,
        object_id=int(leg.object_id or 0),
    )
    _set_point(message, leg.point, header)
    return message


def _leg_from_message(message: Message) -> Leg:
    return Leg(
        message.action,
        _pose_from_message(message.goal),
        _path_from_message(message.path),
        tuple(message.directions),
        message.object_id if message.has_object else None,
        _get_point(message),
    )


def _pose_to_message(pose: Pose2D, header: Message, floor_z: float) -> Message:
    x, y, yaw = pose
    return make_pose_stamped(header, x, y, floor_z, yaw)


def _pose_from_message(message: Message) -> Pose2D:
    position = message.pose.position
    return position.x, position.y, get_yaw(pose_from_message(position, message.pose.orientation))


def _path_to_message(
    waypoints: Sequence[tuple[float, float]], goal: Pose2D | None, header: Message, floor_z: float
) -> Message:
    """Return a nav_msgs/Path in which each pose faces the next one, and the last has the yaw of `goal`."""
    yaws = [math.atan2(end[1] - start[1], end[0] - start[0]) for start, end in pairwise(waypoints)]
    yaws += [goal[2]] if goal else yaws[-1:]
    poses = [make_pose_stamped(header, x, y, floor_z, yaw) for (x, y), yaw in zip(waypoints, yaws, strict=False)]
    return Path(header=header, poses=poses)


def _path_from_message(message: Message) -> tuple[tuple[float, float], ...]:
    return tuple((stamped.pose.position.x, stamped.pose.position.y) for stamped in message.poses)


def _set_point(message: Message, point: Point3D | None, header: Message) -> None:
    if point is not None:
        message.has_point = True
        message.point = PointStamped(header=header, point=make_point(*point))


def _get_point(message: Message) -> Point3D | None:
    point = message.point.point
    return (point.x, point.y, point.z) if message.has_point else None
