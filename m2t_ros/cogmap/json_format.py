"""The map JSON, which `m2t export` writes and which imports boxes from other sources. Its keys are a stored format."""

import base64
import logging
import math
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

import numpy as np

from m2t_ros.cogmap.json_fields import (
    Json,
    is_finite_number,
    read_array,
    read_number,
    read_optional_number,
    read_vector,
)
from m2t_ros.cogmap.model import (
    Change,
    CogMap,
    Edit,
    EditLayer,
    EditRecord,
    FloorPlan,
    MapObject,
    MapWarning,
    OccupancyGridMap,
    Place,
    Region,
    SensorSources,
)
from m2t_ros.errors import InputError
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import quaternion_from_rotation, rotation_from_quaternion

MAX_OBJECTS = 50_000
MAX_CELLS = 8000 * 8000
MAX_ID = 2**63 - 1
INVALID_TEXT_PATTERN = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]")  # control codes and lone surrogates
EDIT_ACTIONS = ("relabel", "name", "delete", "merge", "add_place", "undo")
OBJECT_KEYS = (
    *("id", "label", "center", "size", "rotation", "observed", "confidence"),
    *("label_scores", "color", "first_seen", "last_seen", "aliases", "name"),
)

logger = logging.getLogger(__name__)


def map_to_json(cogmap: CogMap) -> Json:
    """Return `cogmap` in the map JSON format, whose keys are public."""
    return {
        "frame_id": cogmap.frame_id,
        "revision": cogmap.revision,
        "stamp": cogmap.stamp,
        "sources": _sources_to_json(cogmap.sources),
        "floor_area_m2": cogmap.floor.area_m2,
        "objects": [object_to_json(map_object) for map_object in cogmap.objects],
        "changes": [change_to_json(change) for change in cogmap.changes],
        "floor": _floor_to_json(cogmap.floor),
        "trajectory": cogmap.trajectory.tolist(),
        "vocabulary": list(cogmap.vocabulary),
        "places": [_place_to_json(place) for place in cogmap.places],
        "edit_layer": _edit_layer_to_json(cogmap.edit_layer),
        "warnings": [{"code": warning.code, "message": warning.message} for warning in cogmap.warnings],
    }


def map_from_json(data: Any) -> CogMap:
    """Return the map that `data` describes. Raises ValueError with the location and the cause if it is invalid."""
    if not isinstance(data, dict) or not isinstance(data.get("objects"), list):
        raise ValueError('it needs an "objects" list at the top level')
    if len(data["objects"]) > MAX_OBJECTS:
        raise ValueError(f"it has {len(data['objects']):,} objects, and the limit is {MAX_OBJECTS:,}")
    object_keys = {key for entry in data["objects"] if isinstance(entry, dict) for key in entry}
    _warn_of_misspelt_keys(data.keys(), map_to_json(CogMap()).keys())
    _warn_of_misspelt_keys(object_keys, OBJECT_KEYS)

    objects = []
    for index, entry in enumerate(data["objects"]):
        with _locate_errors(f"objects[{index}]"):
            objects.append(object_from_json(entry))
    with _locate_errors("the map"):
        _check_unique_ids(objects)
        return CogMap(
            objects=tuple(objects),
            floor=_floor_from_json(data.get("floor") or {}, read_optional_number(data, "floor_area_m2")),
            changes=tuple(change_from_json(change) for change in data.get("changes") or ()),
            trajectory=read_array(data, "trajectory", (4,)),
            vocabulary=tuple(map(str, data.get("vocabulary") or ())),
            frame_id=str(data.get("frame_id", "map")),
            revision=int(data.get("revision", 0)),
            stamp=read_optional_number(data, "stamp"),
            sources=_sources_from_json(data.get("sources") or {}),
            places=tuple(map(_place_from_json, data.get("places") or ())),
            edit_layer=_edit_layer_from_json(data.get("edit_layer") or {}),
            warnings=tuple(map(_warning_from_json, data.get("warnings") or ())),
        )


def object_to_json(map_object: MapObject) -> Json:
    """Return `map_object` as an element of the map JSON's "objects"."""
    return {
        "id": map_object.id,
        "label": map_object.label,
        **_box_to_json(map_object.box),
        "observed": map_object.observed and _box_to_json(map_object.observed),
        "confidence": map_object.confidence,
        "label_scores": dict(map_object.label_scores),
        "color": map_object.color and list(map_object.color),
        "first_seen": map_object.first_seen,
        "last_seen": map_object.last_seen,
        "aliases": list(map_object.aliases),
        **({"name": map_object.name} if map_object.name else {}),
    }


def object_from_json(data: Json) -> MapObject:
    """Return the object that `data` describes. Raises KeyError for a missing key and ValueError for a bad value."""
    object_id = data["id"]
    if not is_finite_number(object_id) or object_id % 1 or not 0 <= object_id <= MAX_ID:
        raise ValueError(f"'id' must be an integer from 0 to {MAX_ID}, not {object_id!r}")
    label = data["label"]
    if not isinstance(label, str) or not label.strip() or INVALID_TEXT_PATTERN.search(label):
        raise ValueError(f"'label' must be a non-empty string without control codes, not {label!r}")
    confidence = read_optional_number(data, "confidence")
    label_scores = data.get("label_scores") or {}
    return MapObject(
        id=int(object_id),
        label=label.strip(),
        box=_box_from_json(data),
        observed=_box_from_json(data["observed"]) if data.get("observed") else None,
        confidence=1.0 if confidence is None else confidence,
        label_scores={name: read_number(label_scores, name) for name in label_scores},
        color=_read_color(data) if data.get("color") else None,
        first_seen=read_optional_number(data, "first_seen"),
        last_seen=read_optional_number(data, "last_seen"),
        aliases=tuple(map(int, data.get("aliases") or ())),
        name=_read_name(data, "name") if data.get("name") else "",
    )


def change_to_json(change: Change) -> Json:
    """Return `change` as an element of the map JSON's "changes"."""
    return {
        "kind": change.kind,
        "object_id": change.object_id,
        "label": change.label,
        "origin": change.origin.tolist(),
        "destination": None if change.destination is None else change.destination.tolist(),
        "last_seen": change.last_seen,
        "noticed": change.noticed,
    }


def change_from_json(data: Json) -> Change:
    """Return the change that `data` describes. Raises KeyError for a missing key and ValueError for a bad value."""
    if data["kind"] not in ("moved", "removed"):
        raise ValueError(f"'kind' must be 'moved' or 'removed', not {data['kind']!r}")
    return Change(
        kind=data["kind"],
        object_id=int(data["object_id"]),
        label=str(data["label"]),
        origin=read_vector(data, "origin", 3),
        destination=read_vector(data, "destination", 3) if data.get("destination") else None,
        last_seen=read_number(data, "last_seen"),
        noticed=read_number(data, "noticed"),
    )


@contextmanager
def _locate_errors(location: str) -> Iterator[None]:
    """Convert the errors that malformed JSON causes to a ValueError that names `location`."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{location} has no {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError, zlib.error) as error:
        raise ValueError(f"in {location}, {error}") from error


def _check_unique_ids(objects: Sequence[MapObject]) -> None:
    for object_id, count in Counter(map_object.id for map_object in objects).items():
        if count > 1:
            raise ValueError(f"id {object_id} is used twice")


def _warn_of_misspelt_keys(given_keys: Collection[str], known_keys: Collection[str]) -> None:
    """Log each unknown key that resembles a missing known key. Other unknown keys are allowed."""
    missing_keys = set(known_keys).difference(given_keys)
    for key in sorted(set(given_keys).difference(known_keys)):
        matches = get_close_matches(key.lower(), missing_keys, n=1, cutoff=0.8)
        if matches:
            logger.warning("The map's key '%s' is ignored. Did you mean '%s'?", key, matches[0])


def _read_color(data: Json) -> tuple[int, int, int]:
    color = read_vector(data, "color", 3)
    is_normalized = max(color) <= 1 and (color % 1).any()
    if min(color) < 0 or max(color) > 255 or is_normalized:
        raise ValueError(f"'color' must be [r, g, b] from 0 to 255, not {data['color']}")
    red, green, blue = map(round, color.tolist())
    return red, green, blue


def _sources_to_json(sources: SensorSources) -> Json:
    return {
        "depth": sources.depth,
        "poses": sources.poses,
        "scale": sources.scale,
        "scale_uncertainty": sources.scale_uncertainty,
        "coverage": sources.coverage,
    }


def _sources_from_json(data: Json) -> SensorSources:
    scale_uncertainty = read_optional_number(data, "scale_uncertainty") or 0.0
    if scale_uncertainty < 0:
        raise ValueError(f"'scale_uncertainty' must not be negative, but is {scale_uncertainty}")
    coverage = read_number(data, "coverage") if "coverage" in data else 1.0
    if not 0 <= coverage <= 1:
        raise ValueError(f"'coverage' must be from 0 to 1, but is {coverage}")
    return SensorSources(
        depth=str(data.get("depth", "input")),
        poses=str(data.get("poses", "input")),
        scale=str(data.get("scale", "input")),
        scale_uncertainty=scale_uncertainty,
        coverage=coverage,
    )


def _warning_from_json(data: Json) -> MapWarning:
    return MapWarning(code=str(data["code"]), message=str(data["message"]))


def _box_to_json(box: OrientedBox) -> Json:
    quaternion = quaternion_from_rotation(box.rotation).round(9)
    # Reading normalises the quaternion. Doing so here too makes a second export identical to the first.
    quaternion = (quaternion / math.hypot(*quaternion)).round(9)
    return {"center": box.center.tolist(), "size": box.size.tolist(), "rotation": quaternion.tolist()}


def _box_from_json(data: Json) -> OrientedBox:
    center = read_vector(data, "center", 3)
    size = read_vector(data, "size", 3)
    if min(size) < 0:
        raise ValueError(f"'size' must not be negative, but is {data['size']}")
    if data.get("rotation") is None:
        return OrientedBox(center, size)
    quaternion = read_vector(data, "rotation", 4)
    if abs(math.hypot(*quaternion) - 1) > 0.1:
        raise ValueError(f"'rotation' must be a unit quaternion [x, y, z, w], not {data['rotation']}")
    return OrientedBox(center, size, rotation_from_quaternion(quaternion))


def _floor_to_json(floor: FloorPlan) -> Json:
    return {
        "height_m": floor.height_m,
        "explored": floor.explored_fraction,
        "regions": [_region_to_json(region) for region in floor.regions],
        "walls": floor.walls.tolist(),
        "occupancy": floor.occupancy and _occupancy_to_json(floor.occupancy),
    }


def _floor_from_json(data: Json, area_m2: float | None) -> FloorPlan:
    return FloorPlan(
        height_m=read_optional_number(data, "height_m"),
        area_m2=area_m2,
        explored_fraction=read_optional_number(data, "explored"),
        regions=tuple(map(_region_from_json, data.get("regions") or ())),
        walls=read_array(data, "walls", (2, 2)),
        occupancy=_occupancy_from_json(data["occupancy"]) if data.get("occupancy") else None,
    )


def _occupancy_to_json(grid: OccupancyGridMap) -> Json:
    return {
        "origin": list(grid.origin),
        "resolution_m": grid.resolution_m,
        "shape": list(grid.cells.shape),
        "cells": base64.b64encode(zlib.compress(grid.cells.tobytes())).decode(),
    }


def _occupancy_from_json(data: Json) -> OccupancyGridMap:
    decompressor = zlib.decompressobj()
    cells = np.frombuffer(decompressor.decompress(base64.b64decode(data["cells"]), MAX_CELLS + 1), np.int8)
    if not decompressor.eof or len(cells) > MAX_CELLS:
        raise ValueError(f"the occupancy grid is truncated, or has more than {MAX_CELLS:,} cells")
    x, y = read_vector(data, "origin", 2).tolist()
    return OccupancyGridMap((x, y), read_number(data, "resolution_m"), cells.reshape(data["shape"]))


def _region_to_json(region: Region) -> Json:
    return {
        "id": region.id,
        "name": region.name,
        "outline": region.outline.tolist(),
        "area_m2": region.area_m2,
        "explored": region.explored_fraction,
    }


def _region_from_json(data: Json) -> Region:
    return Region(
        id=int(data["id"]),
        name=str(data["name"]),
        outline=read_array(data, "outline", (2,)),
        area_m2=read_number(data, "area_m2"),
        explored_fraction=read_number(data, "explored") if "explored" in data else 1.0,
    )


def edit_to_json(edit: Edit) -> Json:
    """Return `edit` as a JSON object."""
    return {
        "action": edit.action,
        "object_id": edit.object_id,
        "other_id": edit.other_id,
        "text": edit.text,
        "x": edit.x,
        "y": edit.y,
        "yaw": edit.yaw,
    }


def edit_from_json(data: Any) -> Edit:
    """Return the edit in `data`, in which only "action" is required. Raise InputError for a malformed one."""
    if not isinstance(data, dict) or data.get("action") not in EDIT_ACTIONS:
        raise InputError(f"An edit is a JSON object whose 'action' is one of {', '.join(EDIT_ACTIONS)}.")
    for key in ("object_id", "other_id"):
        if data.get(key) is not None and type(data[key]) is not int:
            raise InputError(f"In the edit, '{key}' must be an integer, not {data[key]!r}.")
    try:
        text = _read_name(data, "text") if data.get("text") else ""
        x, y, yaw = (read_optional_number(data, key) for key in ("x", "y", "yaw"))
    except (ValueError, OverflowError) as error:
        raise InputError(f"In the edit, {error}.") from error
    return Edit(data["action"], data.get("object_id"), data.get("other_id"), text, x, y, yaw)


def _edit_layer_to_json(layer: EditLayer) -> Json | None:
    if not layer.records:
        return None
    return {
        "records": [
            {
                "edit": edit_to_json(record.edit),
                "targets": [object_to_json(target) for target in record.targets],
                "max_object_id": record.max_object_id,
            }
            for record in layer.records
        ],
        "original_objects": [object_to_json(original) for original in layer.original_objects],
        "original_changes": [change_to_json(change) for change in layer.original_changes],
        "original_places": [_place_to_json(place) for place in layer.original_places],
    }


def _edit_layer_from_json(data: Json) -> EditLayer:
    return EditLayer(
        records=tuple(map(_edit_record_from_json, data.get("records") or ())),
        original_objects=tuple(map(object_from_json, data.get("original_objects") or ())),
        original_changes=tuple(map(change_from_json, data.get("original_changes") or ())),
        original_places=tuple(map(_place_from_json, data.get("original_places") or ())),
    )


def _edit_record_from_json(data: Json) -> EditRecord:
    try:
        edit = edit_from_json(data["edit"])
    except InputError as error:
        raise ValueError(str(error)) from error
    targets = tuple(map(object_from_json, data["targets"]))
    expected_count = {"add_place": 0, "merge": 2}.get(edit.action, 1)
    lacks_position = edit.action == "add_place" and (edit.x is None or edit.y is None)
    if edit.action == "undo" or len(targets) != expected_count or lacks_position:
        raise ValueError(f"the stored edit {data['edit']} is incomplete")
    return EditRecord(edit, targets, int(data["max_object_id"]))


def _place_to_json(place: Place) -> Json:
    return {"name": place.name, "x": place.x, "y": place.y, "yaw": place.yaw}


def _place_from_json(data: Json) -> Place:
    return Place(
        _read_name(data, "name"), read_number(data, "x"), read_number(data, "y"), read_optional_number(data, "yaw")
    )


def _read_name(data: Json, key: str) -> str:
    name = data[key]
    if not isinstance(name, str) or not name.strip() or INVALID_TEXT_PATTERN.search(name):
        raise ValueError(f"'{key}' must be printable text, not {name!r}")
    return name.strip()
