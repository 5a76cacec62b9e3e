"""Pose estimation on simulated frames whose poses were removed."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from m2t_ros.config import Config, ModelConfig
from m2t_ros.errors import ConfigError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import compute_pose_difference, invert_pose, make_pose, rotation_from_quaternion
from m2t_ros.mapping.session import MappingSession
from m2t_ros.perception.odometry import pi3, scale
from m2t_ros.perception.odometry.estimator import TRACKING_LOST
from m2t_ros.perception.odometry.rgbd import DepthOdometry
from m2t_ros.perception.odometry.sfm import INSUFFICIENT_MOTION, StructureFromMotion
from m2t_ros.sensors.frame import NO_POSE, Frame
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.scene import Thing, make_planar_pose

from ground_truth_segmenter import GroundTruthSegmenter, encode_instances_as_colors

SOFA = Thing.make("sofa").at(2.6, 0.6)
ROOM = replace(generate_room(0), objects=())
for scene_object in (SOFA, Thing.make("coffee table").at(2.6, 1.9), Thing.make("chair").at(1.5, 1.6)):
    ROOM = ROOM.with_thing(scene_object)
RIG = Rig(400, 300, pitch_deg=20, roll_deg=4, depth_noise_m=0.002)
STEREO_CONFIG = Config(models=ModelConfig(depth=""))
CAMERA_HEIGHT_CONFIG = STEREO_CONFIG.model_copy(update={"camera_height_m": RIG.height_m})


@pytest.fixture(scope="module")
def arc():
    yaws = np.linspace(1, 2.1, 24)
    return list(
        film(
            ROOM,
            [SOFA.pose @ make_planar_pose(0, 0, 0, yaw) @ make_planar_pose(3, 0, 0, np.pi) for yaw in yaws],
            RIG,
        )
    )


class LookupSegmenter(GroundTruthSegmenter):
    """Returns the ground truth for the given rendered frames, and no detections for other images."""

    def __init__(self, frames):
        super().__init__()
        self._encoded_frames = {
            frame.color.tobytes(): encoded_frame
            for frame, encoded_frame in zip(frames, encode_instances_as_colors(frames), strict=True)
        }

    def detect_instances(self, image, vocabulary, mask_shape):
        encoded_frame = self._encoded_frames.get(image.tobytes())
        return super().detect_instances(encoded_frame.color if encoded_frame else 0 * image, vocabulary, mask_shape)


def remove_pose(frame, *, depth=True):
    return Frame(frame.stamp, frame.camera, NO_POSE, lambda: frame.color, (lambda: frame.depth) if depth else None)


def run_estimator(estimator, frames):
    return [result for frame in frames for result in estimator.process_frame(frame)] + list(estimator.flush_frames())


def assert_trajectory_matches(posed_frames, true_frames, tolerance_m):
    """Assert that the poses are gravity-aligned, and correct relative to the first."""
    true_poses = {frame.stamp: frame.pose for frame in true_frames}
    true_from_estimated = true_poses[posed_frames[0].stamp] @ invert_pose(posed_frames[0].pose)
    assert true_from_estimated[2, 2] > np.cos(np.radians(1))
    errors = np.array(
        [compute_pose_difference(true_from_estimated @ frame.pose, true_poses[frame.stamp]) for frame in posed_frames]
    )
    assert (errors < (tolerance_m, np.radians(1.5))).all(), errors.max(axis=0)


def render_other_room(frames):
    """Yield another room at the same stamps. It is mirrored, because all simulated rooms share their textures."""
    path = [make_planar_pose(2, 2, 0, 0.1 * step) for step in range(len(frames))]
    for frame in film(generate_room(5, kind="kitchen"), path, RIG, frames[0].stamp):
        yield replace(frame, read_color=frame.color[:, ::-1].copy, read_depth=frame.depth[:, ::-1].copy)


def test_rgbd_odometry_loses_tracking_in_another_room_and_relocalizes(arc, caplog):
    odometry = DepthOdometry()
    posed_frames = run_estimator(odometry, map(remove_pose, arc[:10]))
    assert run_estimator(odometry, map(remove_pose, render_other_room(arc[10:14]))) == []
    assert odometry.blocked_reason == TRACKING_LOST
    assert odometry.coverage == pytest.approx(9 / 13)
    posed_frames += run_estimator(odometry, map(remove_pose, arc[14:]))
    assert odometry.blocked_reason == ""
    assert posed_frames[-1].stamp >= arc[-3].stamp
    assert_trajectory_matches(posed_frames, arc, 0.02)
    assert ["lost" in line for line in caplog.messages] == [True, False]


def test_textureless_plane_is_rejected_as_unconstrained():
    camera = PinholeCamera.from_image_size(160, 120)
    noise = np.random.default_rng(0).normal(2, 0.004, (4, 120, 160))
    wall = np.full((120, 160, 3), 128, np.uint8)
    frames = [Frame(2.0 * n, camera, NO_POSE, wall.view, depth.view) for n, depth in enumerate(noise.astype("f"))]
    assert len(run_estimator(DepthOdometry(), frames)) == 1


def test_map_with_estimated_poses_has_its_own_frame_and_cannot_resume(arc, tmp_path):
    session = MappingSession(Config(), tmp_path / "room.m2t", LookupSegmenter(arc))
    mapper = session.mapper
    for frame in arc[::2]:
        mapper.process_frame(remove_pose(frame))
    mapper.flush_frames()
    session.save_map()
    cogmap = mapper.update_map()
    assert (cogmap.frame_id, cogmap.sources.poses, cogmap.sources.scale) == ("m2t_map", "depth odometry", "input")
    (sofa,) = (map_object for map_object in cogmap.objects if map_object.label == "sofa")
    assert sorted(sofa.box.size) == pytest.approx(sorted(SOFA.box.size), abs=0.1)
    with pytest.raises(ConfigError, match="poses from TF"):
        MappingSession(Config(), tmp_path / "room.m2t", resume=True, segmenter=GroundTruthSegmenter())


def test_sfm_aligns_batches_and_rejects_another_room(arc):
    estimator = StructureFromMotion(CAMERA_HEIGHT_CONFIG, GroundTruthSegmenter(), batch_size=14)
    posed_frames = run_estimator(estimator, (remove_pose(frame, depth=False) for frame in arc[:14]))
    assert estimator.coverage == 1
    other_room_frames = [replace(remove_pose(frame, depth=False), stamp=0.0) for frame in render_other_room(arc[:6])]
    assert (run_estimator(estimator, other_room_frames), estimator.blocked_reason) == ([], TRACKING_LOST)
    posed_frames += run_estimator(estimator, (remove_pose(frame, depth=False) for frame in arc[14:]))
    assert (estimator.blocked_reason, estimator.scale.source) == ("", "camera height")
    assert posed_frames[-1].stamp >= arc[-2].stamp
    assert_trajectory_matches(posed_frames, arc, 0.1)


def test_sfm_estimates_focal_length_and_scale_from_object_sizes(arc):
    default_camera = PinholeCamera.from_image_size(RIG.width, RIG.height)
    estimator = StructureFromMotion(STEREO_CONFIG, LookupSegmenter(arc), batch_size=100)
    posed_frames = run_estimator(
        estimator,
        (replace(remove_pose(frame, depth=False), camera=default_camera, is_calibrated=False) for frame in arc),
    )
    assert posed_frames[0].camera.fx == pytest.approx(RIG.camera.fx, rel=0.03)
    assert estimator.scale.source == "object sizes"
    assert 0.05 < estimator.scale.uncertainty < 0.25
    assert_trajectory_matches(posed_frames, arc, 0.45)


def test_sfm_coverage_counts_untracked_views_at_the_end(arc):
    estimator = StructureFromMotion(CAMERA_HEIGHT_CONFIG, GroundTruthSegmenter(), batch_size=100)
    frames = [*arc[:14], *render_other_room(arc[14:18])]
    run_estimator(estimator, (remove_pose(frame, depth=False) for frame in frames))
    assert estimator.coverage == pytest.approx(13 / 17, abs=0.06)


def test_pure_rotation_yields_no_poses():
    path = [
        make_planar_pose(2.6, 3.2, 0, -2 + 0.08 * step) @ make_planar_pose(-0.1, 0) for step in range(12)
    ]  # about the optical center
    estimator = StructureFromMotion(STEREO_CONFIG, GroundTruthSegmenter(), batch_size=100)
    assert run_estimator(estimator, (remove_pose(frame, depth=False) for frame in film(ROOM, path, RIG))) == []
    assert estimator.blocked_reason == INSUFFICIENT_MOTION


def make_exact_reconstructor(frames):
    """Return a fake π³ that outputs the ground truth in an arbitrary frame and scale."""
    arbitrary_transform = make_pose(rotation_from_quaternion((1, 2, 3, 4)), (5, 6, 7))

    def reconstruct_images(images):
        size = images.shape[2:0:-1]
        assert (len(images), size[0] % 14, size[1] % 14) == (len(frames), 0, 0)
        poses = np.array([arbitrary_transform @ frame.pose for frame in frames])
        poses[:, :3, 3] *= 0.3
        depths = 0.3 * np.array([cv2.resize(frame.depth, size) for frame in frames])
        return (
            poses,
            np.array([RIG.camera.scale_to_size(*size).unproject_depth(depth) for depth in depths]),
            np.sign(depths),
        )

    return reconstruct_images


def test_pi3_reconstruction_is_scaled_by_the_depth_network(arc, monkeypatch):
    depths = {frame.color.tobytes(): frame.depth[1::2, 1::2] for frame in arc}
    network = SimpleNamespace(predict_depth=lambda color, _: SimpleNamespace(depth=depths[color.tobytes()]))
    monkeypatch.setattr(scale, "load_depth_network", lambda _: network)
    estimator = pi3.Pi3PoseEstimator(CAMERA_HEIGHT_CONFIG, GroundTruthSegmenter(), make_exact_reconstructor(arc[::2]))
    posed_frames = run_estimator(
        estimator,
        (replace(remove_pose(frame, depth=False), camera=PinholeCamera.from_image_size(400, 300)) for frame in arc),
    )
    assert estimator.scale.source == "depth network"
    assert_trajectory_matches(posed_frames, arc, 0.03)
    assert posed_frames[0].camera.fx == pytest.approx(RIG.camera.fx, rel=0.01)
    assert np.median(posed_frames[0].depth / arc[0].depth) == pytest.approx(1, abs=0.02)


def test_scale_source_is_none_without_evidence(arc):
    estimator = pi3.Pi3PoseEstimator(STEREO_CONFIG, LookupSegmenter([]), make_exact_reconstructor(arc[::2]))
    assert run_estimator(estimator, (remove_pose(frame, depth=False) for frame in arc))
    assert estimator.scale.source == "none"


@pytest.mark.parametrize(("required_indices", "frame_count"), [([], 500), ([7, 7, 8, 499], 500), ([3], 20), ([1], 65)])
def test_frame_selection_keeps_required_indices_and_samples_up_to_64(required_indices, frame_count):
    indices = pi3.select_frame_indices(required_indices, frame_count)
    assert len(set(indices)) == min(64, frame_count)
    assert set(required_indices) <= set(indices)
    assert np.diff(indices).max() <= frame_count / 60 + 2
