"""Seeded properties of poses, boxes and cameras, with SciPy as the oracle for rotations."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from m2t_ros.geometry import pose as poses
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.voxels import compute_voxel_keys, voxel_downsample

RNG = np.random.default_rng(0)
HALF_TURNS = [Rotation.from_rotvec(np.array(axis) * math.pi) for axis in (*np.eye(3), (0.6, 0.8, 0))]
ROTATIONS = [Rotation.identity(), *HALF_TURNS, *map(Rotation.from_quat, RNG.normal(size=(200, 4)))]
POSES = [poses.make_pose(rotation.as_matrix(), RNG.uniform(-50, 50, 3)) for rotation in ROTATIONS]
POINTS = RNG.uniform(-2, 2, (300, 3))


def test_quaternion_conversions_match_scipy():
    for rotation in ROTATIONS:
        matrix = rotation.as_matrix()
        assert np.allclose(poses.rotation_from_quaternion(rotation.as_quat() * -1.7), matrix)
        assert abs(poses.quaternion_from_rotation(matrix) @ rotation.as_quat()) == pytest.approx(1)
        assert poses.compute_rotation_angle(matrix) == pytest.approx(rotation.magnitude(), abs=1e-6)


def test_yaw_round_trips():
    for yaw in np.linspace(-3.14, 3.14, 50):
        assert poses.get_yaw(poses.rotation_from_yaw(yaw)) == pytest.approx(yaw)


def test_inverse_pose_undoes_the_transform():
    for pose in POSES:
        assert np.allclose(
            poses.transform_points(poses.invert_pose(pose), poses.transform_points(pose, POINTS)), POINTS
        )
    assert poses.transform_points(POSES[-1], POINTS.astype(np.float32)).dtype == np.float32


def test_interpolation_matches_scipy():
    fractions = np.linspace(0, 1, 100)
    for start, end, fraction in zip(POSES[5:], [POSES[5], *POSES[:5:-1]], fractions, strict=False):
        interpolated = poses.interpolate_pose(start, end, fraction)
        expected = Slerp([0, 1], Rotation.from_matrix([start[:3, :3], end[:3, :3]]))(fraction)
        assert np.allclose(interpolated[:3, :3], expected.as_matrix())
        assert np.allclose(interpolated[:3, 3], start[:3, 3] * (1 - fraction) + end[:3, 3] * fraction)


def test_box_containment_is_invariant_under_transforms():
    box = OrientedBox.from_bounds(np.array([-1, 0, 0.5]), np.array([1, 1.5, 2]), ROTATIONS[9].as_matrix())
    inside = box.contains_points(POINTS)
    assert 0 < inside.sum() < len(POINTS)
    for pose in POSES:
        transformed_box = box.apply_transform(pose)
        assert np.array_equal(transformed_box.contains_points(poses.transform_points(pose, POINTS)), inside)
        assert np.allclose(
            transformed_box.bounds, [transformed_box.corners.min(axis=0), transformed_box.corners.max(axis=0)]
        )
        assert transformed_box.contains_points(transformed_box.corners, 1e-9).all()
        assert not transformed_box.contains_points(transformed_box.corners, -1e-3).any()


@pytest.mark.parametrize("seed", range(5))
def test_projection_inverts_unprojection(seed):
    rng = np.random.default_rng(seed)
    camera = PinholeCamera(40, 30, *rng.uniform(20, 60, 2), *rng.uniform(10, 25, 2))
    points = camera.unproject_depth(rng.uniform(0.1, 20, (30, 40)))
    assert np.allclose(camera.project_points(points), np.indices((30, 40))[::-1], atol=1e-3)
    assert (camera.project_points(-points)[0] < 0).all()
    scaled_camera = camera.scale_to_size(13, 7)
    assert np.allclose(
        scaled_camera.compute_rays(np.array(12.5), np.array(6.5)), camera.compute_rays(np.array(39.5), np.array(29.5))
    )


@pytest.mark.parametrize("offset_m", [0, -3e4, 6e6])
def test_voxel_keys_are_equal_only_within_a_voxel(offset_m):
    points = POINTS + offset_m
    voxels, keys = np.floor(points / 0.5), compute_voxel_keys(points, 0.5)
    assert np.array_equal(keys == keys[:, None], (voxels == voxels[:, None]).all(axis=2))
    assert len(voxel_downsample(points, 0.5)) == len(np.unique(voxels, axis=0)) < len(points)
