"""Reads directories as frames: plain images, and the TUM RGB-D and ScanNet layouts.

Every reader raises InputError, naming the file, if a file is missing or invalid.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from m2t_ros.errors import InputError
from m2t_ros.files import wrap_read_errors
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, interpolate_pose, make_pose, rotation_from_quaternion
from m2t_ros.sensors.frame import NO_POSE, Frame
from m2t_ros.sensors.registration import register_depth
from m2t_ros.sensors.video import limit_image_size

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
IMAGE_DIRECTORY_RATE_HZ = 5
SCANNET_RATE_HZ = 30
SCANNET_DEPTH_UNIT_M = 1 / 1000
TUM_CAMERA = PinholeCamera(640, 480, 525, 525, 319.5, 239.5)  # recommended by its authors for the registered depth
TUM_DEPTH_UNIT_M = 1 / 5000
TUM_MAX_DEPTH_SKEW_S = 0.04
TUM_MAX_POSE_GAP_S = 0.5
TUM_POSE_FIELD_COUNT = 7  # x y z qx qy qz qw


class _TumRow(NamedTuple):
    stamp: float
    fields: list[str]  # a file name, or a pose


def list_images(directory: Path) -> list[Path]:
    """Return the image files in `directory` in natural order, in which 10.jpg follows 9.jpg."""
    paths = [path for path in directory.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES]
    return sorted(paths, key=lambda path: re.sub(r"(?<![\d.])\d+", lambda number: number[0].zfill(20), path.name))


def read_image_directory(directory: Path) -> Iterator[Frame]:
    """Yield a frame without depth or pose for each image. An optional calibration.txt holds `fx fy cx cy`."""
    paths = list_images(directory)
    calibrated_camera = _read_optional_calibration(directory, paths[0])
    camera = _limit_camera_size(calibrated_camera or PinholeCamera.from_image_size(*_read_image_size(paths[0])))
    for index, path in enumerate(paths):
        stamp = index / IMAGE_DIRECTORY_RATE_HZ
        read_color = partial(_read_color, path, camera)
        yield Frame(stamp, camera, NO_POSE, read_color, None, is_calibrated=calibrated_camera is not None)


def read_tum_sequence(directory: Path, *, use_depth: bool, use_poses: bool) -> Iterator[Frame]:
    """Yield the frames of a TUM RGB-D sequence. A colour image without a matching depth image or pose is skipped."""
    depth_list_path = directory / "depth.txt"
    pose_list_path = directory / "groundtruth.txt"
    color_rows = _read_tum_rows(directory / "rgb.txt", 1)
    depth_rows = _read_tum_rows(depth_list_path, 1) if use_depth and depth_list_path.exists() else []
    pose_rows = _read_tum_rows(pose_list_path, TUM_POSE_FIELD_COUNT) if use_poses and pose_list_path.exists() else []

    first_image_path = directory / color_rows[0].fields[0]
    full_camera = _read_optional_calibration(directory, first_image_path) or TUM_CAMERA
    if _read_image_size(first_image_path) != (full_camera.width, full_camera.height):
        raise InputError(
            f"The images in {directory} are not 640 x 480. Write 'fx fy cx cy' into calibration.txt there."
        )
    camera = _limit_camera_size(full_camera)
    for stamp, (color_name,) in color_rows:
        pose = _interpolate_tum_pose(pose_rows, stamp) if pose_rows else NO_POSE
        if pose is None:
            continue
        read_depth = None
        if depth_rows:
            depth_row = min(_find_adjacent_rows(depth_rows, stamp), key=lambda row: abs(row.stamp - stamp))
            if abs(depth_row.stamp - stamp) > TUM_MAX_DEPTH_SKEW_S:
                continue
            read_depth = partial(_read_depth, directory / depth_row.fields[0], TUM_DEPTH_UNIT_M, full_camera, camera)
        yield Frame(stamp, camera, pose, partial(_read_color, directory / color_name, camera), read_depth)


def read_scannet_scan(directory: Path, *, use_depth: bool, use_poses: bool) -> Iterator[Frame]:
    """Yield the frames of a scan that ScanNet's SensReader exported. Frames with lost tracking are skipped."""
    color_paths = [path for path in list_images(directory / "color") if path.stem.isdecimal()]
    if not color_paths:
        raise InputError(f"{directory / 'color'} has no images named like 0.jpg.")
    camera = _limit_camera_size(_read_scannet_camera(directory / "intrinsic/intrinsic_color.txt", color_paths[0]))
    depth_paths = list_images(directory / "depth") if use_depth else []
    depth_camera = None
    if depth_paths:
        depth_camera = _read_scannet_camera(directory / "intrinsic/intrinsic_depth.txt", depth_paths[0])
    has_poses = use_poses and (directory / "pose").is_dir()

    for path in color_paths:
        pose = _read_numbers(directory / f"pose/{path.stem}.txt", 16).reshape(4, 4) if has_poses else NO_POSE
        if has_poses and not np.isfinite(pose).all():  # -inf marks lost tracking
            continue
        read_depth = None
        if depth_camera:
            depth_path = directory / f"depth/{path.stem}.png"
            read_depth = partial(_read_depth, depth_path, SCANNET_DEPTH_UNIT_M, depth_camera, camera)
        yield Frame(int(path.stem) / SCANNET_RATE_HZ, camera, pose, partial(_read_color, path, camera), read_depth)


def _read_optional_calibration(directory: Path, image_path: Path) -> PinholeCamera | None:
    path = directory / "calibration.txt"
    return _make_camera(path, image_path, _read_numbers(path, 4)) if path.exists() else None


def _read_scannet_camera(path: Path, image_path: Path) -> PinholeCamera:
    return _make_camera(path, image_path, _read_numbers(path, 16)[[0, 5, 2, 6]])


def _make_camera(calibration_path: Path, image_path: Path, intrinsics: Array) -> PinholeCamera:
    """Return the camera with `intrinsics` (fx, fy, cx, cy), if they are plausible for the image."""
    camera = PinholeCamera(*_read_image_size(image_path), *intrinsics.tolist())
    is_centered = abs(camera.cx / camera.width - 0.5) < 0.15 and abs(camera.cy / camera.height - 0.5) < 0.15
    if not (is_centered and 1 < camera.fx < np.inf and 1 < camera.fy < np.inf):
        raise InputError(
            f"{calibration_path} has fx, fy, cx, cy = {intrinsics.tolist()}, "
            f"which does not fit images of {camera.width} x {camera.height}."
        )
    return camera


def _limit_camera_size(camera: PinholeCamera) -> PinholeCamera:
    return camera.scale_to_size(*limit_image_size(camera.width, camera.height))


def _find_adjacent_rows(rows: list[_TumRow], stamp: float) -> list[_TumRow]:
    """Return the last row at or before `stamp` and the first row after it, where they exist."""
    index = bisect(rows, stamp, key=lambda row: row.stamp)
    return rows[max(0, index - 1) : index + 1]


def _interpolate_tum_pose(rows: list[_TumRow], stamp: float) -> Pose | None:
    """Return the pose at `stamp`, or None if `stamp` lies outside the trajectory or in a gap."""
    adjacent_rows = _find_adjacent_rows(rows, stamp)
    before = adjacent_rows[0]
    after = adjacent_rows[-1]
    gap_s = after.stamp - before.stamp
    if len(adjacent_rows) == 2 and gap_s <= TUM_MAX_POSE_GAP_S:
        return interpolate_pose(_parse_tum_pose(before), _parse_tum_pose(after), (stamp - before.stamp) / gap_s)
    return _parse_tum_pose(before) if abs(before.stamp - stamp) < 1e-3 else None


def _parse_tum_pose(row: _TumRow) -> Pose:
    values = np.array(row.fields, float)
    return make_pose(rotation_from_quaternion(values[3:]), values[:3])


def _read_tum_rows(path: Path, field_count: int) -> list[_TumRow]:
    """Return the rows of a TUM list file, sorted by stamp."""
    is_pose_list = field_count == TUM_POSE_FIELD_COUNT
    rows = []
    with wrap_read_errors(path):
        for line in _read_lines(path):
            stamp, *fields = line.split(maxsplit=field_count)
            is_valid = len(fields) == field_count
            if is_valid and is_pose_list:
                is_valid = bool(np.linalg.norm(np.array(fields, float)[3:]) > 0.5)
            if not is_valid:
                raise ValueError(f"the line '{line}' is not a stamp and a {'pose' if is_pose_list else 'file name'}")
            rows.append(_TumRow(float(stamp), fields))
        if not rows:
            raise ValueError("it is empty")
    return sorted(rows)


def _read_numbers(path: Path, count: int) -> Array:
    with wrap_read_errors(path):
        numbers = np.array(" ".join(_read_lines(path)).replace(",", " ").split(), float)
        if len(numbers) != count:
            raise ValueError(f"it must hold {count} numbers, not {len(numbers)}")
    return numbers


def _read_lines(path: Path) -> list[str]:
    """Return the non-empty lines, without `#` comments."""
    lines = [line.partition("#")[0].strip() for line in path.read_text("utf-8-sig").splitlines()]
    return [line for line in lines if line]


def _read_image_size(path: Path) -> tuple[int, int]:
    height, width = _read_image(path, cv2.IMREAD_GRAYSCALE).shape
    return width, height


def _read_color(path: Path, camera: PinholeCamera) -> Array:
    image = _read_image(path, cv2.IMREAD_COLOR)  # this flag applies the EXIF orientation
    height, width = image.shape[:2]
    if abs(width / height * camera.height / camera.width - 1) > 0.02:
        raise InputError(f"{path} is {width} x {height}, which is not the aspect ratio of the first image.")
    resized_image = cv2.resize(image, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(resized_image, cv2.COLOR_BGR2RGB)


def _read_depth(path: Path, unit_m: float, depth_camera: PinholeCamera, color_camera: PinholeCamera) -> Array:
    image = _read_image(path, cv2.IMREAD_UNCHANGED)
    if image.dtype != np.uint16 or image.shape != (depth_camera.height, depth_camera.width):
        raise InputError(f"{path} is not a 16-bit depth image of {depth_camera.width} x {depth_camera.height}.")
    return register_depth(image * np.float32(unit_m), depth_camera, color_camera, np.eye(4))


def _read_image(path: Path, flags: int) -> Array:
    with wrap_read_errors(path):
        data = np.fromfile(path, np.uint8)
        image = cv2.imdecode(data, flags) if data.size else None
        if image is None:
            raise ValueError("it is damaged, or not an image")
    return image
