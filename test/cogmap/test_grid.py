import math

import numpy as np

from m2t_ros.cogmap.grid import build_metric_cogmap
from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject, Region
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw

ROOM = Region(1, "room 1", np.array([[0, 0], [10, 0], [10, 6], [0, 6]]), 60)
SOFA = MapObject(
    4, "sofa", OrientedBox(np.array([2.1, 1.1, 0.4]), np.array([2, 1, 0.8]), rotation_from_yaw(math.pi / 2))
)
LAMP = MapObject(7, "lamp", OrientedBox(np.array([9.75, 5.75, 1]), np.array([0.5, 0.5, 2])))
MAP = CogMap((SOFA, LAMP), FloorPlan(regions=(ROOM,)))


def test_grid_is_a_square_centred_on_the_room():
    grid = build_metric_cogmap(MAP)
    assert (grid["room_size"], grid["room_x_bound"], grid["room_y_bound"]) == ([10, 6], [0, 10], [-2, 8])
    assert grid["objects"]["sofa"] == [
        {
            "instance_id": 4,
            "grid_position": [4, 6],
            "grid_box_position": [[3, 5], [4, 8]],
            "centroid": [2.1, 1.1, 0.4],
            "bounding_box_size": [1, 2, 0.8],
        }
    ]


def test_upper_bound_maps_to_the_last_cell():
    assert build_metric_cogmap(MAP)["objects"]["lamp"][0]["grid_box_position"][0] == [19, 19]


def test_label_filter_does_not_change_cell_coordinates():
    cogmap = CogMap((SOFA, LAMP))
    assert build_metric_cogmap(cogmap, {"lamp"})["objects"] == {"lamp": build_metric_cogmap(cogmap)["objects"]["lamp"]}


def test_empty_and_zero_extent_maps():
    point = MapObject(0, "dot", OrientedBox(np.ones(3), np.zeros(3)))
    assert build_metric_cogmap(CogMap())["objects"] == {}
    assert build_metric_cogmap(CogMap((point,)))["objects"]["dot"][0]["grid_position"] == [10, 10]
