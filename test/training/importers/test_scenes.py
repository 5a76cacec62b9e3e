import json
import math

import numpy as np
import pytest

from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import make_pose, rotation_from_yaw
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.training.importers.questions import read_questions
from m2t_ros.training.importers.scenes import find_scenes, load_scene

ROTATION = rotation_from_yaw(0.5)
TRANSLATION = np.array([7.0, 3.0, 0.2])
SCAN_OBJECTS = {  # by object id, in a room of 4 x 3 m around the origin: the label, two corners and the colour
    0: ("floor", (-2, -1.5, 0), (2, 1.5, 0), (90, 90, 90)),
    5: ("couch", (1, -1, 0), (2, 1, 0.8), (200, 20, 20)),
    2: ("trash can", (-0.2, 1, 0), (0.2, 1.4, 0.5), (20, 20, 200)),
}
OBB = {"centroid": [1, 2, 0.4], "axesLengths": [2, 1, 0.8], "normalizedAxes": ROTATION.T.ravel().tolist()}


def write_json(path, data, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data), encoding)
    return path


@pytest.fixture
def scan(tmp_path):
    """A ScanNet scan. As in real scans, the mesh has a rigid transform that `axisAlignment` inverts."""
    directory, vertices, segments = tmp_path / "scans" / "scene0001_00", [], []
    for object_id, (_, low, high, color) in SCAN_OBJECTS.items():
        grid = np.stack(np.meshgrid(*np.linspace(low, high, (60 if object_id == 0 else 5)).T), axis=-1).reshape(-1, 3)
        points = np.unique(grid, axis=0) @ ROTATION.T + TRANSLATION
        vertices += [(point, (*color, 255)) for point in points]
        segments += [100 * object_id + index % 2 for index in range(len(points))]
    groups = [
        {"id": object_id, "objectId": object_id, "segments": [100 * object_id, 100 * object_id + 1], "label": label}
        for object_id, (label, *_) in SCAN_OBJECTS.items()
    ]
    write_json(directory / "scene0001_00_vh_clean.aggregation.json", {"segGroups": []})
    write_json(directory / "scene0001_00_vh_clean_2.0.010000.segs.json", {"segIndices": segments})
    alignment = " ".join(map(str, np.linalg.inv(make_pose(ROTATION, TRANSLATION)).ravel()))
    (directory / "scene0001_00.txt").write_text(f"axisAlignment = {alignment}\ncolorHeight = 968\n")
    header = [
        "ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue", "alpha")),
        "element face 1", "property list uchar int vertex_indices", "end_header\n",
    ]  # fmt: skip
    body = np.array(vertices, [("point", "<f4", 3), ("color", "u1", 4)]).tobytes()
    face = b"\3" + np.arange(3, dtype="<i4").tobytes()
    (directory / "scene0001_00_vh_clean_2.ply").write_bytes("\n".join(header).encode() + body + face)
    return write_json(directory / "scene0001_00.aggregation.json", {"segGroups": groups})


def test_scannet_boxes_are_aligned_with_the_room_and_keep_their_ids(scan):
    cogmap = load_scene(scan)
    assert [map_object.id for map_object in cogmap.objects] == list(SCAN_OBJECTS)
    for map_object in cogmap.objects:
        label, low, high, color = SCAN_OBJECTS[map_object.id]
        assert (map_object.label, map_object.color) == (label, color)
        assert map_object.box.size == pytest.approx(np.subtract(high, low), abs=1e-4)
        assert map_object.box.center == pytest.approx(ROTATION @ np.add(low, high) / 2, abs=1e-4)
    assert cogmap.floor.area_m2 == pytest.approx(12, rel=0.02)


def test_sqa3d_pose_is_in_the_frame_of_its_scene(scan, tmp_path):
    half_angle = (0.5 + math.pi) / 2  # from the middle of the room, its -x axis points at the couch
    pose = {
        "position": {"x": 0, "y": 0, "z": 0},
        "rotation": {"_x": 0, "_y": 0, "_z": math.sin(half_angle), "_w": math.cos(half_angle)},
    }
    row = {"scene_id": "scene0001_00", "question_id": 1, "question": "Is the trash can to my left or right?"}
    write_json(tmp_path / "sqa_annotations.json", {"annotations": [row | pose | {"answers": [{"answer": "left"}]}]})
    [imported] = read_questions(write_json(tmp_path / "questions.json", {"questions": [row]}))
    assert Reasoner(load_scene(scan)).ask(imported.question, pose=imported.pose).answer == imported.answers[0]


def test_scannetpp_and_arkitscenes_store_axes_as_rows(tmp_path):
    groups = [{"objectId": 9, "label": "sofa", "obb": OBB}, {"objectId": 10, "label": "REMOVE", "obb": OBB}]
    [sofa] = load_scene(write_json(tmp_path / "segments_anno.json", {"segGroups": groups})).objects
    data = [{"uid": "aB3", "label": "tv_monitor", "segments": {"obbAligned": OBB}}]
    [tv] = load_scene(write_json(tmp_path / "41_3dod_annotation.json", {"data": data, "skipped": False})).objects
    assert [(sofa.id, sofa.label), (tv.id, tv.label)] == [(9, "sofa"), (0, "tv")]
    for map_object in (sofa, tv):
        assert map_object.box.contains_points(OBB["centroid"] + ROTATION @ [0.99, 0.49, 0])


def test_find_scenes_skips_unrelated_files_and_follows_symlinks(scan, tmp_path):
    directory = tmp_path / "all"
    expected = {
        "0a5c": write_json(directory / "data/0a5c/scans/segments_anno.json", {}),
        "41": write_json(directory / "Training/41/41_3dod_annotation.json", {}),
        "office": write_json(directory / "office.json", {"objects": []}, "utf-16"),
        "scene0001_00": directory / "linked/scene0001_00" / scan.name,
    }
    write_json(directory / "data/0a5c/iphone/exif.json", {"0.1": {}})
    (directory / "linked").symlink_to(scan.parent.parent)
    assert find_scenes(directory) == expected
    assert find_scenes(scan) == {"scene0001_00": scan}
    write_json(directory / "old/office.json", {"objects": []})
    with pytest.raises(InputError, match="are the scene office"):
        find_scenes(directory)


def test_errors_name_the_missing_or_invalid_input(scan, tmp_path):
    mesh = scan.with_name("scene0001_00_vh_clean_2.ply")
    mesh.write_bytes(mesh.read_bytes()[:500])
    with pytest.raises(InputError, match="PLY"):
        load_scene(scan)
    mesh.unlink()
    with pytest.raises(InputError, match=r"vh_clean_2\.ply: No such file"):
        load_scene(scan)
    with pytest.raises(InputError, match="'obb' is missing"):
        load_scene(write_json(tmp_path / "segments_anno.json", {"segGroups": [{"objectId": 1, "label": "bed"}]}))
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no maps"):
        find_scenes(tmp_path / "empty")
