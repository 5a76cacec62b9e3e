from dataclasses import replace

import cv2
import numpy as np
import pytest

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import transform_points
from m2t_ros.mapping.frontend.gravity_alignment import rotate_frame_upright
from m2t_ros.simulation.scene import Thing, make_planar_pose
from m2t_ros.simulation.truth import true_map

from object_comparison import compare_objects


def test_each_object_is_mapped_once_at_its_true_position(scene, render_frames, run_mapper):
    frames = render_frames(scene)
    comparison = compare_objects(run_mapper(frames).update_map().objects, true_map(scene, frames).objects)
    assert not comparison.false_positives
    assert not [missed.label for missed in comparison.false_negatives if missed.box.size.max() > 0.3]
    assert np.median(comparison.center_errors_m) < 0.04
    assert np.median([abs(mapped.first_seen - true.first_seen) for mapped, true in comparison.matches]) < 0.5


def test_mapping_is_independent_of_the_map_frame_origin(scene, path, render_frames, run_mapper):
    offset = (310, -120, 7.5, 0.6)
    distant_scene = scene.placed(*offset)
    frames = render_frames(distant_scene, [make_planar_pose(*offset) @ pose for pose in path])
    cogmap = run_mapper(frames).update_map()
    assert compare_objects(cogmap.objects, true_map(distant_scene).objects).f1 > 0.9
    assert cogmap.floor.height_m == pytest.approx(7.5, abs=0.02)


def test_mapping_is_deterministic(scene, render_frames, run_mapper):
    frames = render_frames(scene)[:60]
    assert map_to_json(run_mapper(frames).update_map()) == map_to_json(run_mapper(frames).update_map())


def test_only_update_map_changes_the_published_map(scene, path, render_frames, run_mapper):
    mapper = run_mapper(render_frames(scene, path[:20]))
    assert mapper.cogmap.revision == 0 and not mapper.keyframes
    cogmap = mapper.update_map()
    assert cogmap.objects and cogmap.revision == 1
    assert mapper.cogmap is cogmap and mapper.update_map() is cogmap


def test_configured_confidence_threshold_filters_objects(scene, path, render_frames, run_mapper):
    frames = render_frames(scene, path[:20])
    confidences = [map_object.confidence for map_object in run_mapper(frames).update_map().objects]
    threshold = (min(confidences) + max(confidences)) / 2
    filtered = run_mapper(frames, confidence={"min_object_confidence": threshold}).update_map().objects
    assert 0 < len(filtered) < len(confidences)
    assert all(map_object.confidence >= threshold for map_object in filtered)


def test_object_ids_are_stable_while_the_map_grows(scene, render_frames, run_mapper):
    frames = render_frames(scene)
    mapper = run_mapper([])
    published_objects = []
    for start in range(0, len(frames), 10):
        published_objects += run_mapper(frames[start : start + 10], mapper).update_map().objects
    final_boxes = {object_id: final.box for final in mapper.cogmap.objects for object_id in (final.id, *final.aliases)}
    assert published_objects
    for published in published_objects:
        assert final_boxes[published.id].contains_points(published.observed.center, 0.15)


@pytest.mark.parametrize("roll_deg", [90, 180, -90])
def test_rolled_camera_frame_is_rotated_upright(scene, path, render_frames, roll_deg):
    frame = render_frames(scene, path[:1], roll_deg=roll_deg)[0]
    upright = rotate_frame_upright(frame)
    assert upright.pose[2, 1] < -0.9  # the image's y axis points down
    points = transform_points(frame.pose, frame.camera.unproject_depth(frame.depth))
    upright_points = transform_points(upright.pose, upright.camera.unproject_depth(upright.depth))
    turn_count = next(count for count in range(4) if np.array_equal(np.rot90(frame.depth, count), upright.depth))
    assert np.allclose(np.rot90(points, turn_count), upright_points, atol=1e-4)
    assert np.array_equal(np.rot90(frame.color, turn_count), upright.color)


def remove_object_depth(frame):
    """Imitate a sensor on black objects: only a few of their pixels have depth, which is that of the background."""
    is_valid = np.random.default_rng(0).random(frame.depth.shape) < 0.1
    background_depth = cv2.dilate(frame.depth, np.ones((5, 5))) * is_valid
    return replace(frame, read_depth=lambda: np.where(frame.instances >= 0, background_depth, frame.depth))


def test_adjacent_chairs_without_depth_are_triangulated_separately(scene, render_frames, run_mapper):
    x, y = scene.rooms[0].outline.mean(axis=0)
    chairs = replace(scene, objects=())
    for index in range(3):
        chairs = chairs.with_thing(Thing.make("chair").at(x + 0.6 * (index - 1), y))
    yaws = np.linspace(0.8, 2.4, 30)
    arc = [make_planar_pose(x - 1.9 * np.cos(yaw), y - 1.9 * np.sin(yaw), 0, yaw) for yaw in yaws]

    mapper = run_mapper(map(remove_object_depth, render_frames(chairs, arc)))
    before = mapper.update_map()
    comparison = compare_objects(before.objects, true_map(chairs).objects)
    assert comparison.f1 == 1 and max(comparison.center_errors_m) < 0.2
    assert not before.changes

    after = run_mapper(map(remove_object_depth, render_frames(chairs.without(1), arc)), mapper).update_map()
    assert compare_objects(after.objects, true_map(chairs.without(1)).objects).f1 == 1


def test_objects_have_an_observed_and_a_completed_box(scene, render_frames, run_mapper):
    objects = run_mapper(render_frames(scene)).update_map().objects
    assert any(map_object.box.size.prod() > 1.2 * map_object.observed.size.prod() for map_object in objects)
    assert all(map_object.box.contains_points(map_object.observed.center, 0.05) for map_object in objects)


def test_stationary_camera_stops_adding_keyframes_but_updates_last_seen(scene, path, render_frames, run_mapper):
    frames = render_frames(scene, [path[0]] * 100)
    cogmap = run_mapper(frames).update_map()
    assert cogmap.objects and len(cogmap.trajectory) == 4
    assert all(frames[-1].stamp - map_object.last_seen < 1.1 for map_object in cogmap.objects)


def test_blurred_frame_is_skipped_for_the_next_frame(scene, path, render_frames, run_mapper):
    frames = render_frames(scene, [path[0] @ make_planar_pose(0, 0, 0, np.radians(3 * step)) for step in range(40)])
    keyframe_stamps = set(run_mapper(frames).update_map().trajectory[:, 0])
    index = [index for index, frame in enumerate(frames) if frame.stamp in keyframe_stamps][5]
    blurred_image = cv2.GaussianBlur(frames[index].color, (0, 0), 3)
    frames[index] = replace(frames[index], read_color=lambda: blurred_image)
    keyframe_stamps = set(run_mapper(frames).update_map().trajectory[:, 0])
    assert frames[index].stamp not in keyframe_stamps
    assert frames[index + 1].stamp in keyframe_stamps


def test_depth_in_millimetres_is_rejected(scene, path, render_frames, run_mapper):
    frame = render_frames(scene, path[:1])[0]
    with pytest.raises(InputError, match="units"):
        run_mapper([replace(frame, read_depth=lambda: frame.depth * 1000)])
