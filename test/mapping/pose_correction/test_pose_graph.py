import math

import numpy as np
import pytest

from m2t_ros.geometry.pose import compute_pose_difference
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.mapping.pose_correction.pose_graph import optimize_pose_graph
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.scene import make_planar_pose

PAIRS = [(0, 1), (1, 0), (1, 2), (2, 1)]
IS_FREE = np.array([False, True, False])


@pytest.fixture(scope="module")
def views():
    """Three overlapping views of a room's corner, whose two walls constrain x, y and yaw."""
    path = [make_planar_pose(2.4 + 0.15 * index, 2.4, 0, math.radians(220 + 5 * index)) for index in range(3)]
    return [DepthView.from_frame(frame, 6.0) for frame in film(generate_room(0), path, Rig(160, 120))]


def displace_view(view, dx, dy, yaw):
    x, y = view.pose[:2, 3]
    return view.replace_pose(make_planar_pose(x + dx, y + dy, 0, yaw) @ make_planar_pose(-x, -y) @ view.pose)


@pytest.mark.parametrize("seed", range(5))
def test_icp_edges_recover_a_displaced_view(views, seed):
    error = np.random.default_rng(seed).choice([-1, 1], 3) * (0.08, 0.08, 0.03)
    displaced = [views[0], displace_view(views[1], *error), views[2]]
    poses = optimize_pose_graph(displaced, PAIRS, IS_FREE, odometry_weights=np.full(2, 0.1))
    distance_m, angle = compute_pose_difference(poses[1], views[1].pose)
    assert distance_m < 0.02
    assert math.degrees(angle) < 0.4


def test_fixed_views_and_heights_do_not_change(views):
    displaced = [views[0], displace_view(views[1], 0.1, 0, 0.02), views[2]]
    poses = optimize_pose_graph(displaced, PAIRS, IS_FREE, np.ones(2))
    assert np.array_equal([poses[0], poses[2]], [views[0].pose, views[2].pose])
    assert np.array_equal(poses[1][2], views[1].pose[2])


def test_odometry_edges_alone_preserve_the_trajectory(views):
    displaced = [views[0], displace_view(views[1], 0.1, 0, 0.02), views[2]]
    poses = optimize_pose_graph(displaced, [], IS_FREE, np.ones(2))
    assert np.allclose(poses[1], displaced[1].pose)


def test_stiff_odometry_outweighs_icp(views):
    displaced = [views[0], displace_view(views[1], 0.1, 0, 0), views[2]]
    poses = optimize_pose_graph(displaced, PAIRS, IS_FREE, np.full(2, 100.0))
    assert compute_pose_difference(poses[1], displaced[1].pose)[0] < 0.005
