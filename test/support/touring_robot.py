"""Simulated camera streams, and a robot that publishes them in a loop."""

import time
from dataclasses import replace
from functools import cache
from itertools import cycle, groupby

import numpy as np

from m2t_ros.sensors.bag_files import BagReader
from m2t_ros.sensors.messages import get_stamp
from m2t_ros.simulation.bag import write_bag
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.scene import Thing, make_planar_pose
from m2t_ros.simulation.tour import tour

from camera_messages import (
    COLOR_INFO_TOPIC,
    COLOR_TOPIC,
    DEPTH_TOPIC,
    OPTICAL_FRAME,
    make_camera_info,
    make_image_message,
    make_tf_message,
)
from ground_truth_segmenter import encode_instances_as_colors
from waiting import wait_until

SOFA = Thing.make("sofa").at(2.6, 0.6)


def render_sofa_arc(frame_count, rate_hz):
    """Return frames along an arc around a sofa and a table, for the real networks."""
    room = replace(generate_room(0), objects=()).with_thing(SOFA).with_thing(Thing.make("coffee table").at(2.6, 1.9))
    path = [
        SOFA.pose @ make_planar_pose(0, 0, 0, yaw) @ make_planar_pose(2.8, 0, 0, np.pi)
        for yaw in np.linspace(1, 2.1, frame_count)
    ]
    return list(film(room, path, Rig(rate_hz=rate_hz, depth_noise_m=0.002)))


def frame_to_messages(frame, stamp):
    return [
        ("/tf", make_tf_message("map", OPTICAL_FRAME, frame.pose, stamp)),
        (COLOR_INFO_TOPIC, make_camera_info(frame.camera, stamp=stamp)),
        (DEPTH_TOPIC, make_image_message((1000 * frame.depth).astype(np.uint16), "16UC1", stamp)),
        (COLOR_TOPIC, make_image_message(frame.color, "rgb8", stamp)),
    ]


def record_frame_messages(frames, path):
    """Write `frames` to a bag, and return the (topic, message) pairs of each frame."""
    write_bag(path, frames)
    bag = BagReader(path)

    def get_entry_stamp(entry):
        _, message = entry
        return get_stamp(message.transforms[0] if hasattr(message, "transforms") else message)

    return [list(entries) for _, entries in groupby(bag.read_messages(bag.topic_types), get_entry_stamp)]


@cache
def render_oracle_tour(seed):
    scene = generate_room(seed)
    return list(
        encode_instances_as_colors(film(scene, tour(scene, stops_per_room=3), Rig(160, 120, depth_noise_m=0.002)))
    )


class TouringRobot:
    """Publishes a tour of a room that `oracle_mapper` can map."""

    def __init__(self, graph, namespace=""):
        self._graph = graph
        self._namespace = namespace
        self._frames = cycle(render_oracle_tour(3))

    def publish_next_frame(self):
        frame_messages = frame_to_messages(next(self._frames), time.time())
        self._graph.publish_messages([(self._namespace + topic, message) for topic, message in frame_messages])

    def drive_until(self, condition):
        return wait_until(lambda: self.publish_next_frame() or condition())
