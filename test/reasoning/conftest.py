import numpy as np
import pytest

from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.query import Query
from m2t_ros.reasoning.reasoner import Reasoner

BLACK, WHITE, GREY, BROWN = (20, 20, 20), (240, 240, 235), (125, 125, 128), (120, 80, 45)
RED, GREEN, BLUE, YELLOW, ORANGE = (190, 30, 30), (40, 130, 60), (40, 70, 180), (230, 210, 40), (240, 130, 20)

# Label, center, size and color. The index is the object id. The robot is at the origin and faces the sofa.
STUDIO_OBJECTS = [
    ("sofa", (3.0, 0.2, 0.4), (0.9, 2.0, 0.8), GREEN),  # 0
    ("coffee table", (1.8, 0.2, 0.2), (0.6, 1.0, 0.4), BROWN),
    ("book", (1.8, 0.3, 0.42), (0.2, 0.15, 0.04), RED),
    ("tv", (-2.9, 0.0, 1.2), (0.08, 1.1, 0.65), BLACK),
    ("sideboard", (-2.75, 0.0, 0.35), (0.45, 1.6, 0.7), WHITE),
    ("desk", (0.0, 2.6, 0.375), (1.4, 0.7, 0.75), BROWN),  # 5
    ("laptop", (-0.3, 2.6, 0.85), (0.34, 0.25, 0.2), GREY),
    ("table lamp", (0.5, 2.75, 0.95), (0.2, 0.2, 0.4), YELLOW),
    ("chair", (0.0, 1.95, 0.45), (0.5, 0.5, 0.9), BLUE),
    ("suitcase", (0.4, 2.7, 0.25), (0.4, 0.25, 0.5), BLACK),
    ("chair", (-1.0, -2.7, 0.45), (0.5, 0.5, 0.9), RED),  # 10
    ("chair", (-0.2, -2.7, 0.45), (0.5, 0.5, 0.9), WHITE),
    ("chair", (0.6, -2.7, 0.55), (0.5, 0.5, 1.1), BLACK),
    ("refrigerator", (2.1, -2.6, 0.85), (0.7, 0.7, 1.7), WHITE),
    ("trash can", (2.8, -2.8, 0.2), (0.3, 0.3, 0.4), GREY),
    ("door", (-2.97, -2.0, 1.0), (0.06, 0.9, 2.0), BROWN),  # 15
    ("plant", (3.1, 2.6, 0.5), (0.5, 0.5, 1.0), GREEN),
    ("picture", (3.46, 0.2, 1.6), (0.04, 0.8, 0.6), ORANGE),
    ("pillow", (3.1, 0.8, 0.6), (0.3, 0.4, 0.3), YELLOW),
    ("window", (1.8, 2.98, 1.5), (1.2, 0.04, 1.2), WHITE),
]


@pytest.fixture(scope="session")
def make_object():
    def create_object(object_id, label, center, size=(0.5, 0.5, 0.9), **fields):
        return MapObject(object_id, label, OrientedBox(np.array(center, float), np.array(size, float)), **fields)

    return create_object


@pytest.fixture(scope="session")
def ask_studio(studio):
    """A function that asks a question value on the studio, with the robot at the origin."""
    reasoner = Reasoner(studio)

    def ask_question(question, pose=(0, 0, 0), **settings):
        request = question if isinstance(question, str | Query) else Query(question)
        return reasoner.ask(request, pose=pose, settings=RequestSettings(**settings))

    return ask_question


@pytest.fixture(scope="session")
def studio(make_object):
    objects = [
        make_object(object_id, label, center, size, color=color)
        for object_id, (label, center, size, color) in enumerate(STUDIO_OBJECTS)
    ]
    return CogMap(tuple(objects), FloorPlan(area_m2=39.0))
