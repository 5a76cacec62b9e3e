"""A benchmark's scenes: their ground-truth maps, and the maps built from their videos."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from m2t_ros.cogmap.model import CogMap
from m2t_ros.cogmap.store import MAP_FILE_SUFFIX
from m2t_ros.config import Config
from m2t_ros.errors import InputError
from m2t_ros.evaluation.provenance import check_map_settings
from m2t_ros.evaluation.vsi import read_meta_info
from m2t_ros.files import wrap_read_errors
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array, make_pose
from m2t_ros.training.importers.files import list_files
from m2t_ros.training.importers.questions import ImportedQuestion
from m2t_ros.training.importers.scannet import get_origin_in_scan
from m2t_ros.training.importers.scenes import find_scenes, load_scene

log = logging.getLogger(__name__)


class GroundTruthScenes:
    """Loads each scene once. With `in_scan_frame`, boxes and poses are in the frame of the scan's camera poses."""

    def __init__(self, paths: Sequence[Path], in_scan_frame: bool) -> None:
        self.files: dict[str, Path] = {}
        self._maps: dict[str, CogMap] = {}
        self._origins: dict[str, Array] = {}
        self._in_scan_frame = in_scan_frame
        for path in paths:
            meta_info_files = [file for file in list_files(path, (".json",)) if "meta_info" in file.name]
            for file in meta_info_files:
                self._maps |= read_meta_info(file)
            if not meta_info_files:
                self.files |= find_scenes(path)
        self.names = {*self.files, *self._maps}

    def get_map(self, scene_name: str) -> CogMap:
        """Return the ground-truth map of a scene. Raises InputError if its file is invalid."""
        if scene_name not in self._maps:
            self._maps[scene_name] = load_scene(self.files[scene_name])
        return self._maps[scene_name]

    def get_boxes(self, scene_name: str, object_ids: Sequence[int]) -> list[OrientedBox]:
        """Return the box of each of `object_ids`. Raises InputError if the scene lacks one of them."""
        boxes = {map_object.id: map_object.box for map_object in self.get_map(scene_name).objects}
        unknown_ids = set(object_ids) - set(boxes)
        if unknown_ids:
            raise InputError(f"The questions name object {min(unknown_ids)} of {scene_name}, which that scene lacks.")
        translation = make_pose(np.eye(3), self._get_origin(scene_name))
        return [boxes[object_id].apply_transform(translation) for object_id in object_ids]

    def transform_pose(self, row: ImportedQuestion) -> ImportedQuestion:
        """Return `row` with its pose, if it has one, in the frame of `get_boxes`."""
        if not row.pose:
            return row
        x, y, yaw = row.pose
        origin_x, origin_y, _ = self._get_origin(row.scene).tolist()
        return replace(row, pose=(x + origin_x, y + origin_y, yaw))

    def _get_origin(self, scene_name: str) -> Array:
        if self._in_scan_frame and scene_name in self.files and scene_name not in self._origins:
            with wrap_read_errors(self.files[scene_name], "a scene's annotation"):
                self._origins[scene_name] = get_origin_in_scan(self.files[scene_name])
        return self._origins.get(scene_name, np.zeros(3))


def find_videos(directory: Path) -> dict[str, Path]:
    """Return the videos under `directory`, by scene name."""
    from m2t_ros.sensors.video import VIDEO_SUFFIXES  # imports OpenCV

    return {file.stem: file for file in list_files(directory, VIDEO_SUFFIXES)}


def map_videos(video_paths: dict[str, Path], map_directory: Path, config: Config) -> dict[str, Path]:
    """Map the videos that have no map in `map_directory`. Return the map of each video that could be mapped.

    Raises InputError if an existing map was built with settings other than `config`.
    """
    from m2t_ros.mapping.mapper import build_map  # slow to import
    from m2t_ros.sensors.inputs import open_input

    with wrap_read_errors(map_directory, "a directory"):
        map_directory.mkdir(parents=True, exist_ok=True)
    map_paths = {name: map_directory / (name + MAP_FILE_SUFFIX) for name in video_paths}
    unmapped_names = [name for name, path in map_paths.items() if not path.exists()]
    check_map_settings(filter(Path.exists, map_paths.values()), config, must_match=True)
    existing_count = len(map_paths) - len(unmapped_names)
    log.info("%d of the %d maps are already in %s.", existing_count, len(map_paths), map_directory)
    for number, name in enumerate(unmapped_names, 1):
        log.info("Mapping %s, %d of %d.", video_paths[name], number, len(unmapped_names))
        partial_path = map_paths[name].with_suffix(".partial")  # so that no later run scores an unfinished map
        try:
            frames, _ = open_input(video_paths[name], config)
            build_map(frames, config, partial_path, overwrite=True)
            partial_path.replace(map_paths[name])
        except InputError as error:
            log.warning("The questions on %s will score 0. %s", name, error)
            del map_paths[name]
    return map_paths
