import json
from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.cli.main import main
from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject, Region, SensorSources
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.viewer.layers import MAX_SPARSE_OBJECT_COUNT, ObjectFilter, classify_objects


def make_object(object_id, label, center, side_m, **fields):
    return MapObject(object_id, label, OrientedBox(np.array(center, float), np.full(3, side_m)), **fields)


FLOOR = FloorPlan(1.0, 16.0, regions=(Region(0, "room", np.array([[0, 0], [4, 0], [4, 4], [0, 4.0]]), 16.0),))
OBJECTS = (
    make_object(0, "window", (4.2, 2, 2.5), 0.8, confidence=0.4),
    make_object(1, "sofa", (1, 1, 1.5), 1.0),
    make_object(2, "ceiling light", (2, 2, 3.5), 0.6),
    make_object(3, "tree", (9, 2, 2), 2.0),
    make_object(4, "mug", (3, 3, 1.8), 0.1, name="my mug"),
    *(make_object(5 + index, "book", (2, 3, 1.8), 0.2) for index in range(MAX_SPARSE_OBJECT_COUNT)),
)
DENSE_MAP = CogMap(OBJECTS, FLOOR)


def select_labels(cogmap, **settings):
    return list(dict.fromkeys(map_object.label for map_object in ObjectFilter(**settings).select_objects(cogmap)))


def test_layers_depend_on_size_height_position_and_name():
    layers = list(classify_objects(DENSE_MAP).values())
    assert layers[:6] == ["furniture", "furniture", "ceiling", "outside", "furniture", "small"]


@pytest.mark.parametrize(
    ("settings", "expected_labels"),
    [
        ({}, ["mug", "sofa", "window"]),
        ({"extra_layers": ["small", "outside"]}, ["mug", "tree", "sofa", "window", "book"]),
        ({"min_confidence": 0.5}, ["mug", "sofa"]),
        ({"labels": ["books", "couch"]}, ["sofa", "book"]),
    ],
)
def test_filter_selects_objects_in_order_of_priority(settings, expected_labels):
    assert select_labels(DENSE_MAP, **settings) == expected_labels


def test_small_objects_are_shown_in_sparse_maps_and_without_furniture():
    assert "book" in select_labels(CogMap(OBJECTS[:6], FLOOR))
    assert select_labels(CogMap((*OBJECTS[5:], replace(OBJECTS[5], id=99)), FLOOR)) == ["book"]


def test_map_without_scale_hides_nothing():
    assert len(ObjectFilter().select_objects(replace(DENSE_MAP, sources=SensorSources(scale="none")))) == len(OBJECTS)


def test_export_flags_filter_a_png_and_are_refused_for_json(tmp_path, capsys):
    map_path = tmp_path / "map.json"
    map_path.write_text(json.dumps(map_to_json(DENSE_MAP)))
    images = set()
    for flags in ([], ["--show", "all"], ["--label", "sofa"], ["--min-confidence", "0.5"]):
        assert main(["export", str(map_path), "-o", str(tmp_path / "map.png"), *flags]) == 0
        images.add((tmp_path / "map.png").read_bytes())
    assert len(images) == 4
    assert main(["export", str(map_path), "-o", str(tmp_path / "copy.json"), "--label", "sofa"]) == 1
    assert "only to a PNG" in capsys.readouterr().err
