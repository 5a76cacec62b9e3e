"""RViz markers for the map and for an answer. Each array starts with DELETEALL, so it replaces the previous one."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from m2t_ros.cogmap.model import CogMap
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw
from m2t_ros.nodes.common.conversions import make_point, make_pose_message
from m2t_ros.reasoning.answer import Answer, Pose2D, Status
from m2t_ros.sensors.messages import Message
from m2t_ros.viewer.annotation import format_caption, get_label_color

TEXT_HEIGHT_M = 0.12
LINE_WIDTH_M = 0.025
MIN_BOX_SIZE_M = 0.01  # RViz rejects a marker with zero volume
FLOOR_OFFSET_M = 0.05
# Two corners of a box share an edge if their indices differ in one bit.
EDGE_CORNER_INDICES = [
    corner for pair in combinations(range(8), 2) if (pair[0] ^ pair[1]).bit_count() == 1 for corner in pair
]
ANSWER_COLOR = (1.0, 0.85, 0.1)
REFUSAL_COLOR = (1.0, 0.45, 0.35)
MEASUREMENT_COLOR = (1.0, 1.0, 1.0)
PATH_COLOR = (0.2, 0.9, 0.45)

Color = tuple[float, float, float]


def make_map_markers(cogmap: CogMap) -> Message:
    """Return a MarkerArray with a box and a label for each object, and a label for each place."""
    markers = []
    for map_object in cogmap.objects:
        box = map_object.box
        color = get_label_color(map_object)
        pose = make_pose_message(make_point(*box.center), box.rotation)
        markers.append(_make_marker("boxes", Marker.CUBE, np.maximum(box.size, MIN_BOX_SIZE_M), color, 0.4, pose=pose))
        x, y, z = _get_top_center(box)
        markers.append(_make_text_marker("labels", format_caption(map_object), (x, y, z + TEXT_HEIGHT_M), color))
    for place in cogmap.places:
        position = (place.x, place.y, (cogmap.floor.height_m or 0.0) + TEXT_HEIGHT_M)
        markers.append(_make_text_marker("places", place.name, position, PATH_COLOR))
    return _make_marker_array(cogmap, markers)


def make_answer_markers(cogmap: CogMap, question: str, answer: Answer, viewpoint: Pose2D | None) -> Message:
    """Return a MarkerArray with the objects, the measured line, the path, the goal and the text of `answer`."""
    floor_z = (cogmap.floor.height_m or 0.0) + FLOOR_OFFSET_M
    color = ANSWER_COLOR if answer.status is Status.OK else REFUSAL_COLOR
    markers = [
        _make_line_marker("objects", Marker.LINE_LIST, map_object.box.corners[EDGE_CORNER_INDICES], color, alpha)
        for map_object, alpha in zip(answer.objects, answer.highlight_strengths, strict=True)
    ]
    if len(answer.line) > 1:
        markers.append(_make_line_marker("line", Marker.LINE_STRIP, answer.line, MEASUREMENT_COLOR))
    for path in [leg.path for leg in answer.legs] or [answer.path]:
        if len(path) > 1:
            markers.append(_make_line_marker("path", Marker.LINE_STRIP, [(x, y, floor_z) for x, y in path], PATH_COLOR))
    markers += [_make_arrow_marker("goal", leg.goal, floor_z, PATH_COLOR) for leg in answer.legs]
    if answer.search_pose:
        markers.append(_make_arrow_marker("search_pose", answer.search_pose, floor_z, REFUSAL_COLOR))
    for point in (answer.point, *(leg.point for leg in answer.legs)):
        if point:
            pose = Pose(position=make_point(*point))
            markers.append(_make_marker("points", Marker.SPHERE, (0.08, 0.08, 0.08), MEASUREMENT_COLOR, pose=pose))

    if answer.objects:
        x, y, z = _get_top_center(answer.objects[0].box)
    else:
        x, y, _ = answer.goal or viewpoint or (0.0, 0.0, 0.0)
        z = floor_z + 1
    lines = [line for text in (question, answer.answer) for line in textwrap.wrap(text[:500], 50, max_lines=3)]
    text_position = (x, y, z + (3 + len(lines)) * TEXT_HEIGHT_M)
    markers.append(_make_text_marker("text", "\n".join(lines), text_position, color, 1.5 * TEXT_HEIGHT_M))
    return _make_marker_array(cogmap, markers)


def make_empty_markers(cogmap: CogMap) -> Message:
    """Return a MarkerArray that only deletes the previous markers."""
    return _make_marker_array(cogmap, ())


def _get_top_center(box: OrientedBox) -> tuple[float, float, float]:
    return box.center[0], box.center[1], box.bounds[1][2]


def _make_marker_array(cogmap: CogMap, markers: Iterable[Message]) -> Message:
    header = Header(frame_id=cogmap.frame_id)  # the stamp is zero, so RViz uses the latest transform
    all_markers = [Marker(action=Marker.DELETEALL), *markers]
    for index, marker in enumerate(all_markers):
        marker.header = header
        marker.id = index
    return MarkerArray(markers=all_markers)


def _make_marker(
    namespace: str, marker_type: int, scale: Iterable[float], color: Color, alpha: float = 1.0, **fields: Any
) -> Message:
    x, y, z = map(float, scale)
    red, green, blue = color
    rgba = ColorRGBA(r=red, g=green, b=blue, a=alpha)
    return Marker(ns=namespace, type=marker_type, scale=Vector3(x=x, y=y, z=z), color=rgba, **fields)


def _make_text_marker(
    namespace: str, text: str, position: Sequence[float], color: Color, height_m: float = TEXT_HEIGHT_M
) -> Message:
    scale = (height_m / 2, 0, height_m)  # RViz uses x as the width of a space, which does not scale with the height
    pose = Pose(position=make_point(*position))
    return _make_marker(namespace, Marker.TEXT_VIEW_FACING, scale, color, text=_to_ascii(text), pose=pose)


def _make_line_marker(
    namespace: str, marker_type: int, points: Iterable[Sequence[float]], color: Color, alpha: float = 1.0
) -> Message:
    point_messages = [make_point(*point) for point in points]
    return _make_marker(namespace, marker_type, (LINE_WIDTH_M, 0, 0), color, alpha, points=point_messages)


def _make_arrow_marker(namespace: str, pose: Pose2D, z: float, color: Color) -> Message:
    x, y, yaw = pose
    pose_message = make_pose_message(make_point(x, y, z), rotation_from_yaw(yaw))
    return _make_marker(namespace, Marker.ARROW, (0.4, 0.08, 0.08), color, pose=pose_message)


def _to_ascii(text: str) -> str:
    """Transliterate `text`, because RViz has only ASCII glyphs."""
    decomposed = unicodedata.normalize("NFKD", text.replace("°", " deg"))
    unaccented = "".join(character for character in decomposed if not unicodedata.combining(character))
    return unaccented.encode("ascii", "replace").decode()
