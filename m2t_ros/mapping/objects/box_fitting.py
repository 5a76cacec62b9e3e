"""Filters an object's points by multi-view voting, and fits a gravity-aligned box to them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array, rotation_from_yaw
from m2t_ros.geometry.voxels import subsample_rows, voxel_downsample
from m2t_ros.mapping.keyframes.keyframe import Observation, check_mask_coverage
from m2t_ros.mapping.objects.triangulation import triangulate_observations

MIN_POINT_COUNT = 4  # a filter that would leave fewer points is not applied
MAX_POINT_COUNT = 1500
MIN_VOXEL_SIZE_M = 0.01
MAX_VOXEL_SIZE_M = 0.05
VOXELS_PER_STANDARD_DEVIATION = 12
MIN_VOTE_FRACTION = 0.5  # of the views in which a point is not occluded, weighted by detector score
MIN_VOTE_FRACTION_ESTIMATED = 0.7  # the same for depth from colour, whose noise inflates the point cloud
MIN_VOTE_COUNT = 2

MIN_CLUSTER_FRACTION = 0.2  # of the largest cluster's point count
CLUSTER_CELL_VOXELS = 3
MAX_CLUSTER_GRID_SIZE = 40

OUTLIER_FRACTION = 0.01  # of the points, excluded beyond each face of the box
YAW_SAMPLE_COUNT = 300
FACE_BIN_M = 0.02
CANDIDATE_YAWS = np.radians(np.arange(0, 180, 2))
CANDIDATE_AXES = np.array([np.cos(CANDIDATE_YAWS), np.sin(CANDIDATE_YAWS)], np.float32).T

TABLETOP_THICKNESS_M = 0.06
TABLETOP_CELL_M = 0.08


def filter_points_by_vote(observations: Sequence[Observation]) -> Array:
    """Return the observations' points that lie on the mask in enough of the views in which they are not occluded."""
    point_sets = [observation.points for observation in observations if not observation.is_estimated]
    if 2 * len(point_sets) < len(observations):
        point_sets = triangulate_observations(observations)
    points = np.concatenate(point_sets)
    deviation_m = float(np.linalg.norm(subsample_rows(points, 100).std(axis=0)))
    voxel_size_m = min(max(deviation_m / VOXELS_PER_STANDARD_DEVIATION, MIN_VOXEL_SIZE_M), MAX_VOXEL_SIZE_M)
    points = subsample_rows(voxel_downsample(points, voxel_size_m), MAX_POINT_COUNT)

    visibility, on_mask = check_mask_coverage(observations, points)
    votes = on_mask & visibility.visible
    is_unoccluded = visibility.visible | visibility.in_free_space
    weights = np.array([observation.score for observation in observations], np.float32)
    is_depth_estimated = observations[0].keyframe.view.is_estimated
    min_vote_fraction = MIN_VOTE_FRACTION_ESTIMATED if is_depth_estimated else MIN_VOTE_FRACTION
    is_inlier = weights @ votes >= min_vote_fraction * (weights @ is_unoccluded)
    is_inlier &= votes.sum(axis=0) >= min(MIN_VOTE_COUNT, len(observations) / 3)
    if is_inlier.sum() >= MIN_POINT_COUNT:
        points = points[is_inlier]
    return _remove_small_clusters(points, CLUSTER_CELL_VOXELS * voxel_size_m)


def fit_upright_box(points: Array) -> OrientedBox:
    """Return the gravity-aligned box around `points`, without outliers. Its x axis is the longer horizontal one."""
    rotation = rotation_from_yaw(_estimate_yaw(points))
    coordinates = np.sort(rotation.T @ points.T, axis=1)
    outlier_count = int(len(points) * OUTLIER_FRACTION)
    return OrientedBox.from_bounds(coordinates[:, outlier_count], coordinates[:, -1 - outlier_count], rotation)


def crop_to_tabletop(points: Array) -> Array:
    """Return the points on and below a table's top, as its masks also include the chairs around it.

    All points are returned if the top is not visible, as for a low camera that sees only its edge.
    """
    heights = np.sort(points[:, 2])
    slab_counts = np.searchsorted(heights, heights + TABLETOP_THICKNESS_M) - np.arange(len(heights))
    is_upper_half = heights > heights[[0, -1]].mean()
    top_height_m = heights[int((slab_counts * is_upper_half).argmax())] + TABLETOP_THICKNESS_M / 2
    is_at_top_height = np.abs(points[:, 2] - top_height_m) < TABLETOP_THICKNESS_M

    cells = tuple(((points[:, :2] - points[:, :2].min(axis=0)) / TABLETOP_CELL_M).astype(int).T)
    slab_mask = np.zeros([indices.max() + 1 for indices in cells], bool)
    slab_mask[tuple(indices[is_at_top_height] for indices in cells)] = True
    kernel = np.ones((3, 3))
    top_mask = ndimage.binary_opening(slab_mask, kernel)  # removes chair backs, which are thin lines at this height
    is_table = ndimage.binary_dilation(top_mask, kernel)[cells] & (points[:, 2] < top_height_m + TABLETOP_THICKNESS_M)
    is_top_visible = top_mask.sum() > slab_mask.sum() / 2 and is_table.sum() >= MIN_POINT_COUNT
    return points[is_table] if is_top_visible else points


def _estimate_yaw(points: Array) -> float:
    """Return the yaw of the long axis that gives a small footprint whose sides have many points."""
    offsets = subsample_rows(points, YAW_SAMPLE_COUNT)[:, :2] - points[0, :2]
    projections = np.sort(CANDIDATE_AXES @ offsets.T, axis=1)
    outlier_count = projections.shape[1] // 50
    lengths = projections[:, -1 - outlier_count] - projections[:, outlier_count] + FACE_BIN_M

    # A vertical face is a peak in the histogram of the projections onto its normal.
    yaw_count = len(CANDIDATE_YAWS)
    bins = ((projections - projections[:, :1]) / FACE_BIN_M).astype(int)
    bin_count = bins.max() + 2
    flat_bins = (bins + np.arange(yaw_count)[:, None] * bin_count).ravel()
    histograms = np.bincount(flat_bins, minlength=yaw_count * bin_count).reshape(-1, bin_count)
    peak_scores = np.square(histograms[:, 1:] + histograms[:, :-1]).sum(axis=1)

    quarter_turn = yaw_count // 2
    best_index = int((lengths / peak_scores).reshape(2, quarter_turn).prod(axis=0).argmin())
    if lengths[best_index] < lengths[best_index + quarter_turn]:
        best_index += quarter_turn
    return float(CANDIDATE_YAWS[best_index])


def _remove_small_clusters(points: Array, cell_size_m: float) -> Array:
    """Return `points` without the connected components that are much smaller than the largest."""
    coordinates = np.ascontiguousarray(points.T)
    offsets = coordinates - coordinates.min(axis=1, keepdims=True)
    cells = (offsets / max(cell_size_m, offsets.max() / MAX_CLUSTER_GRID_SIZE)).astype(int)
    grid = np.zeros(cells.max(axis=1) + 1, bool)
    grid[tuple(cells)] = True
    component_grid, _ = ndimage.label(grid, np.ones((3, 3, 3), bool))
    cluster_ids = component_grid[tuple(cells)]
    cluster_sizes = np.bincount(cluster_ids)
    inliers: Array = points[cluster_sizes[cluster_ids] >= MIN_CLUSTER_FRACTION * cluster_sizes.max()]
    return inliers
