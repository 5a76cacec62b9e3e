"""Keyframes of a fronto-parallel wall with rectangular masks, for unit tests of the object stages."""

from itertools import count

import numpy as np
import pytest

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import make_pose
from m2t_ros.mapping.frontend.back_projection import create_keyframe
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.perception.detector import Proposals
from m2t_ros.perception.instance_segmentation import Detections
from m2t_ros.sensors.frame import Frame
from m2t_ros.taxonomy.vocabulary import Vocabulary

CAMERA = PinholeCamera(160, 120, 100.0, 100.0, 79.5, 59.5)
WALL_DISTANCE_M = 2.0  # one pixel is 2 cm


@pytest.fixture(scope="session")
def vocabulary():
    return Vocabulary()


@pytest.fixture
def make_keyframe(vocabulary):
    """A function of (label, first column, end column) per mask. The camera looks along +y, and x is to its right."""
    keyframe_ids = count()

    def make_keyframe(*instances, camera_x_m=0.0):
        keyframe_id = next(keyframe_ids)
        pose = make_pose(np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), (camera_x_m, 0, 1))
        depth = np.full((120, 160), WALL_DISTANCE_M, np.float32)
        frame = Frame(float(keyframe_id), CAMERA, pose, lambda: np.zeros((120, 160, 3), np.uint8), lambda: depth)
        masks = np.zeros((len(instances), 120, 160), bool)
        scores = np.zeros((len(instances), len(vocabulary.categories)), np.float32)
        boxes = np.zeros((len(instances), 4), np.float32)
        for index, (label, start, end) in enumerate(instances):
            masks[index, 40:80, start:end] = True
            scores[index, vocabulary.index_by_name[label]] = 0.5
            boxes[index] = (start / 160, 1 / 3, end / 160, 2 / 3)
        detections = Detections(boxes, scores, masks, Proposals(boxes, np.empty((len(boxes), 0))))
        return create_keyframe(keyframe_id, frame, DepthView(CAMERA, pose, depth), detections, vocabulary, None)

    return make_keyframe
