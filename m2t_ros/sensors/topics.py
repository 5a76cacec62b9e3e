"""Selects the camera and TF topics of a bag or a live ROS graph."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from posixpath import commonpath

from m2t_ros.errors import InputError
from m2t_ros.sensors.messages import CAMERA_INFO_TYPE, COMPRESSED_IMAGE_TYPE, IMAGE_TYPE, ODOMETRY_TYPE, TF_MESSAGE_TYPE

TRANSPORT_SUFFIXES = ("", "/compressedDepth", "/compressed")  # in order of preference
DEPTH_PATTERN = re.compile(r"depth(?!_?cam|ai)[^/]*(/[^/]+)?$|/stereo/image_raw$", re.IGNORECASE)
IGNORED_PATTERN = re.compile("/zstd$|/cogmap/")  # an unsupported transport, and the images that m2t publishes
NON_COLOR_PATTERN = re.compile(
    r"infra|(?<![a-z])ir(?![a-z])|disparity|confidence|thermal|mask|segment|debug|gr[ae]y|mono"
)


@dataclass(frozen=True)
class CameraTopics:
    color: str
    color_info: str  # empty for an uncalibrated camera
    depth: str  # empty for a camera without depth
    depth_info: str  # equal to `color_info` if the depth topic has no camera_info of its own

    @property
    def names(self) -> set[str]:
        """The topics to subscribe to."""
        return {self.color, self.color_info, self.depth, self.depth_info} - {""}

    def __str__(self) -> str:
        return f"{self.color} and {self.depth}" if self.depth else f"{self.color}, without depth"


def find_camera_topics(
    topic_types: Mapping[str, str],
    color_topic: str = "",
    depth_topic: str = "",
    *,
    use_depth: bool = True,
    use_poses: bool = True,
) -> CameraTopics:
    """Return the best colour and depth topics in `topic_types`, with their camera_info topics.

    `color_topic` and `depth_topic` restrict the choice, and may omit the transport suffix.
    Raises InputError if there is no usable camera.
    """
    image_topics = sorted(
        topic
        for topic, message_type in topic_types.items()
        if message_type in (IMAGE_TYPE, COMPRESSED_IMAGE_TYPE) and not IGNORED_PATTERN.search(topic)
    )
    if not image_topics:
        raise InputError("There is no camera: no topic has the type sensor_msgs/Image or CompressedImage.")
    color_candidates, depth_candidates = _find_candidates(image_topics, color_topic, depth_topic)
    if not (depth_candidates and use_depth):
        depth_candidates = [""]
    info_topics = {topic: _find_info_topic(topic, topic_types) for topic in (*color_candidates, *depth_candidates)}
    pairs = product(color_candidates, depth_candidates)
    color, depth = min(pairs, key=lambda pair: _rank_topic_pair(pair[0], pair[1], info_topics))
    if not info_topics[color] and (depth or use_poses):  # structure from motion estimates its own intrinsics
        expected_topic = f"{_strip_transport(color).rpartition('/')[0]}/camera_info"
        raise InputError(f"{color} has no camera_info topic. Publish or record {expected_topic}.")
    depth_info = (info_topics[depth] or info_topics[color]) if depth else ""
    return CameraTopics(color, info_topics[color], depth, depth_info)


def find_tf_topics(topic_types: Mapping[str, str], camera_topic: str) -> list[str]:
    """Return the TF topics in the namespaces that contain `camera_topic`, or all TF topics if there are none.

    Other robots publish the same frame names in other namespaces.
    """
    tf_topics = [
        topic
        for topic, message_type in topic_types.items()
        if message_type == TF_MESSAGE_TYPE and topic.endswith(("/tf", "/tf_static"))
    ]
    return [topic for topic in tf_topics if camera_topic.startswith(topic[: topic.rindex("/") + 1])] or tf_topics


def find_odometry_topic(topic_types: Mapping[str, str], requested_topic: str) -> str:
    """Return `requested_topic`, or if that is empty the only nav_msgs/Odometry topic, or "" if there is none.

    Raises InputError if `requested_topic` does not exist, or is empty while there are several topics.
    """
    topics = sorted(topic for topic, message_type in topic_types.items() if message_type == ODOMETRY_TYPE)
    matches = [topic for topic in topics if requested_topic.strip("/") in ("", topic.strip("/"))]
    if len(matches) > 1 or (requested_topic and not matches):
        raise InputError(
            f"odometry_topic is '{requested_topic}', and must be one of the nav_msgs/Odometry topics: "
            f"{', '.join(topics) or 'there are none'}."
        )
    return matches[0] if matches else ""


def is_rectified(topic: str) -> bool:
    """Return whether the name `topic` indicates rectified images."""
    return bool(re.search(r"(?<![a-z])(rect|undistorted)", topic))


def _find_candidates(image_topics: list[str], color_topic: str, depth_topic: str) -> tuple[list[str], list[str]]:
    """Return the colour candidates and the depth candidates."""
    if depth_topic:
        depth_candidates = _match_requested_topic(image_topics, depth_topic, "depth_topic")
    else:
        depth_candidates = [topic for topic in image_topics if _is_depth_topic(topic)]
    if color_topic:
        color_candidates = _match_requested_topic(image_topics, color_topic, "color_topic")
    else:
        color_candidates = [
            topic
            for topic in image_topics
            if not _is_depth_topic(topic) and topic not in depth_candidates and "compressedDepth" not in topic
        ]
    if not color_candidates:
        raise InputError(
            f"There is no colour image. The image topics are {', '.join(image_topics)}. Set color_topic to one of them."
        )
    return color_candidates, [topic for topic in depth_candidates if topic not in color_candidates]


def _match_requested_topic(image_topics: list[str], requested_topic: str, parameter_name: str) -> list[str]:
    matches = [
        topic
        for topic in image_topics
        if requested_topic.strip("/") in (topic.strip("/"), _strip_transport(topic).strip("/"))
    ]
    if not matches:
        raise InputError(
            f"{parameter_name} is {requested_topic}, but there is no such image topic. "
            f"The image topics are {', '.join(image_topics)}."
        )
    return matches


def _rank_topic_pair(color: str, depth: str, info_topics: Mapping[str, str]) -> tuple[int, ...]:
    """Return a sort key, lower for a better pair. Earlier entries take precedence."""
    common_namespace_depth = commonpath([color, depth]).rstrip("/").count("/") if depth else 0
    return (
        not info_topics[color],
        bool(NON_COLOR_PATTERN.search(color)),
        not re.search("rgb|color", color),
        -common_namespace_depth,
        not re.search("aligned_depth_to_color|registered", depth),
        not info_topics[depth],
        TRANSPORT_SUFFIXES.index(_get_transport_suffix(color)),
        TRANSPORT_SUFFIXES.index(_get_transport_suffix(depth)),
    )


def _get_transport_suffix(topic: str) -> str:
    return next(suffix for suffix in reversed(TRANSPORT_SUFFIXES) if topic.endswith(suffix))


def _strip_transport(topic: str) -> str:
    return topic.removesuffix(_get_transport_suffix(topic))


def _is_depth_topic(topic: str) -> bool:
    return bool(DEPTH_PATTERN.search(_strip_transport(topic)))


def _find_info_topic(image_topic: str, topic_types: Mapping[str, str]) -> str:
    """Return the nearest camera_info topic, up to two levels above `image_topic`, or "" if there is none."""
    segments = _strip_transport(image_topic).split("/")
    for levels_up in range(3):
        topic = "/".join([*segments[: len(segments) - levels_up], "camera_info"])
        if topic_types.get(topic) == CAMERA_INFO_TYPE:
            return topic
    return ""
