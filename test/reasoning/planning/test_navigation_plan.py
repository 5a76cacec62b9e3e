"""Goals, paths and directions, checked against exact geometry."""

import cmath
import math
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from m2t_ros.cogmap.model import FREE, OCCUPIED, UNKNOWN, CogMap, FloorPlan, OccupancyGridMap, Region, SensorSources
from m2t_ros.reasoning.query import ME, Check, Distance, Find, Query, Ref, Relation
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.simulation.building import generate_building
from m2t_ros.simulation.truth import true_map

START_POSE = (1.0, 1.0, 0.0)


@pytest.fixture
def apartment(make_object):
    """Two rooms of 4 x 4 m. The wall between them has a doorway of 0.8 m, from y = 2.8."""
    cells = np.full((80, 160), FREE, np.int8)
    cells[:, 79:81] = OCCUPIED
    cells[56:72, 79:81] = FREE
    objects = (
        make_object(1, "sofa", (7, 1, 0.4), (0.9, 1.8, 0.8)),
        make_object(2, "table", (2.5, 1.2, 0.4), (1, 1, 0.8)),
    )
    room = Region(0, "lounge", np.array([[0.0, 0], [8, 0], [8, 4], [0, 4]]), 32.0)
    return CogMap(objects, FloorPlan(0.0, regions=(room,), occupancy=OccupancyGridMap((0.0, 0.0), 0.05, cells)))


def sample_path(path):
    return np.concatenate([np.linspace(start, end, 200) for start, end in pairwise(path)])


def compute_distance_to_cells(grid, cell_mask, points):
    cell_centers = (np.argwhere(cell_mask)[:, ::-1] + 0.5) * grid.resolution_m + grid.origin
    gaps = (np.abs(points[:, None] - cell_centers) - grid.resolution_m / 2).clip(0)
    return np.linalg.norm(gaps, axis=-1).min()


def follow_directions(directions, pose):
    xy = complex(*pose[:2])
    yaw = pose[2]
    for step in directions:
        turn = re.match(r"Turn (\d+)° (left|right)", step)
        segment = re.match(r"Go ([\d.]+) m", step)
        if turn:
            yaw += math.radians(int(turn[1])) * (1 if turn[2] == "left" else -1)
        elif segment:
            xy += cmath.rect(float(segment[1]), yaw)
    return xy, yaw


def test_path_passes_the_doorway_and_directions_reach_the_goal(apartment):
    answer = Reasoner(apartment).ask("go to the sofa", pose=START_POSE)
    grid = apartment.floor.occupancy
    assert (answer.path[0], answer.path[-1]) == (START_POSE[:2], answer.goal[:2])
    assert len(answer.path) <= 7
    assert compute_distance_to_cells(grid, grid.cells == OCCUPIED, sample_path(answer.path)) >= 0.3
    xy, yaw = follow_directions(answer.directions, START_POSE)
    assert abs(xy - complex(*answer.goal[:2])) < 0.2
    assert abs(math.remainder(yaw - answer.goal[2], math.tau)) < 0.05
    assert any("table #2 on the right" in step for step in answer.directions)
    assert "sofa #1" in answer.directions[-1]


def test_robot_wider_than_the_doorway_gets_no_goal(apartment):
    answer = Reasoner(apartment, robot_radius_m=0.45).ask("go to the sofa", pose=START_POSE)
    assert (answer.goal, answer.path) == (None, ())
    assert "No way there is known for a robot 0.9 m wide" in answer.trace
    assert Reasoner(apartment, robot_radius_m=0.45).ask("go to the sofa").goal


def test_unobserved_floor_is_avoided_or_reported(apartment):
    grid = apartment.floor.occupancy
    grid.cells[30:55, 95:110] = UNKNOWN
    answer = Reasoner(apartment).ask("go to the sofa", pose=START_POSE)
    assert compute_distance_to_cells(grid, grid.cells == UNKNOWN, sample_path(answer.path)) > 0
    assert "not been seen" not in answer.trace
    grid.cells[:, 95:110] = UNKNOWN
    answer = Reasoner(apartment).ask("go to the sofa", pose=START_POSE)
    assert re.match(r"0\.[789] m of this way is over floor that has not been seen", answer.directions[-1])
    assert compute_distance_to_cells(grid, grid.cells == UNKNOWN, np.array([answer.goal[:2]])) >= 0.3
    assert (
        Reasoner(replace(apartment, floor=replace(apartment.floor, regions=())))
        .ask("go to the sofa", pose=START_POSE)
        .goal
        is None
    )


def test_start_in_collision_escapes_on_its_own_side_of_the_wall(apartment):
    path = Reasoner(apartment).ask("go to the sofa", pose=(3.8, 2.0, 0)).path
    assert path[1][0] < 3.7


@pytest.mark.parametrize("pose", [None, (50, 50, 0)])
def test_start_off_the_mapped_floor_gives_a_goal_without_a_path(apartment, pose):
    answer = Reasoner(apartment).ask("go to the sofa", pose=pose)
    assert answer.goal
    assert (answer.path, answer.directions) == ((), ())


def test_direction_question_gives_directions_without_a_goal(apartment):
    answer = Reasoner(apartment).ask("how do I get to the sofa", pose=START_POSE)
    assert answer.goal is None
    assert answer.directions[-1] in answer.trace
    assert answer.directions == Reasoner(apartment).ask("go to the sofa", pose=START_POSE).directions


def test_location_question_gives_a_goal_and_a_path(apartment):
    location = Reasoner(apartment).ask("where is the sofa", pose=START_POSE)
    command = Reasoner(apartment).ask("go to the sofa", pose=START_POSE)
    assert command.goal
    assert (location.goal, location.path) == (command.goal, command.path)


def test_trace_gives_the_reason_for_a_withheld_goal(apartment, make_object):
    def get_trace(command, **changes):
        answer = Reasoner(replace(apartment, **changes)).ask(command, pose=START_POSE)
        assert answer.goal is None
        return answer.trace

    sofas = make_object(1, "sofa", (7, 1, 0.4), confidence=0.6), make_object(2, "sofa", (5, 1, 0.4))
    assert "no goal, as the confidence is under 0.7" in get_trace("go to the sofa", objects=sofas[:1])
    assert "no goal, as that is more than one place" in get_trace("go to the sofas", objects=sofas)
    assert "no goal, as the map has no scale" in get_trace("go to the sofa", sources=SensorSources(scale="none"))


def test_search_window_grows_to_include_a_long_detour(make_object):
    cells = np.full((200, 40), FREE, np.int8)
    cells[:185, 19:21] = OCCUPIED
    cogmap = CogMap(
        (make_object(1, "chair", (3.5, 0.5, 0.45)),), FloorPlan(0.0, occupancy=OccupancyGridMap((0, 0), 0.1, cells))
    )
    assert max(y for _, y in Reasoner(cogmap).ask("go to the chair", pose=START_POSE).path) > 18.8


@pytest.mark.parametrize(("seed", "radius_m"), [(0, 0.3), (1, 0.2), (2, 0.25)])
def test_paths_in_generated_buildings_keep_the_robot_radius(seed, radius_m):
    cogmap = true_map(generate_building(seed, rooms=3))
    grid = cogmap.floor.occupancy
    reasoner = Reasoner(cogmap, robot_radius_m=radius_m)
    start = reasoner.ask(f"go to the {cogmap.floor.regions[0].name}").goal
    labels = sorted({map_object.label for map_object in cogmap.objects})
    answers = [reasoner.ask(Query(Find(Ref(label, number="any"))), pose=start) for label in labels]
    paths = [answer.path for answer in answers if answer.goal]
    assert len(paths) >= 0.9 * len(labels)
    for points in (sample_path(path)[::5] for path in paths):
        assert compute_distance_to_cells(grid, grid.cells == OCCUPIED, points) >= radius_m


def test_lane_width_follows_the_robot_radius(apartment):
    def get_first_obstacle(radius_m):
        return (
            Reasoner(apartment, robot_radius_m=radius_m).ask("what will I hit if I go forward", pose=(1, 0.3, 0)).answer
        )

    assert (get_first_obstacle(0.3), get_first_obstacle(0.5)) == ("sofa", "table")


def test_distance_answer_includes_its_endpoints(apartment):
    answer = Reasoner(apartment).ask("how far is the sofa from the table")
    assert sorted(end[0] for end in answer.line) == pytest.approx([3.0, 6.55])
    assert math.dist(*answer.line) == pytest.approx(answer.value)


def test_reachability_follows_the_path_and_not_the_arm(apartment):
    def check_relation(kind, radius_m):
        question = Query(Check(Ref("sofa"), (Relation(kind, ME),)))
        return Reasoner(apartment, robot_radius_m=radius_m).ask(question, pose=START_POSE).answer

    assert [check_relation("navigable", 0.3), check_relation("navigable", 0.45)] == ["yes", "no"]
    assert check_relation("reachable", 0.3) == "no"


def test_path_length_is_that_of_the_planned_path(apartment):
    question = "how far do I have to walk to reach the sofa"
    path = Reasoner(apartment).ask("go to the sofa", pose=START_POSE).path
    expected_m = sum(math.dist(*segment) for segment in pairwise(path))
    assert Reasoner(apartment).ask(question, pose=START_POSE).value == pytest.approx(expected_m)
    assert Reasoner(apartment, robot_radius_m=0.45).ask(question, pose=START_POSE).status == "not_found"
    assert Reasoner(apartment).ask(Query(Distance(Ref("sofa"), Ref("table"), along_path=True))).value > 3.55


def test_missing_furniture_is_searched_for_in_unobserved_space(apartment):
    assert Reasoner(apartment).ask("go to the piano", pose=START_POSE).search_pose is None
    apartment.floor.occupancy.cells[50:, 120:] = UNKNOWN  # x > 6 and y > 2.5
    x, y, yaw = Reasoner(apartment).ask("go to the piano", pose=START_POSE).search_pose
    offset = complex(7, 3.25) - complex(x, y)
    assert x > 4 and abs(offset) < 3
    assert abs(cmath.phase(offset / cmath.rect(1, yaw))) < 0.4


@pytest.mark.parametrize(("noun", "expected_xy"), [("mug", 2.5 + 1.2j), ("remote control", 7 + 1j)])
def test_missing_small_object_is_searched_for_at_its_typical_location(apartment, noun, expected_xy):
    answer = Reasoner(apartment).ask(f"where is the {noun}", pose=START_POSE)
    x, y, yaw = answer.search_pose
    assert (answer.status, answer.goal) == ("not_found", None)
    assert cmath.phase((expected_xy - complex(x, y)) / cmath.rect(1, yaw)) == pytest.approx(0, abs=0.01)


def test_doorway_that_fits_the_robot_tightly_is_passed(apartment):
    grid = apartment.floor.occupancy
    answer = Reasoner(apartment, robot_radius_m=0.37).ask("go to the sofa", pose=START_POSE)
    assert compute_distance_to_cells(grid, grid.cells == OCCUPIED, sample_path(answer.path)) >= 0.37
