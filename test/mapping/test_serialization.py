"""A map file of each released format must load completely. The files in formats/ are never regenerated."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from m2t_ros.cogmap.store import FORMAT_VERSION, MapFile
from m2t_ros.config import Config
from m2t_ros.mapping.fusion import ObjectFusion
from m2t_ros.mapping.serialization import MapSerializer
from m2t_ros.mapping.state import MapState

from ground_truth_segmenter import GroundTruthSegmenter
from object_comparison import compare_objects


def copy_stored_map(version, directory):
    return MapFile(Path(shutil.copy(Path(__file__).with_name("formats") / f"{version}.m2t", directory)))


def load_fusion(map_file):
    state = MapSerializer(map_file).load_fusion_state()
    return ObjectFusion.from_state(state, GroundTruthSegmenter().classifier, Config())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_keyframes_reproduce_the_stored_objects(tmp_path, version):
    map_file = copy_stored_map(version, tmp_path)
    cogmap = map_file.load_map()
    assert [map_object.label for map_object in cogmap.objects] == ["sofa"] and cogmap.floor.area_m2
    assert [(change.kind, change.label) for change in cogmap.changes] == [("removed", "backpack")]

    fusion = load_fusion(map_file)
    objects, changes = fusion.extract_objects()
    matches = compare_objects(objects, cogmap.objects).matches
    assert [(derived.id, stored.label) for derived, stored in matches] == [(2, "sofa")]
    assert len(changes) == 1 and len(fusion.keyframes) == len(cogmap.trajectory)
    assert all(keyframe.decode_image().shape == (60, 80, 3) for keyframe in fusion.keyframes.values())


def test_records_are_written_with_the_keys_and_values_of_format_1(tmp_path):
    original = copy_stored_map(1, tmp_path)
    rewritten = MapFile(tmp_path / "rewritten.m2t", new=True)
    state = MapState(original.load_map(), load_fusion(original).to_state())
    MapSerializer(rewritten).save_state(state, MapSerializer(original).load_provenance())

    expected_state = json.loads(original.read_records("state")[0]) | {"settings": None}
    assert json.loads(rewritten.read_records("state")[0]) == expected_state
    assert rewritten.read_records("appearance") == original.read_records("appearance")
    for keyframe_id, record in original.read_records("keyframe").items():
        expected_arrays = np.load(io.BytesIO(record))
        arrays = np.load(io.BytesIO(rewritten.read_records("keyframe")[keyframe_id]))
        assert set(arrays) == set(expected_arrays)
        for key in set(arrays) - {"kinds", "scores"}:  # these two follow the current vocabulary
            np.testing.assert_array_equal(arrays[key], expected_arrays[key], err_msg=key)
