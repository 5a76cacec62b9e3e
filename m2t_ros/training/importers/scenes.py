"""Loads the annotated scenes of ScanNet, ScanNet++ and ARKitScenes as maps, with the data sets' object ids."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from m2t_ros.cogmap.model import CogMap, MapObject
from m2t_ros.cogmap.store import MAP_FILE_SUFFIX, is_map_file, load_map
from m2t_ros.errors import InputError
from m2t_ros.files import wrap_read_errors
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.training.importers.files import list_files, read_json
from m2t_ros.training.importers.scannet import load_scannet

ARKIT_LABELS = {"tv_monitor": "tv"}
MAP_DETECTION_BYTES = 2**20


class _Annotation(NamedTuple):
    scene_name: str
    loader: Callable[[Path], CogMap]


def find_scenes(path: Path) -> dict[str, Path]:
    """Return the annotation files at or below `path` by scene name. Map files and map JSON are named by their stems.

    Raises InputError if there is no scene, or if two scenes have the same name.
    """
    scenes: dict[str, Path] = {}
    for file in list_files(path, (".json", MAP_FILE_SUFFIX)):
        annotation = _detect_annotation(file)
        if not (annotation or file == path or _is_map(file)):
            continue
        name = annotation.scene_name if annotation else file.stem
        if name in scenes:
            raise InputError(f"Both {scenes[name]} and {file} are the scene {name}. Move or rename one.")
        scenes[name] = file
    if not scenes:
        raise InputError(f"{path} holds no maps, and no annotations of ScanNet, ScanNet++ or ARKitScenes.")
    return scenes


def load_scene(path: Path) -> CogMap:
    """Return the map in an annotation, a map file or a map JSON. Raises M2TError if `path` is unreadable."""
    annotation = _detect_annotation(path)
    if annotation is None:
        return load_map(path)
    with wrap_read_errors(path, "a scene's annotation"):
        return annotation.loader(path)


def parse_oriented_box(data: dict[str, Any]) -> OrientedBox:
    """Return a box of ScanNet++, ARKitScenes or VSI-Bench, whose axes are rows. Raises KeyError or ValueError."""
    center = np.array(data["centroid"], float).reshape(3)
    size = np.array(data["axesLengths"], float).reshape(3)
    axes = np.array(data["normalizedAxes"], float).reshape(3, 3)
    if not np.isfinite([center, size, *axes]).all() or size.min() < 0:
        raise ValueError(f"the box with centroid={data['centroid']} has a negative length or a non-finite value")
    return OrientedBox(center, size, axes.T * np.sign(np.linalg.det(axes)))  # mirrored axes span the same box


def _detect_annotation(path: Path) -> _Annotation | None:
    scannet_match = re.fullmatch(r"(.+)(?<!_vh_clean)\.aggregation\.json", path.name)
    if scannet_match:
        return _Annotation(scannet_match[1], load_scannet)
    arkit_match = re.fullmatch(r"(.+)_3dod_annotation\.json", path.name)
    if arkit_match:
        return _Annotation(arkit_match[1], _load_arkitscenes)
    if path.name == "segments_anno.json":
        directory = path.absolute().parent
        scene_directory = directory.parent if directory.name == "scans" else directory
        return _Annotation(scene_directory.name, _load_scannetpp)
    return None


def _is_map(path: Path) -> bool:
    """Read only the start of `path`, because the data sets store large unrelated JSON files beside annotations."""
    with wrap_read_errors(path, "a map"), path.open("rb") as file:
        if is_map_file(path):
            return True
        return b'"objects"' in file.read(MAP_DETECTION_BYTES).replace(b"\0", b"")  # also matches UTF-16


def _load_scannetpp(path: Path) -> CogMap:
    objects = tuple(
        MapObject(int(group["objectId"]), group["label"].strip(), parse_oriented_box(group["obb"]))
        for group in read_json(path)["segGroups"]
        if group["label"] not in ("REMOVE", "SPLIT")
    )
    return CogMap(objects)


def _load_arkitscenes(path: Path) -> CogMap:
    """ARKitScenes identifies objects by random strings, so the index in the file becomes the id."""
    objects = []
    for index, entry in enumerate(read_json(path)["data"]):
        label = ARKIT_LABELS.get(entry["label"], entry["label"])
        objects.append(MapObject(index, label, parse_oriented_box(entry["segments"]["obbAligned"])))
    return CogMap(tuple(objects))
