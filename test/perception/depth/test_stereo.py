import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from m2t_ros.config import Config, ModelConfig
from m2t_ros.geometry.pose import make_pose
from m2t_ros.mapping.mapper import Mapper
from m2t_ros.perception.depth.estimator import NO_PARALLAX, DepthEstimator
from m2t_ros.perception.depth.hole_filling import fill_planar_holes
from m2t_ros.perception.depth.network import DepthNetwork, DepthPrediction
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import START_S, Rig, film
from m2t_ros.simulation.scene import make_planar_pose
from m2t_ros.simulation.tour import tour
from m2t_ros.simulation.truth import true_map

from ground_truth_segmenter import GroundTruthSegmenter, encode_instances_as_colors
from object_comparison import compare_objects

SCENE = generate_room(3)
PATH = tour(SCENE, stops_per_room=3)
RIG = Rig(320, 240)
STEREO_CONFIG = Config(models=ModelConfig(depth=""))
SIDEWAYS = [PATH[0] @ make_planar_pose(0, y) for y in np.arange(-0.3, 0.31, 0.1)]
FORWARDS = [PATH[0] @ make_planar_pose(x, 0) for x in np.arange(-0.5, 0.41, 0.1)]


def estimate_depths(frames, network=None):
    estimator = DepthEstimator(network)
    for frame in frames:
        yield from estimator.process_frame(replace(frame, read_depth=None))
    yield from estimator.flush_frames()


def measure_error_and_coverage(frames, network=None):
    """Return the median relative error and the fraction of valid pixels of the middle frame."""
    depths = [frame.depth for frame in estimate_depths(frames, network)]
    estimated_depth = depths[len(frames) // 2]
    true_depth = frames[len(frames) // 2].depth
    return np.median(np.abs(estimated_depth / true_depth - 1)[estimated_depth > 0]), (estimated_depth > 0).mean()


@pytest.mark.parametrize(
    ("path", "rig", "min_coverage"),
    [
        (SIDEWAYS, RIG, 0.85),
        (SIDEWAYS, replace(RIG, width=120, height=160), 0.7),
        (FORWARDS, replace(RIG, height_m=0.3, pitch_deg=0), 0.6),
    ],
    ids=["sideways", "small_rig and tall", "low and forwards"],
)
def test_translation_yields_metric_depth(path, rig, min_coverage):
    error, coverage = measure_error_and_coverage(list(film(SCENE, path, rig)))
    assert error < 0.02
    assert coverage > min_coverage


def test_bundle_adjustment_corrects_pose_noise():
    rng = np.random.default_rng(0)

    def perturb_pose(frame):
        pose = frame.pose @ make_pose(cv2.Rodrigues(rng.normal(0, math.radians(0.4), 3))[0], rng.normal(0, 0.003, 3))
        return replace(frame, pose=pose, odom_pose=None)

    error, coverage = measure_error_and_coverage([perturb_pose(frame) for frame in film(SCENE, SIDEWAYS, RIG)])
    assert error < 0.06
    assert coverage > 0.7


def test_localization_jump_does_not_affect_depth():
    frames = list(film(SCENE, SIDEWAYS, RIG))
    frames[4:] = [replace(frame, pose=make_planar_pose(0.3, 0.2, 0, 0.1) @ frame.pose) for frame in frames[4:]]
    error, coverage = measure_error_and_coverage(frames)
    assert error < 0.02
    assert coverage > 0.85


@pytest.mark.parametrize("yaw_step", [0, 0.1])
def test_stationary_or_rotating_camera_reports_no_parallax(yaw_step):
    path = [PATH[0] @ make_planar_pose(0, 0, 0, yaw_step * step) @ make_planar_pose(-0.1, 0) for step in range(20)]
    mapper = Mapper(STEREO_CONFIG, segmenter=GroundTruthSegmenter())
    assert not any(mapper.process_frame(replace(frame, read_depth=None)) for frame in film(SCENE, path, RIG))
    assert not mapper.flush_frames()
    assert mapper.blocked_reason == NO_PARALLAX


@pytest.mark.parametrize("fault", ["slipping wheels", "darkness", "noise"])
@pytest.mark.parametrize("path", [SIDEWAYS, FORWARDS], ids=["sideways", "forwards"])
def test_images_without_parallax_yield_no_depth(path, fault):
    frames = list(film(SCENE, path, RIG))
    rng = np.random.default_rng(0)
    read_color = {
        "slipping wheels": lambda: frames[0].color,
        "darkness": lambda: np.zeros_like(frames[0].color),
        "noise": lambda: rng.integers(0, 30, frames[0].color.shape, np.uint8),
    }[fault]
    for frame in estimate_depths(replace(frame, read_color=read_color) for frame in frames):
        assert not frame.depth.any()


def test_resolution_change_uses_only_matching_source_views():
    small_rig = replace(RIG, width=160, height=90)
    frames = [*film(SCENE, SIDEWAYS[:3], RIG), *film(SCENE, SIDEWAYS[3:], small_rig, START_S + 1)]
    assert all((frame.depth > 0).mean() > 0.3 for frame in estimate_depths(frames))


def test_holes_are_filled_within_a_plane_but_not_across_a_step():
    rows, columns = np.indices((40, 60), np.float32)
    depth = np.where(columns < 40, 1 / (0.5 + 0.01 * rows + 0.005 * columns), 4).astype(np.float32)
    depth_with_holes = depth.copy()
    depth_with_holes[10:30, 5:25] = depth_with_holes[:, 36:44] = 0
    result = fill_planar_holes(depth_with_holes, np.full_like(depth, 9))
    assert result[:, :36] == pytest.approx(depth[:, :36], rel=1e-4)
    assert not result[:, 36:44].any()


def test_network_completes_stereo_holes():
    frames = list(film(SCENE, FORWARDS[:3], replace(RIG, height_m=0.3, pitch_deg=0)))

    class OverestimatingNetwork(DepthNetwork):
        name = "overestimating"

        def predict_depth(self, color, camera=None):
            return DepthPrediction(
                next(1.4 * candidate.depth for candidate in frames if np.array_equal(candidate.color, color)), camera
            )

    error, coverage = measure_error_and_coverage(frames, OverestimatingNetwork())
    assert error < 0.02
    assert coverage > 0.95 > measure_error_and_coverage(frames)[1]


def test_color_only_map_finds_objects_and_reports_only_the_true_removal():
    mapper = Mapper(STEREO_CONFIG, segmenter=GroundTruthSegmenter())

    def map_tour(scene, start_s):
        frames = list(film(scene, PATH, RIG, start_s))
        for frame, truth in zip(estimate_depths(frames), encode_instances_as_colors(frames), strict=True):
            mapper.process_frame(replace(frame, read_color=truth.read_color))
        return mapper.update_map(), [
            candidate for candidate in true_map(scene, frames).objects if candidate.first_seen is not None
        ]

    cogmap, visible_objects = map_tour(SCENE, START_S)
    assert compare_objects(cogmap.objects, visible_objects).f1 > 0.8
    assert not cogmap.changes
    cogmap, _ = map_tour(SCENE.without(SCENE.find_objects("sofa")[0].id), START_S + 100)
    assert [(change.kind, change.label) for change in cogmap.changes] == [("removed", "sofa")]
