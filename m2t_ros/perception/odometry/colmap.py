"""Structure from motion for one batch of images, with COLMAP.

The global mapper is more accurate than the incremental one, but it joins segments that are connected only by a pure
rotation at an arbitrary relative scale. Its model is therefore split into rigid components, and the incremental mapper
extends the largest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from m2t_ros.errors import ModelError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, invert_pose
from m2t_ros.perception.odometry.features import ImageFeatures

try:
    import pycolmap
except ImportError as error:  # it has no wheels for ARM Linux
    raise ModelError("Mapping from colour alone needs pycolmap: pip install pycolmap") from error

SEQUENTIAL_OFFSETS = (1, 2, 3, 5, 8)  # each image is matched with the images this far before it
LOOP_CANDIDATE_COUNT = 4
MAX_TRUSTED_OFFSET = 3  # pairs that are further apart are dropped if they span a discontinuity
MIN_SEQUENTIAL_MATCHES = 15
MIN_LOOP_MATCHES = 30  # higher, because floors and wallpaper have repetitive texture
MIN_VIEW_COUNT = 5
MIN_TRIANGULATED_FRACTION = 0.4  # of the matches of two rigidly connected views
# Relative to the median scene depth:
MIN_VIEW_DEPTH = 0.15
MAX_VIEW_DEPTH = 4.0
MAX_BASELINE = 0.3  # between two rigidly connected views
MIN_CAMERA_SPREAD = 0.04  # standard deviation of the camera positions

PairMatches = dict[tuple[int, int], Array]  # feature index pairs, by COLMAP image ids (list index + 1)


@dataclass(frozen=True, eq=False)
class RegisteredImage:
    camera: PinholeCamera
    pose: Pose
    depths: Array  # of each feature; NaN if it was not triangulated


Reconstruction = dict[int, RegisteredImage]  # by image index


class _RigidComponent(NamedTuple):
    model: Any  # pycolmap.Reconstruction
    image_ids: set[int]


def reconstruct_images(
    images: Sequence[ImageFeatures], camera: PinholeCamera, *, is_calibrated: bool
) -> list[Reconstruction]:
    """Return a reconstruction of each rigid component, the largest first. Each has its own frame and scale."""
    pycolmap.logging.minloglevel = pycolmap.logging.FATAL.value
    pycolmap.set_random_seed(0)
    with TemporaryDirectory() as directory:
        database_path = Path(directory) / "features.db"
        with pycolmap.Database.open(database_path) as database:
            matches = _populate_database(database, images, camera, is_calibrated)
        components = _run_global_mapper(database_path, matches, is_calibrated)
        discontinuities = _find_discontinuities(components, matches)
        if discontinuities:
            _delete_spanning_pairs(database_path, matches, discontinuities)
            components = _run_global_mapper(database_path, matches, is_calibrated)
        reconstructions = [_extract_reconstruction(component, camera) for component in components]
        if components and len(components[0].image_ids) < len(images) and _has_parallax(reconstructions[0]):
            for model in _run_incremental_mapper(components[0], database_path, is_calibrated):
                for component in _split_rigid_components(model, matches):
                    reconstructions.append(_extract_reconstruction(component, camera))
    return sorted(filter(_has_parallax, reconstructions), key=len, reverse=True)


def _populate_database(
    database: Any, images: Sequence[ImageFeatures], camera: PinholeCamera, is_calibrated: bool
) -> PairMatches:
    """Write the camera, the keypoints and the geometrically verified matches, and return those matches."""
    focal_lengths = (camera.fx, camera.fy) if is_calibrated else (camera.fx,)
    colmap_camera = pycolmap.Camera(
        model="PINHOLE" if is_calibrated else "SIMPLE_PINHOLE",
        width=camera.width,
        height=camera.height,
        params=[*focal_lengths, camera.cx, camera.cy],
        has_prior_focal_length=is_calibrated,
    )
    colmap_camera.camera_id = database.write_camera(colmap_camera)
    rig = pycolmap.Rig()
    rig.add_ref_sensor(colmap_camera.sensor_id)
    rig_id = database.write_rig(rig)
    options = pycolmap.TwoViewGeometryOptions(detect_watermark=False)
    options.ransac.random_seed = 0
    options.ransac.max_num_trials = 300
    options.ransac.min_num_trials = 20
    verified_matches: PairMatches = {}
    for index, features in enumerate(images):
        image = pycolmap.Image(name=str(index), camera_id=colmap_camera.camera_id)
        image.image_id = database.write_image(image)
        frame = pycolmap.Frame(rig_id=rig_id)
        frame.add_data_id(image.data_id)
        database.write_frame(frame)
        database.write_keypoints(image.image_id, features.pixels.astype(np.float32))
        for earlier_index, min_matches in _select_pairs(images, index):
            earlier = images[earlier_index]
            matches = earlier.match_descriptors(features).astype(np.uint32)
            if len(matches) < min_matches:
                continue
            geometry = pycolmap.estimate_two_view_geometry(
                colmap_camera, earlier.pixels, colmap_camera, features.pixels, matches, options
            )
            if len(geometry.inlier_matches) >= min_matches:
                database.write_two_view_geometry(earlier_index + 1, index + 1, geometry)
                verified_matches[earlier_index + 1, index + 1] = np.array(geometry.inlier_matches)
    return verified_matches


def _select_pairs(images: Sequence[ImageFeatures], index: int) -> list[tuple[int, int]]:
    """Return the indices of the earlier images to match with images[index], each with its minimum match count."""
    sequential = [(index - offset, MIN_SEQUENTIAL_MATCHES) for offset in SEQUENTIAL_OFFSETS if offset <= index]
    older_images = images[: max(0, index - SEQUENTIAL_OFFSETS[-1])]
    loop_indices = images[index].find_similar_images(older_images, LOOP_CANDIDATE_COUNT)
    return sequential + [(loop_index, MIN_LOOP_MATCHES) for loop_index in loop_indices]


def _run_global_mapper(database_path: Path, matches: PairMatches, is_calibrated: bool) -> list[_RigidComponent]:
    """Return the rigid components of all models, the largest first."""
    options = pycolmap.GlobalPipelineOptions(num_threads=1, random_seed=0)  # deterministic
    options.mapper.ba_num_iterations = 2
    options.mapper.bundle_adjustment.refine_focal_length = not is_calibrated
    options.mapper.bundle_adjustment.ceres.solver_options.max_num_iterations = 25
    models = pycolmap.global_mapping(database_path, database_path.parent, database_path.parent, options)
    components = [component for model in models.values() for component in _split_rigid_components(model, matches)]
    return sorted(components, key=lambda component: -len(component.image_ids))


def _run_incremental_mapper(seed: _RigidComponent, database_path: Path, is_calibrated: bool) -> list[Any]:
    """Return the models that result from registering further images to seed. Modifies seed.model."""
    for image_id in set(seed.model.reg_image_ids()) - seed.image_ids:
        seed.model.deregister_frame(seed.model.images[image_id].frame_id)
    directory = database_path.parent
    seed.model.write(directory)
    options = pycolmap.IncrementalPipelineOptions(
        num_threads=1,
        random_seed=0,
        multiple_models=False,
        extract_colors=False,
        ba_refine_focal_length=not is_calibrated,
        ba_local_max_num_iterations=10,
        ba_local_max_refinements=1,
        ba_global_max_num_iterations=25,
        ba_global_max_refinements=1,
        ba_global_frames_ratio=1.4,
        ba_global_points_ratio=1.4,
    )
    return list(
        pycolmap.incremental_mapping(database_path, directory, directory, options, input_path=directory).values()
    )


def _find_discontinuities(components: Sequence[_RigidComponent], matches: PairMatches) -> list[int]:
    """Return the ids of the images whose matches with the next image mostly belong to two different 3D points.

    A false loop closure, for example between two identical floor tiles, has this effect.
    """
    discontinuities = []
    for model, image_ids in components:
        for image_id in image_ids:
            if image_id + 1 not in image_ids:
                continue
            pairs = matches.get((image_id, image_id + 1), np.empty((0, 2), int))
            point_ids = _get_point_ids(model, image_id)[pairs[:, 0]]
            next_point_ids = _get_point_ids(model, image_id + 1)[pairs[:, 1]]
            is_same_point = (point_ids == next_point_ids)[np.minimum(point_ids, next_point_ids) >= 0]
            if len(is_same_point) >= MIN_LOOP_MATCHES and is_same_point.mean() < 0.5:
                discontinuities.append(image_id)
    return discontinuities


def _delete_spanning_pairs(database_path: Path, matches: PairMatches, discontinuities: Sequence[int]) -> None:
    with pycolmap.Database.open(database_path) as database:
        for first_id, second_id in list(matches):
            spans_discontinuity = any(first_id <= image_id < second_id for image_id in discontinuities)
            if second_id - first_id > MAX_TRUSTED_OFFSET and spans_discontinuity:
                database.delete_two_view_geometry(first_id, second_id)
                del matches[first_id, second_id]


def _split_rigid_components(model: Any, matches: PairMatches) -> list[_RigidComponent]:
    """Return the connected components of the graph of views that share enough 3D points."""
    view_depths = {
        image_id: np.nanmedian(_compute_feature_depths(model, image_id))
        for image_id in sorted(model.reg_image_ids())
        if model.images[image_id].num_points3D
    }
    scene_depth = np.median(list(view_depths.values()) or [0])
    point_ids = {
        image_id: _get_point_ids(model, image_id)
        for image_id, depth in view_depths.items()
        if MIN_VIEW_DEPTH < depth / scene_depth < MAX_VIEW_DEPTH
    }
    components = DisjointSet(point_ids)
    for (first_id, second_id), pairs in matches.items():
        if first_id not in point_ids or second_id not in point_ids:
            continue
        first_points = point_ids[first_id][pairs[:, 0]]
        second_points = point_ids[second_id][pairs[:, 1]]
        shared_count = np.count_nonzero((first_points == second_points) & (first_points >= 0))
        min_shared_count = max(MIN_SEQUENTIAL_MATCHES, MIN_TRIANGULATED_FRACTION * len(pairs))
        baseline = math.dist(model.images[first_id].projection_center(), model.images[second_id].projection_center())
        if shared_count >= min_shared_count and baseline < MAX_BASELINE * scene_depth:
            components.merge(first_id, second_id)
    return [_RigidComponent(model, ids) for ids in components.subsets() if len(ids) >= MIN_VIEW_COUNT]


def _has_parallax(reconstruction: Reconstruction) -> bool:
    """Return False for a nearly pure rotation, whose depths are arbitrary."""
    views = reconstruction.values()
    camera_spread = np.linalg.norm(np.std([view.pose[:3, 3] for view in views], axis=0))
    return bool(camera_spread > MIN_CAMERA_SPREAD * np.median([np.nanmedian(view.depths) for view in views]))


def _extract_reconstruction(component: _RigidComponent, camera: PinholeCamera) -> Reconstruction:
    reconstruction = {}
    for image_id in sorted(component.image_ids):
        image = component.model.images[image_id]
        camera_from_world = np.vstack([image.cam_from_world().matrix(), (0, 0, 0, 1)])
        refined_camera = replace(camera, fx=image.camera.focal_length_x, fy=image.camera.focal_length_y)
        depths = _compute_feature_depths(component.model, image_id)
        reconstruction[int(image.name)] = RegisteredImage(refined_camera, invert_pose(camera_from_world), depths)
    return reconstruction


def _get_point_ids(model: Any, image_id: int) -> Array:
    """Return the 3D point id of each feature, or -1."""
    return np.array([point.point3D_id if point.has_point3D() else -1 for point in model.images[image_id].points2D])


def _compute_feature_depths(model: Any, image_id: int) -> Array:
    image = model.images[image_id]
    points = [
        model.points3D[point.point3D_id].xyz if point.has_point3D() else (np.nan,) * 3 for point in image.points2D
    ]
    return np.asarray((np.array(points) - image.projection_center()) @ image.viewing_direction())
