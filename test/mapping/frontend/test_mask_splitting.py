import numpy as np
import pytest

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import make_pose
from m2t_ros.mapping.frontend.mask_splitting import split_masks_at_corners
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.perception.instance_segmentation import Detections
from m2t_ros.taxonomy.vocabulary import Vocabulary

VOCABULARY = Vocabulary()
CAMERA = PinholeCamera(160, 120, 120, 120, 79.5, 59.5)
LEVEL_POSE = make_pose(np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]), (0, 0, 1))
LATERAL_OFFSETS = np.abs(np.arange(160) - 99.5) / 120  # from a corner at column 100


@pytest.mark.parametrize(
    ("label", "depths", "is_split"),
    [
        ("cabinet", 3 / (1 + LATERAL_OFFSETS), True),  # concave
        ("cabinet", 1 / (1 - LATERAL_OFFSETS), False),  # convex
        ("cabinet", np.full(160, 3.0), False),
        ("chair", 3 / (1 + LATERAL_OFFSETS), False),
    ],
)
def test_only_built_in_furniture_at_a_concave_corner_is_split(label, depths, is_split):
    view = DepthView(CAMERA, LEVEL_POSE, np.tile(depths, (120, 1)).astype(np.float32))
    mask = np.zeros((1, 120, 160), bool)
    mask[0, 60:] = True
    scores = np.eye(len(VOCABULARY.categories))[[VOCABULARY.index_by_name[label]]]
    detections = split_masks_at_corners(Detections(np.array([[0, 0.5, 1, 1]]), scores, mask, None), view, VOCABULARY)
    assert len(detections.masks) == len(detections.boxes) == len(detections.scores) == 1 + is_split
    assert np.array_equal(detections.masks.sum(axis=0), mask[0])
    assert detections.boxes[0, 2] == pytest.approx(100 / 160 if is_split else 1, abs=0.05)
