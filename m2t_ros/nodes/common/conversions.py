"""Conversions of the map, its objects and poses to and from ROS messages."""

import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Vector3
from m2t_msgs import msg
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Header

from m2t_ros.cogmap.model import (
    Change,
    CogMap,
    FloorPlan,
    MapObject,
    MapWarning,
    OccupancyGridMap,
    Place,
    Region,
    SensorSources,
)
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array, quaternion_from_rotation, rotation_from_yaw
from m2t_ros.sensors.messages import Message, get_stamp, pose_from_message


def map_to_message(cogmap: CogMap) -> Message:
    """Return `cogmap` as an m2t_msgs/CogMap, without its edit history."""
    seconds, fraction = divmod(cogmap.stamp or 0.0, 1)
    header = Header(frame_id=cogmap.frame_id, stamp=Time(sec=int(seconds), nanosec=int(fraction * 1e9)))
    return msg.CogMap(
        header=header,
        revision=cogmap.revision,
        objects=[object_to_message(map_object) for map_object in cogmap.objects],
        floor=_floor_to_message(cogmap.floor, header),
        changes=[_change_to_message(change) for change in cogmap.changes],
        trajectory=array("d", cogmap.trajectory.astype(float).tobytes()),
        vocabulary=cogmap.vocabulary,
        sources=_sources_to_message(cogmap.sources),
        places=list(map(_place_to_message, cogmap.places)),
        warnings=list(map(warning_to_message, cogmap.warnings)),
    )


def map_from_message(message: Message) -> CogMap:
    """Return the map that an m2t_msgs/CogMap holds."""
    return CogMap(
        objects=tuple(map(object_from_message, message.objects)),
        floor=_floor_from_message(message.floor),
        changes=tuple(map(_change_from_message, message.changes)),
        trajectory=np.array(message.trajectory, float).reshape(-1, 4),
        vocabulary=tuple(message.vocabulary),
        frame_id=message.header.frame_id,
        revision=message.revision,
        stamp=get_stamp(message) or None,
        sources=_sources_from_message(message.sources),
        places=tuple(map(_place_from_message, message.places)),
        warnings=tuple(MapWarning(warning.code, warning.message) for warning in message.warnings),
    )


def object_to_message(map_object: MapObject) -> Message:
    """Return `map_object` as an m2t_msgs/MapObject."""
    return msg.MapObject(
        id=int(map_object.id),
        label=map_object.label,
        box=_box_to_message(map_object.box),
        has_observed=map_object.observed is not None,
        observed=_box_to_message(map_object.observed) if map_object.observed else msg.Box(),
        confidence=float(map_object.confidence),
        labels=list(map_object.label_scores),
        label_scores=array("d", map_object.label_scores.values()),
        has_color=map_object.color is not None,
        color=np.array(map_object.color or (0, 0, 0), np.uint8),
        first_seen=none_to_nan(map_object.first_seen),
        last_seen=none_to_nan(map_object.last_seen),
        aliases=array("q", map_object.aliases),
        name=map_object.name,
    )


def object_from_message(message: Message) -> MapObject:
    """Return the object that an m2t_msgs/MapObject holds."""
    return MapObject(
        id=message.id,
        label=message.label,
        box=_box_from_message(message.box),
        observed=_box_from_message(message.observed) if message.has_observed else None,
        confidence=message.confidence,
        label_scores=dict(zip(message.labels, message.label_scores, strict=True)),
        color=tuple(message.color.tolist()) if message.has_color else None,
        first_seen=nan_to_none(message.first_seen),
        last_seen=nan_to_none(message.last_seen),
        aliases=tuple(message.aliases),
        name=message.name,
    )


def warning_to_message(warning: MapWarning) -> Message:
    """Return `warning` as an m2t_msgs/MapWarning."""
    return msg.MapWarning(code=warning.code, message=warning.message)


def make_pose_stamped(header: Message, x: float, y: float, z: float, yaw: float) -> Message:
    """Return an upright geometry_msgs/PoseStamped with the heading `yaw`, in radians."""
    return PoseStamped(header=header, pose=make_pose_message(make_point(x, y, z), rotation_from_yaw(yaw)))


def none_to_nan(value: float | None) -> float:
    """Return `value` as a float, or NaN, which messages use for an unknown number."""
    return math.nan if value is None else float(value)


def make_point(x: float, y: float, z: float = 0.0) -> Message:
    """Return a geometry_msgs/Point, converting numpy scalars to float."""
    return Point(x=float(x), y=float(y), z=float(z))


def make_pose_message(position: Message, rotation: Array) -> Message:
    """Return a geometry_msgs/Pose from a Point and a 3 x 3 rotation matrix."""
    x, y, z, w = quaternion_from_rotation(rotation).tolist()
    return Pose(position=position, orientation=Quaternion(x=x, y=y, z=z, w=w))


def nan_to_none(value: float) -> float | None:
    """Return `value`, or None if it is NaN."""
    return None if math.isnan(value) else value


def _xyz_to_array(point: Message) -> Array:
    return np.array([point.x, point.y, point.z])


def _box_to_message(box: OrientedBox) -> Message:
    x, y, z = map(float, box.size)
    return msg.Box(pose=make_pose_message(make_point(*box.center), box.rotation), size=Vector3(x=x, y=y, z=z))


def _box_from_message(message: Message) -> OrientedBox:
    pose = pose_from_message(message.pose.position, message.pose.orientation)
    return OrientedBox(pose[:3, 3], _xyz_to_array(message.size), pose[:3, :3])


def _place_to_message(place: Place) -> Message:
    has_yaw = place.yaw is not None
    return msg.Place(name=place.name, x=float(place.x), y=float(place.y), has_yaw=has_yaw, yaw=float(place.yaw or 0.0))


def _place_from_message(message: Message) -> Place:
    return Place(message.name, message.x, message.y, message.yaw if message.has_yaw else None)


def _sources_to_message(sources: SensorSources) -> Message:
    return msg.Sources(
        depth=sources.depth,
        poses=sources.poses,
        scale=sources.scale,
        scale_uncertainty=sources.scale_uncertainty,
        coverage=sources.coverage,
    )


def _sources_from_message(message: Message) -> SensorSources:
    return SensorSources(
        depth=message.depth,
        poses=message.poses,
        scale=message.scale,
        scale_uncertainty=message.scale_uncertainty,
        coverage=message.coverage,
    )


def _change_to_message(change: Change) -> Message:
    return msg.Change(
        kind=change.kind,
        object_id=int(change.object_id),
        label=change.label,
        origin=make_point(*change.origin),
        has_destination=change.destination is not None,
        destination=Point() if change.destination is None else make_point(*change.destination),
        last_seen=float(change.last_seen),
        noticed=float(change.noticed),
    )


def _change_from_message(message: Message) -> Change:
    origin = _xyz_to_array(message.origin)
    destination = _xyz_to_array(message.destination) if message.has_destination else None
    return Change(
        message.kind, message.object_id, message.label, origin, destination, message.last_seen, message.noticed
    )


def _floor_to_message(floor: FloorPlan, header: Message) -> Message:
    grid = OccupancyGrid(header=header)
    if floor.occupancy:
        grid.info.height, grid.info.width = floor.occupancy.cells.shape
        grid.info.resolution = float(floor.occupancy.resolution_m)
        grid.info.origin.position = make_point(*floor.occupancy.origin, floor.height_m or 0.0)
        grid.data = array("b", floor.occupancy.cells.tobytes())
    return msg.FloorPlan(
        height_m=none_to_nan(floor.height_m),
        area_m2=none_to_nan(floor.area_m2),
        explored=none_to_nan(floor.explored_fraction),
        regions=[
            msg.Region(
                id=int(region.id),
                name=region.name,
                outline=[make_point(x, y) for x, y in region.outline],
                area_m2=float(region.area_m2),
                explored=float(region.explored_fraction),
            )
            for region in floor.regions
        ],
        walls=[msg.Wall(start=make_point(*start), end=make_point(*end)) for start, end in floor.walls],
        occupancy=grid,
    )


def _floor_from_message(message: Message) -> FloorPlan:
    info = message.occupancy.info
    occupancy = None
    if info.resolution:
        cells = np.array(message.occupancy.data, np.int8).reshape(info.height, info.width)
        resolution_m = round(info.resolution, 6)  # the message field is a float32
        occupancy = OccupancyGridMap((info.origin.position.x, info.origin.position.y), resolution_m, cells)
    return FloorPlan(
        height_m=nan_to_none(message.height_m),
        area_m2=nan_to_none(message.area_m2),
        explored_fraction=nan_to_none(message.explored),
        regions=tuple(
            Region(region.id, region.name, _points_to_xy_array(region.outline), region.area_m2, region.explored)
            for region in message.regions
        ),
        walls=np.array([_points_to_xy_array([wall.start, wall.end]) for wall in message.walls]).reshape(-1, 2, 2),
        occupancy=occupancy,
    )


def _points_to_xy_array(points: list[Message]) -> Array:
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)
