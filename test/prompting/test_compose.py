import math
from typing import get_args

import numpy as np
import pytest

from m2t_ros.cogmap.imagery import PointCloud
from m2t_ros.prompting.bev import draw_bev
from m2t_ros.prompting.compose import compose_prompt
from m2t_ros.prompting.marks import MARK_COLOR
from m2t_ros.prompting.prompt import PromptPart
from m2t_ros.prompting.request import Request
from m2t_ros.reasoning.lexicon.mentions import find_mentioned_names
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.training.rooms import simulate_room

DIRECTION_QUESTION = "Standing by the sofa and facing the tv, is the door left or right?"


@pytest.fixture(scope="module")
def room():
    return simulate_room(0)


def build_prompt(room, question, without=(), pose=None):
    request = Request(Reasoner(room.cogmap), room.imagery, question, pose=pose)
    return compose_prompt(request, request.solve_by_geometry(), without)


def find_mark_center(image):
    rows, columns = np.nonzero((np.asarray(image) == MARK_COLOR).all(axis=-1))
    return np.array([columns.mean(), -rows.mean()])


def test_prompt_lists_only_mentioned_objects(room):
    text = build_prompt(room, DIRECTION_QUESTION).text
    assert {map_object.label for map_object in room.cogmap.objects if f'"{map_object.label}"' in text} == {
        "sofa",
        "tv",
        "door",
    }
    assert '"chair"' in build_prompt(room, DIRECTION_QUESTION, ["filter"]).text


def test_longest_mentioned_name_takes_precedence():
    assert find_mentioned_names("Is the tissue box by the table lamps?") == ["tissue box", "table lamps"]


def test_object_metadata_agrees_with_the_solver(room):
    side = Reasoner(room.cogmap).ask(DIRECTION_QUESTION).answer
    door = build_prompt(room, DIRECTION_QUESTION, ["evidence"]).text.split("door #")[1].split(")")[0]
    assert side in door


@pytest.mark.parametrize("part", get_args(PromptPart))
def test_each_prompt_part_can_be_omitted(room, part):
    question, pose = "What colour is the sofa?", (0.0, 0.0, 1.0)
    full, ablated = build_prompt(room, question, pose=pose), build_prompt(room, question, [part], pose)
    assert (full.text, len(full.images)) != (ablated.text, len(ablated.images))


@pytest.mark.parametrize("yaw", [0, 1, 2.5, -2])
def test_bev_rotates_the_viewpoint_heading_up(room, yaw):
    first, second = room.cogmap.objects[0], room.cogmap.objects[-1]
    viewpoint = (*first.box.center[:2], yaw)
    start, end = (
        find_mark_center(draw_bev(room.cogmap, None, [map_object], viewpoint)) for map_object in (first, second)
    )
    (x, y), (right, up) = (second.box.center - first.box.center)[:2], end - start
    assert abs(math.remainder(math.atan2(y, x) - yaw - math.atan2(-right, up), math.tau)) < 0.1


def test_bev_removes_the_ceiling_and_keeps_point_colors(room):
    x, y, _ = room.cogmap.objects[0].box.center
    cloud = PointCloud(np.array([[x, y, 2.6], [x, y, 0.5]]), np.array([[255, 0, 255], [0, 255, 255]], np.uint8))
    colors = {color for _, color in draw_bev(room.cogmap, cloud).getcolors(2**18)}
    assert (0, 255, 255) in colors
    assert (255, 0, 255) not in colors


def test_snapshots_show_the_mentioned_object(room):
    prompt = build_prompt(room, "What colour is the sofa?")
    (snapshot,) = prompt.snapshots
    (sofa,) = (map_object for map_object in room.cogmap.objects if map_object.label == "sofa")
    assert list(snapshot.boxes) == [sofa.id]
    assert sofa.box.contains_points(snapshot.points, 0.05).mean() > 0.02
    assert len(prompt.images) == 2
