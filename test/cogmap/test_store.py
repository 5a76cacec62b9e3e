"""Seeded property tests of the map JSON and the map file."""

import copy
import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import Change, CogMap, FloorPlan, MapObject, OccupancyGridMap, Region
from m2t_ros.cogmap.store import MapFile, load_map
from m2t_ros.errors import MapFileError
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import rotation_from_quaternion

LABELS = ["chair", "Küchentisch", "椅子", "007", 'a "quoted"\tone']
INVALID_VALUES = [None, True, -1, 10**400, 1e999, float("nan"), "", "text", [], [None], [[1]], {}, {"a": 1}]


def make_random_map(seed, count=6):
    rng = np.random.default_rng(seed)

    def make_box():
        return OrientedBox(rng.normal(0, 9, 3), rng.uniform(0, 3, 3), rotation_from_quaternion(rng.normal(size=4)))

    objects = tuple(
        MapObject(
            3 * index,
            LABELS[index % 5],
            make_box(),
            make_box(),
            rng.uniform(),
            {"desk": 0.25},
            (index, 0, 255),
            0.0,
            1.7e9,
            (99 + index,),
        )
        for index in range(count)
    )
    region = Region(1, "Küche", rng.normal(size=(5, 2)), 12.5, 0.5)
    grid = OccupancyGridMap((-1.5, 2.0), 0.05, rng.choice([-1, 0, 100], (7, 9)).astype(np.int8))
    floor = FloorPlan(0.0, 12.5, 0.5, (region,), rng.normal(size=(3, 2, 2)), grid)
    changes = (Change("moved", 0, "chair", rng.normal(size=3), rng.normal(size=3), 1.0, 2.0),)
    return CogMap(objects, floor, changes, rng.normal(size=(4, 4)), tuple(LABELS), "map", seed, 5.0)


def to_rounded_json(cogmap):
    return json.loads(json.dumps(map_to_json(cogmap)), parse_float=lambda text: round(float(text), 5))


def save_new_map(path, cogmap):
    MapFile(path, new=True).save_map(cogmap, {})
    return path


def list_json_paths(data, location=()):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(min(len(data), 1)):
            yield (*location, key)
            yield from list_json_paths(data[key], (*location, key))


@pytest.mark.parametrize("seed", range(6))
def test_both_formats_round_trip(tmp_path, seed):
    cogmap = make_random_map(seed, count=seed * 3)
    (tmp_path / "map.json").write_text(json.dumps(map_to_json(cogmap)))
    for path in (tmp_path / "map.json", save_new_map(tmp_path / "a map?#%.m2t", cogmap)):
        loaded = load_map(path)
        assert to_rounded_json(loaded) == to_rounded_json(cogmap)
        assert np.array_equal(loaded.floor.occupancy.cells, cogmap.floor.occupancy.cells)
        assert np.allclose(
            [map_object.box.corners for map_object in loaded.objects],
            [map_object.box.corners for map_object in cogmap.objects],
        )


def test_invalid_json_value_is_accepted_or_raises_map_file_error(tmp_path):
    original, path, crashes = map_to_json(make_random_map(0, count=1)), tmp_path / "map.json", set()
    for location in list_json_paths(original):
        for value in INVALID_VALUES:
            data = parent = copy.deepcopy(original)
            for key in location[:-1]:
                parent = parent[key]
            parent[location[-1]] = value
            path.write_text(json.dumps(data))
            try:
                json.dumps(map_to_json(load_map(path)), allow_nan=False)
            except MapFileError:
                continue
            except Exception as error:
                crashes.add((".".join(map(str, location)), type(error).__name__))
    assert sorted(crashes) == []


def test_incremental_saves_store_the_latest_map(tmp_path):
    rng, pool = np.random.default_rng(0), [make_random_map(seed, count=8).objects for seed in range(2)]
    file = MapFile(tmp_path / "map.m2t", new=True)
    for step in range(20):
        objects = tuple(pool[rng.integers(2)][index] for index in range(8) if rng.uniform() < 0.6)
        cogmap = CogMap(objects, revision=step)
        file.save_map(cogmap, {("keyframe", step): b"new", ("keyframe", step - 1): None})
        assert to_rounded_json(load_map(file.path)) == to_rounded_json(cogmap)
        assert file.read_records("keyframe") == {step: b"new"}


def test_truncated_file_is_rejected(tmp_path):
    cogmap, path = make_random_map(0, count=30), tmp_path / "cut"
    for content in (save_new_map(tmp_path / "map.m2t", cogmap).read_bytes(), json.dumps(map_to_json(cogmap)).encode()):
        for length in np.linspace(0, len(content) - 1, 40, dtype=int):
            path.write_bytes(content[:length])
            with pytest.raises(MapFileError):
                load_map(path)


def test_bit_flip_never_loads_a_different_map(tmp_path):
    cogmap, path = make_random_map(0, count=12), tmp_path / "map.m2t"
    content, expected, undetected_offsets = save_new_map(path, cogmap).read_bytes(), to_rounded_json(cogmap), []
    page_header_offsets = [page + offset for page in range(0, len(content), 4096) for offset in range(24)]
    for location in [*page_header_offsets, *np.random.default_rng(0).choice(np.flatnonzero(list(content)), 300)]:
        damaged = bytearray(content)
        damaged[location] ^= 1 << location % 8
        path.write_bytes(damaged)
        try:
            if to_rounded_json(load_map(path)) != expected:
                undetected_offsets.append(location)
        except MapFileError:
            continue
    assert undetected_offsets == []


def test_missing_record_is_detected(tmp_path):
    path = save_new_map(tmp_path / "map.m2t", make_random_map(0))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM records WHERE kind = 'object' AND id = 3")
    with pytest.raises(MapFileError):
        load_map(path)


@pytest.mark.parametrize("new", [True, False])
def test_failed_save_keeps_the_previous_map(tmp_path, new):
    old = make_random_map(0)
    file = MapFile(save_new_map(tmp_path / "map.m2t", old), new=new)
    newer = replace(make_random_map(1), objects=make_random_map(1).objects[:2])
    with pytest.raises(MapFileError):
        file.save_map(newer, {("keyframe", object()): b"a key that cannot be stored"})
    assert to_rounded_json(load_map(file.path)) == to_rounded_json(old)
    assert list(tmp_path.iterdir()) == [file.path]
    file.save_map(newer, {})
    assert to_rounded_json(load_map(file.path)) == to_rounded_json(newer)


def test_newer_format_version_is_rejected(tmp_path):
    path = save_new_map(tmp_path / "map.m2t", CogMap())
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    with pytest.raises(MapFileError, match="upgrade"):
        load_map(path)


def test_object_id_and_label_are_validated(tmp_path):
    def load_object(**fields):
        map_object = {"id": 3, "label": "sofa", "center": [0, 0, 0], "size": [1, 1, 1]} | fields
        (tmp_path / "map.json").write_text(json.dumps({"objects": [map_object]}))
        return load_map(tmp_path / "map.json").objects[0]

    assert repr(load_object(id=3.0).id) == "3"
    for fields in {"id": 3.5}, {"id": 2**63}, {"label": "sofa\0"}, {"label": "\x1b[32msofa"}, {"label": "\ud800"}:
        with pytest.raises(MapFileError, match=f"'{min(fields)}' must be"):
            load_object(**fields)


def test_map_file_and_its_copy_are_readable_only_by_the_owner(tmp_path):
    path = save_new_map(tmp_path / "map.m2t", CogMap())
    MapFile(path).copy_to(tmp_path / "copy.m2t")
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


def test_save_cannot_commit_between_the_reads_of_a_snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr("m2t_ros.cogmap.store.LOCK_TIMEOUT_S", 0)
    path = save_new_map(tmp_path / "map.m2t", CogMap(revision=1))
    reader = MapFile(path)
    with reader.read_snapshot():
        assert reader.load_map().revision == 1
        with pytest.raises(MapFileError, match="locked"):
            MapFile(path).save_map(CogMap(revision=2), {("keyframe", 0): b"new"})
        assert reader.read_records("keyframe") == {}
    MapFile(path).save_map(CogMap(revision=2), {})
    assert reader.load_map().revision == 2
