"""Publishes the map and its visualizations."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from m2t_msgs import msg
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from m2t_ros.cogmap.model import UNKNOWN, CogMap, FloorPlan, OccupancyGridMap
from m2t_ros.mapping.keyframes.imagery import KeyframeImagery
from m2t_ros.nodes.common.conversions import map_to_message
from m2t_ros.nodes.common.image_conversions import cloud_to_message, image_to_message
from m2t_ros.nodes.common.interfaces import MAP_TOPIC, MAX_TIMEOUT_S, make_latched_qos
from m2t_ros.nodes.common.lazy_publisher import LazyPublisher
from m2t_ros.nodes.common.lifecycle_node import ManagedNode
from m2t_ros.nodes.common.markers import make_map_markers
from m2t_ros.prompting.bev import draw_bev
from m2t_ros.sensors.messages import Message
from m2t_ros.viewer.annotation import annotate_snapshot

BEV_SIZE_PX = 768
# RViz rejects a grid without cells.
EMPTY_FLOOR = FloorPlan(occupancy=OccupancyGridMap((0.0, 0.0), 0.05, np.full((1, 1), UNKNOWN, np.int8)))

Renderer = Callable[[CogMap], Message | None]


class MapPublisher:
    """Owns the `cogmap` topics. The cloud and image topics exist only with `imagery`."""

    def __init__(self, node: ManagedNode[Any], cleanup: ExitStack, imagery: KeyframeImagery | None = None) -> None:
        self._map_publisher = node.create_publisher(msg.CogMap, MAP_TOPIC, make_latched_qos())
        cleanup.callback(node.destroy_publisher, self._map_publisher)
        self._grid_publisher = node.create_publisher(OccupancyGrid, f"{MAP_TOPIC}/occupancy", make_latched_qos())
        cleanup.callback(node.destroy_publisher, self._grid_publisher)
        self._has_published_grid = False
        self._visualizations: list[tuple[LazyPublisher, Renderer]] = []

        def add_visualization(message_type: Any, name: str, render: Renderer) -> None:
            self._visualizations.append((LazyPublisher(node, message_type, f"{MAP_TOPIC}/{name}", cleanup), render))

        add_visualization(MarkerArray, "markers", make_map_markers)
        add_visualization(Image, "bev", partial(_render_bev, imagery))
        if imagery:
            add_visualization(PointCloud2, "cloud", partial(_render_cloud, imagery))
            add_visualization(Image, "image", partial(_render_latest_keyframe, imagery))

    def publish_map(self, cogmap: CogMap) -> None:
        """Publish `cogmap` and its occupancy grid, and schedule the visualizations."""
        message = map_to_message(cogmap)
        self._map_publisher.publish(message)
        if cogmap.floor.occupancy:
            self._grid_publisher.publish(message.floor.occupancy)
        elif self._has_published_grid:  # replace the latched grid of the previous map
            self._grid_publisher.publish(map_to_message(replace(cogmap, floor=EMPTY_FLOOR)).floor.occupancy)
        self._has_published_grid = cogmap.floor.occupancy is not None
        for publisher, render in self._visualizations:
            publisher.set_message_factory(partial(render, cogmap))


def _render_cloud(imagery: KeyframeImagery, cogmap: CogMap) -> Message:
    cloud = imagery.get_point_cloud(MAX_TIMEOUT_S).remove_ceiling(cogmap)  # the ceiling would occlude the room
    return _set_map_frame(cloud_to_message(cloud), cogmap)


def _render_latest_keyframe(imagery: KeyframeImagery, cogmap: CogMap) -> Message | None:
    snapshot = imagery.get_latest_snapshot(cogmap.objects)
    if snapshot is None:
        return None
    image = annotate_snapshot(snapshot, cogmap.objects)
    return _set_map_frame(image_to_message(np.asarray(image)), cogmap)


def _render_bev(imagery: KeyframeImagery | None, cogmap: CogMap) -> Message:
    cloud = imagery.get_point_cloud(MAX_TIMEOUT_S) if imagery else None
    image = draw_bev(cogmap, cloud, size_px=BEV_SIZE_PX)
    return _set_map_frame(image_to_message(np.asarray(image)), cogmap)


def _set_map_frame(message: Message, cogmap: CogMap) -> Message:
    message.header.frame_id = cogmap.frame_id  # the stamp stays zero, so RViz uses the latest transform
    return message
