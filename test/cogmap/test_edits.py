import json
import math
import shlex
from dataclasses import replace

import numpy as np
import pytest

from m2t_ros.cogmap.edits import apply_edits, edit_from_arguments, edit_map, edit_map_file, list_edits
from m2t_ros.cogmap.json_format import edit_from_json, map_to_json
from m2t_ros.cogmap.model import Change, CogMap, Edit, MapObject, Place
from m2t_ros.cogmap.store import MapFile, load_map, lock_map_file
from m2t_ros.errors import InputError, MapFileError
from m2t_ros.geometry.box import OrientedBox


def make_object(object_id, label, x_m, side_m=0.5, color=(200, 0, 0), aliases=()):
    box = OrientedBox(np.array([x_m, 0.0, 0.5]), np.full(3, side_m))
    return MapObject(object_id, label, box, confidence=0.8, color=color, aliases=aliases)


OVEN = make_object(1, "oven", 0)
CHAIR = make_object(2, "chair", 2)
SAME_CHAIR = make_object(3, "chair", 3)
BLUE_CHAIR = make_object(4, "chair", 4, color=(0, 0, 200))
LARGE_CHAIR = make_object(5, "chair", 5, side_m=0.8)
COGMAP = CogMap(objects=(OVEN, CHAIR, SAME_CHAIR, BLUE_CHAIR, LARGE_CHAIR))
EDITS = [
    Edit("relabel", 1, text="Water  Dispenser"),
    Edit("name", 2, text="Ann's chair"),
    Edit("merge", 3, 2),
    Edit("delete", 4),
    Edit("add_place", text="dock", x=1.0, y=-2.0, yaw=0.5),
]


def apply_all(*edits, cogmap=COGMAP):
    for edit in edits:
        cogmap = edit_map(cogmap, edit)
    return cogmap


def derive_again(cogmap, *objects, changes=()):
    return apply_edits(CogMap(objects=objects, changes=changes), cogmap.edit_layer.records)


def get_labels(cogmap):
    return {map_object.id: map_object.label for map_object in cogmap.objects}


def test_each_action_has_its_effect():
    cogmap = apply_all(*EDITS)
    assert get_labels(cogmap) == {1: "water dispenser", 3: "chair", 5: "chair"}
    dispenser, merged, _ = cogmap.objects
    assert dispenser.confidence == 1
    assert (merged.aliases, merged.name) == ((2,), "Ann's chair")
    assert merged.box.size == pytest.approx((1.5, 0.5, 0.5))
    assert cogmap.places == (Place("dock", 1, -2, 0.5),)
    assert cogmap.revision == 5
    assert list_edits(cogmap)[2:] == ["merge #2 into #3", "delete #4", "add the place 'dock' at (1, -2), yaw 0.5 rad"]


@pytest.mark.parametrize("suffix", [".m2t", ".json"])
def test_undo_restores_each_earlier_map_from_the_file(tmp_path, suffix):
    path = tmp_path / f"room{suffix}"
    if suffix == ".m2t":
        MapFile(path, new=True).save_map(COGMAP, {})
    else:
        path.write_text(json.dumps(map_to_json(COGMAP)))
    history = []
    for edit in EDITS:
        history.append(map_to_json(load_map(path)))
        edit_map_file(path, edit)
    for expected in reversed(history):
        edit_map_file(path, Edit("undo"))
        assert map_to_json(load_map(path)) | {"revision": expected["revision"]} == expected


def test_file_that_is_being_mapped_is_not_edited(tmp_path):
    path = tmp_path / "room.m2t"
    MapFile(path, new=True).save_map(COGMAP, {})
    with lock_map_file(path), pytest.raises(MapFileError, match="mapper"):
        edit_map_file(path, EDITS[0])


def test_relabelling_extends_to_look_alikes_that_have_no_edit_of_their_own():
    cogmap = apply_all(Edit("relabel", 2, text="stool"))
    assert get_labels(cogmap) == {1: "oven", 2: "stool", 3: "stool", 4: "chair", 5: "chair"}
    assert get_labels(derive_again(cogmap, CHAIR, make_object(9, "chair", 9)))[9] == "stool"
    assert get_labels(edit_map(cogmap, Edit("relabel", 3, text="chair"))) == get_labels(COGMAP) | {2: "stool"}


def test_deleted_object_stays_deleted_under_a_new_id_after_a_pose_correction():
    cogmap = derive_again(apply_all(Edit("delete", 1)), make_object(1, "oven", 1))
    assert not derive_again(cogmap, make_object(9, "oven", 1.05)).objects
    assert get_labels(derive_again(cogmap, make_object(9, "box", 1), make_object(10, "oven", 7))) == {
        9: "box",
        10: "oven",
    }


@pytest.mark.parametrize("derived", [make_object(2, "chair", 2.5, aliases=(3,)), make_object(2, "sofa", 2, side_m=2)])
def test_deleting_a_fragment_does_not_delete_the_object_that_it_turns_out_to_belong_to(derived):
    assert derive_again(apply_all(Edit("delete", 2)), derived).objects == (derived,)


def test_name_follows_an_alias_but_not_a_replacement_object():
    cogmap = apply_all(Edit("name", 3, text="Bob"))
    assert derive_again(cogmap, replace(CHAIR, aliases=(3,))).objects[0].name == "Bob"
    removal = Change("removed", 3, "chair", SAME_CHAIR.box.center, None, 0, 1)
    assert derive_again(cogmap, replace(SAME_CHAIR, id=9), changes=(removal,)).objects[0].name == ""


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (Edit("delete", 4), "no object with id 4"),
        (Edit("relabel", 1, text=" "), "1 to 200"),
        (Edit("name", 1, text="a\x00b"), "printable"),
        (Edit("name", 1, text="DOCK"), "belongs to a place"),
        (Edit("add_place", text="ann's chair", x=0, y=0), "belongs to chair #3"),
        (Edit("add_place", text="home", x=math.nan, y=0), "x=nan"),
        (Edit("add_place", text="home", x=0), "y=None"),
        (Edit("merge", 2, 3), "are the same"),
        (Edit("paint", 1), "action='paint'"),
    ],
)
def test_invalid_edit_is_rejected(edit, cause):
    with pytest.raises(InputError, match=cause):
        apply_all(*EDITS, edit)


def test_undo_without_edits_is_rejected():
    with pytest.raises(InputError, match="no edit"):
        apply_all(Edit("undo"))


@pytest.mark.parametrize(
    "data", [[], {"action": "paint"}, {"action": "delete", "object_id": "1"}, {"action": "name", "text": 3}]
)
def test_malformed_edit_json_is_rejected(data):
    with pytest.raises(InputError, match="edit"):
        edit_from_json(data)


def test_arguments_are_parsed_into_edits():
    commands = [
        "relabel 1 'Water  Dispenser'",
        'name #2 "Ann\'s chair"',
        "merge 3 2",
        "delete 4",
        "add-place dock 1 -2 .5",
    ]
    assert [edit_from_arguments(shlex.split(command)) for command in commands] == EDITS


@pytest.mark.parametrize("words", [[], ["delete"], ["delete", "one"], ["undo", "3"], ["add-place", "dock", "1", "y"]])
def test_invalid_arguments_are_rejected_with_the_syntax(words):
    with pytest.raises(InputError, match="relabel ID LABEL"):
        edit_from_arguments(words)
