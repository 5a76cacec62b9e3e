"""User edits: a layer that is applied to the derived objects after every update, so that it outranks detection."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from m2t_ros.cogmap.json_format import INVALID_TEXT_PATTERN, map_to_json
from m2t_ros.cogmap.model import CogMap, Edit, EditLayer, EditRecord, MapObject, Place
from m2t_ros.cogmap.store import SQLITE_MAGIC, MapFile, load_map, lock_map_file
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.files import write_atomically
from m2t_ros.geometry.box import OrientedBox

EDIT_SYNTAX = "relabel ID LABEL | name ID NAME | delete ID | merge ID ID | add-place NAME X Y [YAW] | undo"
MAX_EDIT_COUNT = 1000
MAX_TEXT_LENGTH = 200
MAX_COORDINATE_M = 1e7
BOX_MARGIN_M = 0.04
MIN_SAME_OBJECT_CONTAINMENT = 0.5  # mutual, between an edited object and a newly derived one at its position
MAX_DELETED_LENGTH_RATIO = 2.0  # a deleted fragment that has grown beyond this is a different object
MAX_LOOK_ALIKE_SIZE_RATIO = 1.15
MAX_LOOK_ALIKE_COLOR_DISTANCE = 30.0


def edit_map(cogmap: CogMap, edit: Edit) -> CogMap:
    """Return the next revision of `cogmap` with `edit` applied. Raise InputError for an invalid edit."""
    records = cogmap.edit_layer.records
    if edit.action == "undo":
        if not records:
            raise InputError("The map has no edit to undo.")
        records = records[:-1]
    elif len(records) >= MAX_EDIT_COUNT:
        raise InputError(f"The map already has the maximum of {MAX_EDIT_COUNT} edits.")
    else:
        records = (*records, _create_record(cogmap, edit))
    return apply_edits(replace(_revert_edits(cogmap), revision=cogmap.revision + 1), records)


def edit_map_file(path: Path, edit: Edit) -> CogMap:
    """Apply `edit` to the map file or map JSON at `path`, and return the edited map.

    Raises InputError for an invalid edit, and MapFileError if `path` is unreadable, unwritable or being mapped.
    """
    load_map(path)  # reports a missing or damaged file before a lock file is created beside it
    with lock_map_file(path):
        cogmap = edit_map(load_map(path), edit)
        try:
            with path.open("rb") as file:
                is_database = file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
            if is_database:
                MapFile(path).save_map(cogmap, {})
            else:
                with write_atomically(path) as temporary_path:
                    temporary_path.write_text(json.dumps(map_to_json(cogmap)))
        except OSError as error:
            raise MapFileError(f"Cannot write the map {path}: {error.strerror}") from error
    return cogmap


def apply_edits(derived_map: CogMap, records: Sequence[EditRecord]) -> CogMap:
    """Return `derived_map`, which has no edits, with `records` applied in order.

    An edit whose object is not in the map has no effect, but is kept in case the object returns.
    """
    if not records:
        return derived_map
    editor = _MapEditor(derived_map, records)
    updated_records = tuple(editor.apply_record(record) for record in records)
    originals = tuple(original for original in derived_map.objects if editor.objects.get(original.id) is not original)
    return replace(
        derived_map,
        objects=tuple(editor.objects.values()),
        places=tuple(editor.places.values()),
        changes=tuple(editor.changes),
        edit_layer=EditLayer(updated_records, originals, derived_map.changes, derived_map.places),
    )


def edit_from_arguments(words: Sequence[str]) -> Edit:
    """Return the edit that the words after `m2t edit MAP` describe. Raise InputError if they describe none."""
    try:
        match words:
            case ["relabel", object_id, label]:
                return Edit("relabel", int(object_id.removeprefix("#")), text=label)
            case ["name", object_id, name]:
                return Edit("name", int(object_id.removeprefix("#")), text=name)
            case ["delete", object_id]:
                return Edit("delete", int(object_id.removeprefix("#")))
            case ["merge", object_id, other_id]:
                return Edit("merge", int(object_id.removeprefix("#")), int(other_id.removeprefix("#")))
            case ["add-place", name, x, y]:
                return Edit("add_place", text=name, x=float(x), y=float(y))
            case ["add-place", name, x, y, yaw]:
                return Edit("add_place", text=name, x=float(x), y=float(y), yaw=float(yaw))
            case ["undo"]:
                return Edit("undo")
    except ValueError as error:
        raise InputError(f"{list(words)} has an invalid number ({error}). Expected: {EDIT_SYNTAX}.") from error
    raise InputError(f"{list(words)} is not an edit. Expected: {EDIT_SYNTAX}.")


def list_edits(cogmap: CogMap) -> list[str]:
    """Return a description of each edit, oldest first."""
    return [describe_edit(record.edit) for record in cogmap.edit_layer.records]


def describe_edit(edit: Edit) -> str:
    """Return `edit` as a short command, such as "relabel #3 as 'desk'"."""
    if edit.action == "add_place":
        heading = "" if edit.yaw is None else f", yaw {edit.yaw:g} rad"
        return f"add the place '{edit.text}' at ({edit.x:g}, {edit.y:g}){heading}"
    return {
        "relabel": f"relabel #{edit.object_id} as '{edit.text}'",
        "name": f"name #{edit.object_id} '{edit.text}'",
        "delete": f"delete #{edit.object_id}",
        "merge": f"merge #{edit.other_id} into #{edit.object_id}",
        "undo": "undo the latest edit",
    }[edit.action]


def list_deleted_objects(cogmap: CogMap) -> list[MapObject]:
    """Return the derived objects that edits have removed from `cogmap`."""
    visible_ids = {object_id for map_object in cogmap.objects for object_id in _get_ids(map_object)}
    return [original for original in cogmap.edit_layer.original_objects if original.id not in visible_ids]


class _MapEditor:
    """The objects, places and changes of one map while its records are applied."""

    def __init__(self, derived_map: CogMap, records: Sequence[EditRecord]) -> None:
        self.objects = {map_object.id: map_object for map_object in derived_map.objects}
        self.places = {place.name.casefold(): place for place in derived_map.places}
        self.changes = list(derived_map.changes)
        self._removed_ids = {change.object_id for change in derived_map.changes if change.kind == "removed"}
        self._deleted_ids = _collect_target_ids(records, "delete")
        self._relabelled_ids = _collect_target_ids(records, "relabel")

    def apply_record(self, record: EditRecord) -> EditRecord:
        """Apply `record`, and return it with the current ids and positions of its targets."""
        edit = record.edit
        if edit.action == "add_place":
            assert edit.x is not None and edit.y is not None
            self.places[edit.text.casefold()] = Place(edit.text, edit.x, edit.y, edit.yaw)
            return record
        self._edit_changes(record)
        matches = [match for target in record.targets if (match := self._find_target(target, record.max_object_id))]
        if len(matches) < len(record.targets):
            return record
        map_object = matches[0]
        if edit.action == "relabel":
            self._relabel_object(map_object, edit.text)
        elif edit.action == "name":
            self.objects[map_object.id] = replace(map_object, name=edit.text)
        elif edit.action == "merge":
            if matches[1] is map_object:
                return record
            del self.objects[matches[1].id]
            self.objects[map_object.id] = _merge_objects(map_object, matches[1])
        elif self._is_still_deleted(map_object, record):
            del self.objects[map_object.id]
        else:
            return record
        return replace(record, targets=tuple(map(_update_target, record.targets, matches)))

    def _find_target(self, target: MapObject, max_object_id: int) -> MapObject | None:
        """Find `target` by id, or else as an object that was derived later at its position."""
        if target.id in self.objects:
            return self.objects[target.id]
        target_ids = _get_ids(target)
        for candidate in self.objects.values():
            if not target_ids.isdisjoint(_get_ids(candidate)):
                return candidate
        if not target_ids.isdisjoint(self._removed_ids):
            return None  # it was taken away, so an object at its position is another one
        for candidate in self.objects.values():
            has_label = target.label in (candidate.label, *candidate.label_scores)
            if candidate.id > max_object_id and has_label and _is_same_box(target.box, candidate.box):
                return candidate
        return None

    def _is_still_deleted(self, map_object: MapObject, record: EditRecord) -> bool:
        """Return False if the deleted object has turned out to be a part of a real one."""
        kept_ids = {object_id for object_id in _get_ids(map_object) if object_id <= record.max_object_id}
        max_length_m = MAX_DELETED_LENGTH_RATIO * (record.targets[0].box.size.max() + BOX_MARGIN_M)
        return kept_ids <= self._deleted_ids and map_object.box.size.max() <= max_length_m

    def _relabel_object(self, map_object: MapObject, label: str) -> None:
        for other in list(self.objects.values()):
            if self._relabelled_ids.isdisjoint(_get_ids(other)) and _is_look_alike(other, map_object):
                self.objects[other.id] = replace(other, label=label, label_scores={label: other.confidence})
        self.objects[map_object.id] = replace(map_object, label=label, label_scores={label: 1.0}, confidence=1.0)

    def _edit_changes(self, record: EditRecord) -> None:
        target_ids = _get_ids(record.targets[0])
        if record.edit.action == "delete":
            self.changes = [change for change in self.changes if change.object_id not in target_ids]
        elif record.edit.action == "relabel":
            self.changes = [
                replace(change, label=record.edit.text) if change.object_id in target_ids else change
                for change in self.changes
            ]


def _revert_edits(cogmap: CogMap) -> CogMap:
    layer = cogmap.edit_layer
    if not layer.records:
        return cogmap
    objects = {map_object.id: map_object for map_object in (*cogmap.objects, *layer.original_objects)}
    return replace(
        cogmap,
        objects=tuple(sorted(objects.values(), key=lambda map_object: map_object.id)),
        changes=layer.original_changes,
        places=layer.original_places,
        edit_layer=EditLayer(),
    )


def _create_record(cogmap: CogMap, edit: Edit) -> EditRecord:
    """Validate `edit` against `cogmap`, and bind it to its objects."""
    if edit.action == "add_place":
        for name, value in (("x", edit.x), ("y", edit.y), ("yaw", edit.yaw or 0.0)):
            if value is None or not abs(value) <= MAX_COORDINATE_M:
                raise InputError(f"A place needs a finite {name} within {MAX_COORDINATE_M:g}, but {name}={value}.")
        edit = Edit("add_place", text=_validate_text(edit.text), x=edit.x, y=edit.y, yaw=edit.yaw)
        _validate_name_is_unused(edit.text, cogmap.objects, ())
        return EditRecord(edit)
    if edit.action not in ("relabel", "name", "delete", "merge"):
        raise InputError(f"action={edit.action!r} is none of relabel, name, delete, merge, add_place and undo.")
    targets = [_get_object(cogmap, edit.object_id)]
    text = ""
    if edit.action == "relabel":
        text = _validate_text(edit.text.lower())
    elif edit.action == "name":
        text = _validate_text(edit.text)
        _validate_name_is_unused(text, [other for other in cogmap.objects if other is not targets[0]], cogmap.places)
    elif edit.action == "merge":
        targets.append(_get_object(cogmap, edit.other_id))
        if targets[0] is targets[1]:
            raise InputError(f"Merging needs two objects, but #{edit.object_id} and #{edit.other_id} are the same.")
    known_objects = (*cogmap.objects, *cogmap.edit_layer.original_objects)
    max_object_id = max(max(_get_ids(map_object)) for map_object in known_objects)
    other_id = targets[1].id if edit.action == "merge" else None
    return EditRecord(Edit(edit.action, targets[0].id, other_id, text), tuple(targets), max_object_id)


def _get_object(cogmap: CogMap, object_id: int | None) -> MapObject:
    for map_object in cogmap.objects:
        if object_id in _get_ids(map_object):
            return map_object
    raise InputError(f"The map has no object with id {object_id}.")


def _validate_text(text: str) -> str:
    text = " ".join(text.split())
    if not 0 < len(text) <= MAX_TEXT_LENGTH or INVALID_TEXT_PATTERN.search(text):
        raise InputError(f"A label or name needs 1 to {MAX_TEXT_LENGTH} printable characters, not {text[:50]!r}.")
    return text


def _validate_name_is_unused(name: str, objects: Iterable[MapObject], places: Iterable[Place]) -> None:
    for map_object in objects:
        if map_object.name.casefold() == name.casefold():
            raise InputError(f"The name '{name}' already belongs to {map_object.label} #{map_object.id}.")
    if any(place.name.casefold() == name.casefold() for place in places):
        raise InputError(f"The name '{name}' already belongs to a place.")


def _get_ids(map_object: MapObject) -> set[int]:
    return {map_object.id, *map_object.aliases}


def _collect_target_ids(records: Iterable[EditRecord], action: str) -> set[int]:
    targets = [record.targets[0] for record in records if record.edit.action == action]
    return {object_id for target in targets for object_id in _get_ids(target)}


def _update_target(target: MapObject, match: MapObject) -> MapObject:
    """Follow `match` through pose corrections and id changes. The size stays the one that the user saw."""
    box = OrientedBox(match.box.center, target.box.size, match.box.rotation)
    return replace(target, id=match.id, aliases=match.aliases, box=box)


def _is_same_box(first: OrientedBox, second: OrientedBox) -> bool:
    ratios = first.compute_fraction_inside(second, BOX_MARGIN_M), second.compute_fraction_inside(first, BOX_MARGIN_M)
    return min(ratios) > MIN_SAME_OBJECT_CONTAINMENT


def _is_look_alike(candidate: MapObject, example: MapObject) -> bool:
    """Return whether `candidate` was given the same label as `example`, and has its size and colour."""
    if candidate.label != example.label or candidate.color is None or example.color is None:
        return False
    size_ratios = (np.sort(candidate.box.size) + BOX_MARGIN_M) / (np.sort(example.box.size) + BOX_MARGIN_M)
    has_same_size = np.abs(np.log(size_ratios)).max() < math.log(MAX_LOOK_ALIKE_SIZE_RATIO)
    return bool(has_same_size) and math.dist(candidate.color, example.color) < MAX_LOOK_ALIKE_COLOR_DISTANCE


def _merge_objects(first: MapObject, second: MapObject) -> MapObject:
    """Return `first`, extended to include `second`."""
    return replace(
        first,
        box=_enclose_boxes(first.box, second.box),
        observed=_enclose_boxes(first.observed or first.box, second.observed or second.box),
        confidence=max(first.confidence, second.confidence),
        first_seen=min((stamp for stamp in (first.first_seen, second.first_seen) if stamp is not None), default=None),
        last_seen=max((stamp for stamp in (first.last_seen, second.last_seen) if stamp is not None), default=None),
        aliases=tuple(sorted({*first.aliases, *_get_ids(second)})),
        name=first.name or second.name,
    )


def _enclose_boxes(first: OrientedBox, second: OrientedBox) -> OrientedBox:
    coordinates = np.vstack([first.corners, second.corners]) @ first.rotation
    return OrientedBox.from_bounds(coordinates.min(axis=0), coordinates.max(axis=0), first.rotation)
