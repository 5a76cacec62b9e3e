"""Align a reconstruction with gravity, and estimate its metric scale."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from m2t_ros.config import Config
from m2t_ros.geometry.pose import Array, Pose, make_pose, transform_points
from m2t_ros.perception.depth.network_loader import load_depth_network
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.perception.odometry.estimator import ScaleProvenance
from m2t_ros.perception.odometry.gravity import compute_edge_normals, estimate_gravity_alignment
from m2t_ros.sensors.frame import Frame
from m2t_ros.taxonomy.vocabulary import Category, Vocabulary

DEFAULT_DEPTH_M = 2.5  # assumed median depth without scale evidence, so that metric thresholds stay meaningful
GRAVITY_VIEW_COUNT = 40
NETWORK_VIEW_COUNT = 8
OBJECT_VIEW_COUNT = 24
# The systematic relative error of each method, which more views do not reduce.
NETWORK_UNCERTAINTY = 0.08
CAMERA_HEIGHT_UNCERTAINTY = 0.05
OBJECT_SIZE_UNCERTAINTY = 0.06
MASK_SIDE_PX = 160
MIN_DETECTION_SCORE = 0.15
MIN_OBJECT_POINTS = 4
MIN_CATEGORY_COUNT = 2
MEASUREMENT_SIGMA = 0.3  # relative, of one measured length
HALF_WEIGHT_COUNT = 10  # a category with this many measurements has half the weight; rare ones are often mislabeled
BORDER_MARGIN = 0.02  # fraction of the image; a box that is closer to the border may be truncated

ScaleEstimate = tuple[float, ScaleProvenance]  # meters per reconstruction unit, and how that was obtained

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SimilarityTransform:
    """Scales by scale, and then applies rigid_transform."""

    rigid_transform: Pose
    scale: float = 1.0

    def transform_pose(self, pose: Pose) -> Pose:
        """Return `pose` with its position scaled, and then transformed rigidly."""
        return self.rigid_transform @ make_pose(pose[:3, :3], pose[:3, 3] * self.scale)


@dataclass(frozen=True, eq=False)
class SparseDepthFrame:
    """A posed frame and the depths of some of its pixels, both in reconstruction units."""

    frame: Frame
    pixels: Array
    depths: Array

    def unproject_pixels(self, pixels: Array, depths: Array) -> Array:
        """Return the world points of pixels at depths."""
        return transform_points(self.frame.pose, self.frame.camera.compute_rays(*pixels.T) * depths[:, None])

    def sample_image(self, image: Array) -> Array:
        """Return the values of image, which may have any resolution, at self.pixels."""
        camera = self.frame.camera
        columns, rows = ((self.pixels + 0.5) * image.shape[::-1] / (camera.width, camera.height)).astype(int).T
        values: Array = image[rows, columns]
        return values


def estimate_gravity_and_scale(
    views: Sequence[SparseDepthFrame], config: Config, segmenter: InstanceSegmenter
) -> tuple[SimilarityTransform, ScaleProvenance]:
    """Return the transform from the reconstruction to a metric frame with z up, and the provenance of its scale.

    The scale comes from the first that is available: the depth network, config.camera_height_m, or object sizes.
    """
    frames = [view.frame for view in _subsample_views(views, GRAVITY_VIEW_COUNT)]
    edge_normals = [compute_edge_normals(frame.color, frame.camera) for frame in frames]
    alignment = estimate_gravity_alignment([frame.pose for frame in frames], edge_normals, are_surface_normals=False)
    views = [replace(view, frame=replace(view.frame, pose=alignment @ view.frame.pose)) for view in views]
    scale, provenance = (
        _estimate_scale_from_network(views, config)
        or _estimate_scale_from_camera_height(views, config.camera_height_m)
        or _estimate_scale_from_object_sizes(views, segmenter)
        or (DEFAULT_DEPTH_M / _compute_median_depth(views), ScaleProvenance("none", 0.0))
    )
    if config.camera_height_m and provenance.source in ("object sizes", "none"):
        log.warning(
            "camera_height_m=%g cannot set the scale, because too little floor was seen", config.camera_height_m
        )
    return SimilarityTransform(make_pose(alignment[:3, :3], alignment[:3, 3] * scale), scale), provenance


def _estimate_scale_from_network(views: Sequence[SparseDepthFrame], config: Config) -> ScaleEstimate | None:
    network = load_depth_network(config.models)
    if not network:
        return None
    log_scales = []
    for view in _subsample_views(views, NETWORK_VIEW_COUNT):
        ratios = view.sample_image(network.predict_depth(view.frame.color, view.frame.camera).depth) / view.depths
        if (ratios > 0).any():
            log_scales.append(math.log(np.median(ratios[ratios > 0])))
    if not log_scales:
        return None
    uncertainty = math.hypot(NETWORK_UNCERTAINTY, np.std(log_scales) / math.sqrt(len(log_scales)))
    return math.exp(np.median(log_scales)), ScaleProvenance("depth network", uncertainty)


def _estimate_scale_from_camera_height(views: Sequence[SparseDepthFrame], height_m: float) -> ScaleEstimate | None:
    floor_z = _estimate_floor_z(views) if height_m else None
    if floor_z is None:
        return None
    heights = np.array([view.frame.pose[2, 3] for view in views]) - floor_z
    uncertainty = math.hypot(CAMERA_HEIGHT_UNCERTAINTY, heights.std() / heights.mean() / 2)
    return height_m / float(np.median(heights)), ScaleProvenance("camera height", uncertainty)


def _estimate_floor_z(views: Sequence[SparseDepthFrame]) -> float | None:
    """Return the lowest height with a dense layer of points and few points below it, or None."""
    point_z = np.concatenate([view.unproject_pixels(view.pixels, view.depths)[:, 2] for view in views])
    drops = np.median([view.frame.pose[2, 3] for view in views]) - point_z  # distances below the camera
    log_drops = np.sort(np.log(drops[drops > 0.05 * _compute_median_depth(views)]))
    layer_counts = np.searchsorted(log_drops, log_drops + 0.03) - np.searchsorted(log_drops, log_drops - 0.03)
    below_counts = len(log_drops) - np.searchsorted(log_drops, log_drops + 0.08)
    is_candidate = (layer_counts > max(50, 0.005 * len(point_z))) & (below_counts < 0.25 * layer_counts)
    if not is_candidate.any():
        return None
    is_lowest = is_candidate & (log_drops > log_drops[is_candidate].max() - 0.15)
    return float(point_z[0] + drops[0] - math.exp(log_drops[np.argmax(layer_counts * is_lowest)]))


def _estimate_scale_from_object_sizes(
    views: Sequence[SparseDepthFrame], segmenter: InstanceSegmenter
) -> ScaleEstimate | None:
    """Each category is one sample, because more views of an object do not reduce its deviation from the size prior."""
    ratios_by_category = _collect_size_ratios(views, segmenter)
    categories = [category for category, ratios in ratios_by_category.items() if len(ratios) >= 2]
    if len(categories) < MIN_CATEGORY_COUNT:
        return None
    log_scales = np.array([np.median(np.log(ratios_by_category[category])) for category in categories])
    counts = np.array([len(ratios_by_category[category]) for category in categories])
    variances = np.log([category.size_spread for category in categories]) ** 2 / 2 + MEASUREMENT_SIGMA**2 / counts
    log_scale = float(np.median(log_scales))
    for _ in range(10):  # iterative reweighting reduces the effect of mislabeled objects
        weights = 1 / (variances + (log_scales - log_scale) ** 2 / 2)
        log_scale = float(np.average(log_scales, weights=weights * counts / (counts + HALF_WEIGHT_COUNT)))
    uncertainty = math.hypot(OBJECT_SIZE_UNCERTAINTY, weights.sum() ** -0.5)
    return math.exp(log_scale), ScaleProvenance("object sizes", uncertainty)


def _collect_size_ratios(
    views: Sequence[SparseDepthFrame], segmenter: InstanceSegmenter
) -> dict[Category, list[float]]:
    vocabulary = Vocabulary()
    floor_z = _estimate_floor_z(views)
    ratios_by_category: defaultdict[Category, list[float]] = defaultdict(list)
    for view in _subsample_views(views, OBJECT_VIEW_COUNT):
        image_shape = view.frame.camera.height, view.frame.camera.width
        mask_shape = tuple(round(side * MASK_SIDE_PX / max(image_shape)) for side in image_shape)
        detections = segmenter.detect_instances(view.frame.color, vocabulary, mask_shape)
        for box, scores, mask in zip(detections.boxes, detections.scores, detections.masks, strict=True):
            category = vocabulary.categories[scores.argmax()]
            if scores.max() >= MIN_DETECTION_SCORE and category.role == "object" and not category.is_built_in:
                ratios_by_category[category] += _compute_size_ratios(view, category, box, mask, floor_z)
    return ratios_by_category


def _compute_size_ratios(
    view: SparseDepthFrame, category: Category, box: Array, mask: Array, floor_z: float | None
) -> Iterator[float]:
    """Yield prior length / measured length for each dimension of one detection that is not truncated."""
    if category.size_m is None:
        return
    points = _unproject_mask(view, mask)
    if points is None:
        return
    bottom_z, top_z = np.percentile(points[:, 2], (1, 99))
    footprint = points[:, :2] - points[:, :2].mean(axis=0)
    principal_axis = np.linalg.eigh(footprint.T @ footprint)[1][:, 1]
    length = np.ptp(np.percentile(footprint @ principal_axis, (1, 99)))
    is_side_visible = np.abs(box - (0, 0, 1, 1)) > BORDER_MARGIN
    _, is_top_visible, _, is_bottom_known = is_side_visible
    if category.has_free_orientation:
        if is_side_visible.all():
            yield max(category.size_m) / max(length, top_z - bottom_z)
        return
    if is_side_visible.all():
        yield category.size_m[0] / length
    if category.support == "floor" and floor_z is not None:
        bottom_z = floor_z
        is_bottom_known = True
    if is_top_visible and is_bottom_known and top_z > bottom_z and category.size_m[2] > 0.2:
        yield category.size_m[2] / (top_z - bottom_z)


def _unproject_mask(view: SparseDepthFrame, mask: Array) -> Array | None:
    """Return a world point for each mask pixel, at the depth of its nearest sparse points; None if too few exist."""
    is_on_object = view.sample_image(cv2.erode(mask.view(np.uint8), np.ones((3, 3)))) > 0
    if is_on_object.sum() < MIN_OBJECT_POINTS:
        return None
    is_on_object &= np.abs(np.log(view.depths / np.median(view.depths[is_on_object]))) < 0.25
    if is_on_object.sum() < MIN_OBJECT_POINTS:
        return None
    pixels = (np.argwhere(mask)[:, ::-1] + 0.5) * view.frame.camera.width / mask.shape[1] - 0.5
    nearest_indices = KDTree(view.pixels[is_on_object]).query(pixels, k=3)[1]
    return view.unproject_pixels(pixels, np.median(view.depths[is_on_object][nearest_indices], axis=1))


def _compute_median_depth(views: Sequence[SparseDepthFrame]) -> float:
    return float(np.median(np.concatenate([view.depths for view in views])))


def _subsample_views(views: Sequence[SparseDepthFrame], max_count: int) -> Sequence[SparseDepthFrame]:
    return views[:: math.ceil(len(views) / max_count)]
