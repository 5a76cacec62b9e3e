import pytest

from m2t_ros.config import AssociationConfig
from m2t_ros.mapping.objects.tracker import Tracker


def associate_keyframes(*keyframes, **settings):
    tracker = Tracker(AssociationConfig(**settings))
    for index, keyframe in enumerate(keyframes):
        tracker.associate_observations(keyframe, keyframes[:index])
    return tracker


def test_masks_are_linked_across_a_camera_translation(make_keyframe):
    first = make_keyframe(("chair", 40, 70), ("chair", 90, 120))
    second = make_keyframe(("chair", 65, 95), ("chair", 15, 45), camera_x_m=0.5)  # 25 pixels, in reverse order
    tracker = associate_keyframes(first, second)
    assert tracker.get_tracks([second]) == tracker.get_tracks([first])[::-1]


def test_iou_is_restricted_to_the_covisible_part(make_keyframe):
    first = make_keyframe(("sofa", 10, 110))
    second = make_keyframe(("sofa", 0, 25), camera_x_m=1.7)  # three quarters of the sofa are outside the image
    assert len(associate_keyframes(first, second).get_tracks([first, second])) == 1


@pytest.mark.parametrize(("min_link_iou", "expected_track_count"), [(0.3, 2), (0.1, 1)])
def test_small_overlap_starts_a_new_track(make_keyframe, min_link_iou, expected_track_count):
    keyframes = [make_keyframe(("chair", 20, 60)), make_keyframe(("chair", 46, 86))]  # IoU 0.21
    tracker = associate_keyframes(*keyframes, min_link_iou=min_link_iou)
    assert len(tracker.get_tracks(keyframes)) == expected_track_count


@pytest.mark.parametrize(("label", "expected_track_count"), [("chair", 1), ("table", 2)])
def test_label_mismatch_prevents_a_marginal_link(make_keyframe, label, expected_track_count):
    keyframes = [make_keyframe(("chair", 20, 60)), make_keyframe((label, 34, 74))]  # IoU 0.48
    assert len(associate_keyframes(*keyframes).get_tracks(keyframes)) == expected_track_count


def test_track_takes_only_its_best_observation_per_keyframe(make_keyframe):
    first = make_keyframe(("chair", 20, 80))
    second = make_keyframe(("chair", 20, 56), ("chair", 20, 80))
    tracker = associate_keyframes(first, second)
    (track,) = tracker.get_tracks([first])
    assert track.observations == (first.observations[0], second.observations[1])


def test_observation_that_matches_two_tracks_merges_them(make_keyframe):
    keyframes = [make_keyframe(("sofa", 20, 80)), make_keyframe(("sofa", 60, 120)), make_keyframe(("sofa", 20, 120))]
    tracker = associate_keyframes(*keyframes[:2])
    left, right = tracker.get_tracks(keyframes[:2])
    left.history.object_ids = [7]
    right.history.object_ids = [3]
    tracker.associate_observations(keyframes[2], keyframes[:2])
    (merged,) = tracker.get_tracks(keyframes)
    assert merged.history.object_ids == [3, 7]
    assert (merged.history.first_seen, merged.history.last_seen) == (0, 2)


def test_tracks_with_separate_masks_in_one_keyframe_are_not_merged(make_keyframe):
    keyframes = [make_keyframe(("sofa", 20, 80), ("sofa", 60, 120)), make_keyframe(("sofa", 20, 120))]
    assert len(associate_keyframes(*keyframes).get_tracks(keyframes)) == 2


def test_removed_track_takes_no_observations(make_keyframe):
    first = make_keyframe(("chair", 20, 60))
    second = make_keyframe(("chair", 20, 60))
    tracker = associate_keyframes(first)
    tracker.get_tracks([first])[0].removed_at_keyframe_id = first.id
    tracker.associate_observations(second, [first])
    assert len(tracker.get_tracks([first, second])) == 2


def test_removing_observations_marks_the_track_dirty_and_updates_its_summary(make_keyframe):
    first = make_keyframe(("chair", 20, 60))
    second = make_keyframe(("chair", 20, 60))
    tracker = associate_keyframes(first, second)
    (track,) = tracker.pop_dirty_tracks()
    assert len(track.sorted_observations) == 2 and not tracker.pop_dirty_tracks()
    tracker.remove_observations(first)
    assert tracker.pop_dirty_tracks() == [track]
    assert track.sorted_observations == second.observations
    assert track.history.first_seen == first.stamp
