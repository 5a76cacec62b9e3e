import numpy as np
import pytest

from m2t_ros.cogmap.model import Change, CogMap, FloorPlan, MapObject, OccupancyGridMap, Region
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_yaw

from ros_graph import RosGraph


@pytest.fixture
def graph(tmp_path):
    with RosGraph(tmp_path) as graph:
        yield graph


@pytest.fixture
def cogmap():
    """Seen from the origin along x, the sofa is to the left and the chairs are to the right."""

    def make_box(x, y, *size):
        return OrientedBox(np.array([x, y, size[2] / 2]), np.array(size), rotation_from_yaw(0.3))

    sofa_attributes = {
        "first_seen": 101.0,
        "last_seen": 102.5,
        "color": (200, 20, 30),
        "label_scores": {"sofa": 0.9, "bed": 0.1},
    }
    return CogMap(
        objects=(
            MapObject(
                1,
                "sofa",
                make_box(0.5, 3, 2.0, 0.9, 0.8),
                make_box(0.5, 3, 1.9, 0.8, 0.8),
                0.95,
                aliases=(7,),
                **sofa_attributes,
            ),
            MapObject(2, "chair", make_box(0.5, -2, 0.5, 0.5, 0.9)),
            MapObject(3, "chair", make_box(0.5, -4, 0.5, 0.5, 0.9)),
            MapObject(4, "rug", make_box(3, 0, 2.0, 1.0, 0.0)),
        ),
        floor=FloorPlan(
            height_m=0.0,
            area_m2=50.0,
            regions=(Region(0, "salón", np.array([[0.0, -5], [5, -5], [5, 5], [0, 5]]), 50.0, 0.5),),
            walls=np.array([[[0.0, -5], [5, -5]]]),
            occupancy=OccupancyGridMap((-1.0, -5.0), 0.05, np.array([[-1, 0, 100], [0, 0, 0]], np.int8)),
        ),
        changes=(
            Change("moved", 2, "chair", np.array([1.0, 1, 0]), np.array([0.5, -2, 0]), 100.0, 101.0),
            Change("removed", 9, "lamp", np.array([2.0, 1, 0]), None, 100.0, 102.0),
        ),
        trajectory=np.array([[100.0, 0, 0, 1], [102.5, 1, 0, 1]]),
        vocabulary=("sofa", "chair", "rug", "lamp", "bed"),
        revision=5,
        stamp=102.5,
    )
