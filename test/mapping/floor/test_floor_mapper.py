from dataclasses import replace

import cv2
import numpy as np
import pytest

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import FREE, OCCUPIED, CogMap
from m2t_ros.config import FloorConfig
from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import transform_points
from m2t_ros.mapping.floor.mapper import FloorMapper
from m2t_ros.mapping.floor.room_classification import assign_room_names
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.simulation.building import ROOM_TYPES, generate_building, generate_room
from m2t_ros.simulation.film import Rig, film
from m2t_ros.simulation.scene import Thing, make_planar_pose
from m2t_ros.simulation.tour import tour
from m2t_ros.simulation.truth import true_map

RIG = Rig(160, 120, depth_noise_m=0.002)


def render_views(scene, path=None, rig=RIG):
    return [DepthView.from_frame(frame, 6.0) for frame in film(scene, path or tour(scene)[::2], rig)]


def build_floor_mapper(views):
    mapper = FloorMapper(FloorConfig())
    for view in views:
        mapper.add_view(view)
    return mapper


def contains_point(region, point):
    return cv2.pointPolygonTest(region.outline.astype(np.float32), tuple(map(float, point[:2])), False) > 0


def get_cell(grid, point):
    column, row = ((point[:2] - np.array(grid.origin)) // grid.resolution_m).astype(int)
    return grid.cells[row, column]


def plan_to_json(mapper):
    return map_to_json(CogMap(floor=mapper.build_plan([], {})))


@pytest.fixture(scope="module")
def room():
    scene = generate_room(1, l_shaped=True).placed(-3, 5, 0, 0.6)
    return scene, render_views(scene)


@pytest.mark.parametrize(
    ("seed", "rig_overrides"),
    [*enumerate([{}, {"height_m": 0.3, "pitch_deg": 0}, {"pitch_deg": 35}, {"roll_deg": 90}, {"roll_deg": 180}])],
)
def test_height_and_area_are_independent_of_frame_and_camera_mount(seed, rig_overrides):
    scene = generate_room(seed, ROOM_TYPES[seed % 4], l_shaped=seed % 2 == 0).placed(-40, 7, seed - 2.37, seed * 0.3)
    plan = build_floor_mapper(render_views(scene, rig=replace(RIG, **rig_overrides))).build_plan([], {})
    assert plan.height_m == pytest.approx(scene.floor_height_m, abs=0.02)
    assert plan.area_m2 == pytest.approx(true_map(scene).floor.area_m2, rel=0.05)
    assert len(plan.regions) == 1
    assert plan.explored_fraction > 0.8


def test_walls_match_ground_truth(room):
    scene, views = room
    walls = build_floor_mapper(views).build_plan([], {}).walls
    outline = scene.rooms[0].outline.astype(np.float32)
    assert max(abs(cv2.pointPolygonTest(outline, end, True)) for end in walls.reshape(-1, 2).tolist()) < 0.2
    assert np.linalg.norm(walls[:, 1] - walls[:, 0], axis=1).sum() == pytest.approx(cv2.arcLength(outline, True), 0.1)


def test_furniture_is_occupied_and_camera_path_is_free(room):
    scene, views = room
    grid = build_floor_mapper(views).build_plan([], {}).occupancy
    assert {get_cell(grid, scene.find_objects(label)[0].box.center) for label in ("table", "sofa")} == {OCCUPIED}
    assert {get_cell(grid, view.pose[:, 3]) for view in views} == {FREE}


def test_transient_obstacle_is_cleared(room):
    scene, views = room
    base = tour(scene)[0]
    person = Thing.make("person").apply_transform(base)
    person_views = render_views(scene.with_thing(person), [base @ make_planar_pose(-1, 0)])
    sample_points = person.box.center + np.random.default_rng(0).uniform(-0.2, 0.2, (200, 3))
    for input_views, expected_occupied in ((person_views, True), (views + person_views, False)):
        grid = build_floor_mapper(input_views).build_plan([], {}).occupancy
        assert any(get_cell(grid, point) == OCCUPIED for point in sample_points) == expected_occupied


def test_remove_view_undoes_add_view(room):
    _, views = room
    mapper = build_floor_mapper(views)
    before = plan_to_json(mapper)
    extra_views = [replace(view, pose=make_planar_pose(9, -4, -1.5, 1) @ view.pose) for view in views] + views[:5]
    for view in extra_views:
        mapper.add_view(view)
    assert plan_to_json(mapper) != before
    for view in extra_views:
        mapper.remove_view(replace(view, depth=view.depth.copy()))
    assert plan_to_json(mapper) == before
    for view in views:
        mapper.remove_view(view)
    assert plan_to_json(mapper) == plan_to_json(FloorMapper(FloorConfig()))
    assert mapper.height_m is None


def test_building_is_segmented_at_doorways():
    scene = generate_building(5, 4).placed(0, 0, 0, 0.4)
    truth = true_map(scene)
    plan = build_floor_mapper(render_views(scene)).build_plan(truth.objects, {})
    assert [region.name for region in plan.regions] == list(ROOM_TYPES)
    areas = [region.area_m2 for region in truth.floor.regions]
    assert [region.area_m2 for region in plan.regions] == pytest.approx(areas, rel=0.05)


def test_unentered_room_is_excluded():
    scene = generate_building(2, 2)
    first = true_map(scene).floor.regions[0]
    path = tour(scene)
    exit_index = next(index for index, pose in enumerate(path) if not contains_point(first, pose[:, 3]))
    plan = build_floor_mapper(render_views(scene, path[: exit_index - 4 : 2])).build_plan([], {})
    assert plan.area_m2 == pytest.approx(first.area_m2, rel=0.05)


def test_few_views_give_a_low_explored_fraction(room):
    scene, views = room
    plan = build_floor_mapper(views[:3]).build_plan([], {})
    assert plan.explored_fraction < 0.6
    assert plan.area_m2 < true_map(scene).floor.area_m2


def test_user_names_split_an_open_room(room):
    scene, views = room
    mapper = build_floor_mapper(views)
    names = {label: tuple(scene.find_objects(label)[0].box.center[:2]) for label in ("sofa", "table")}
    plan = mapper.build_plan([], names | {"garden": (500.0, 0.0)})
    assert {region.name for region in plan.regions} == set(names)
    assert all(contains_point(region, names[region.name]) for region in plan.regions)
    assert plan.area_m2 == pytest.approx(mapper.build_plan([], {}).area_m2, rel=0.03)


def test_default_names_are_distinct_and_need_clear_evidence():
    labels_by_room = [["bed"], ["bed"], ["chair"], ["sofa", "tv", "stove"], ["stove"], []]
    names = assign_room_names(labels_by_room, [None] * 5 + ["Kitchen"], ["Kitchen"])
    assert names == ["bedroom", "bedroom 2", "room 3", "room 4", "kitchen 2", "Kitchen"]


def test_table_is_not_the_floor_when_the_floor_has_no_depth(room):
    _, views = room
    heights = [transform_points(view.pose, view.camera.unproject_depth(view.depth))[..., 2] for view in views]
    views_without_floor = [replace(view, depth=view.depth * (z > 0.06)) for view, z in zip(views, heights, strict=True)]
    plan = build_floor_mapper(views_without_floor).build_plan([], {})
    assert plan.height_m is None
    assert plan.area_m2 == pytest.approx(build_floor_mapper(views).build_plan([], {}).area_m2, rel=0.05)


def test_views_without_depth_give_an_empty_plan(room):
    plan = build_floor_mapper([replace(room[1][0], depth=np.zeros((120, 160), np.float32))]).build_plan([], {})
    assert (plan.height_m, plan.area_m2, plan.regions) == (None, None, ())


def test_pose_beyond_the_extent_limit_is_rejected_without_changes(room):
    mapper = build_floor_mapper(room[1][:10])
    before = plan_to_json(mapper)
    with pytest.raises(InputError, match="poses"):
        mapper.add_view(replace(room[1][0], pose=make_planar_pose(1e5, 1e5)))
    assert plan_to_json(mapper) == before


def test_depth_outliers_do_not_enlarge_the_room(room):
    scene, views = room
    rng = np.random.default_rng(0)
    speckled = [
        replace(view, depth=np.where(rng.uniform(size=view.depth.shape) < 0.005, np.float32(6), view.depth))
        for view in views
    ]
    assert build_floor_mapper(speckled).build_plan([], {}).area_m2 == pytest.approx(
        true_map(scene).floor.area_m2, rel=0.03
    )


@pytest.mark.parametrize("seed", [0, 6])
def test_space_beyond_a_window_is_excluded(seed):
    scene = generate_room(seed, ROOM_TYPES[seed % 4], l_shaped=True)
    (window,) = scene.find_objects("window")
    views = [
        DepthView(frame.camera, frame.pose, np.where(frame.instances == window.id, 1.7 * frame.depth, frame.depth))
        for frame in film(scene, tour(scene)[::2], replace(RIG, pitch_deg=30))
    ]
    plan = build_floor_mapper(views).build_plan(true_map(scene).objects, {})
    assert plan.area_m2 == pytest.approx(true_map(scene).floor.area_m2, rel=0.03)


def test_rectangular_room_has_four_right_angles():
    (region,) = build_floor_mapper(render_views(generate_room(2).placed(0, 0, 0, 0.3))).build_plan([], {}).regions
    edges = np.roll(region.outline, -1, axis=0) - region.outline
    assert np.arctan2(edges[:, 1], edges[:, 0]) % (np.pi / 2) == pytest.approx([0.3] * 4, abs=0.01)
