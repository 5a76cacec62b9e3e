"""Vocabulary changes and searches, with a mock detector for which the sofa matches one given prompt."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
import pytest

from m2t_ros.cogmap.json_format import map_to_json
from m2t_ros.cogmap.model import Edit
from m2t_ros.config import Config
from m2t_ros.errors import MapFileError
from m2t_ros.mapping.session import MappingSession
from m2t_ros.perception.detector import Proposals
from m2t_ros.simulation.scene import Thing, make_planar_pose

from ground_truth_segmenter import GroundTruthSegmenter


class MockSegmenter(GroundTruthSegmenter):
    """Its one feature per proposal marks the sofa. Without `detects_sofa`, the sofa is a proposal without a mask."""

    def __init__(self, prompt, detects_sofa):
        super().__init__()
        self.detector = self.mask_predictor = self
        self.rescore_count = 0
        self._prompt = prompt
        self._detects_sofa = detects_sofa
        self._masks_by_box = {}

    def detect_instances(self, image, vocabulary, mask_shape):
        detections = super().detect_instances(image, vocabulary, mask_shape)
        is_sofa = detections.scores.argmax(axis=1) == vocabulary.index_by_name["sofa"]
        self._masks_by_box |= {
            box.tobytes(): mask for box, mask in zip(detections.boxes, detections.masks, strict=True)
        }
        has_mask = self._detects_sofa | ~is_sofa
        return replace(
            detections,
            boxes=detections.boxes[has_mask],
            scores=detections.scores[has_mask],
            masks=detections.masks[has_mask],
            proposals=Proposals(detections.boxes, is_sofa[:, None].astype(np.float32)),
        )

    def rescore_proposals(self, proposals, read_image, prompts):
        self.rescore_count += 1
        return proposals, 0.9 * proposals.features * (np.array(prompts) == self._prompt)

    def predict_masks(self, image, boxes, mask_shape):
        return np.array([self._masks_by_box[box.tobytes()] for box in boxes], bool).reshape(-1, *mask_shape)


@pytest.fixture
def sofa_room(scene):
    return replace(scene, objects=()).with_thing(scene.find_objects("sofa")[0])


@pytest.fixture
def arc(sofa_room):
    sofa_pose = sofa_room.objects[0].pose
    return [
        sofa_pose @ make_planar_pose(0, 0, 0, yaw) @ make_planar_pose(2.5, 0, 0, np.pi)
        for yaw in np.linspace(1.2, 1.9, 8)
    ]


@pytest.fixture
def map_sofa(sofa_room, arc, render_frames, run_mapper, tmp_path):
    def map_sofa(prompt="pallet", detects_sofa=False):
        session = MappingSession(Config(), tmp_path / "room.m2t", MockSegmenter(prompt, detects_sofa))
        run_mapper(render_frames(sofa_room, arc), session.mapper).update_map()
        session.save_map()
        return session

    return map_sofa


def list_labels(objects):
    return [map_object.label for map_object in objects]


@pytest.mark.parametrize("detects_sofa", [False, True])
def test_added_label_is_detected_in_old_keyframes_and_saved(map_sofa, detects_sofa):
    session = map_sofa(detects_sofa=detects_sofa)
    assert list_labels(session.mapper.cogmap.objects) == ["sofa"] * detects_sofa
    session.set_extra_labels(("pallet",))
    assert [(pallet.id, pallet.label) for pallet in session.mapper.update_map().objects] == [(1, "pallet")]
    session.save_map()
    resumed = MappingSession(Config(), session.map_file, session.mapper.segmenter, resume=True)
    assert list_labels(resumed.mapper.fusion.extract_objects()[0]) == ["pallet"]
    resumed.set_extra_labels(())
    assert list_labels(resumed.mapper.update_map().objects) == ["sofa"] * detects_sofa


def test_unusable_features_raise_map_file_error_and_change_nothing(map_sofa):
    session = map_sofa()
    before = map_to_json(session.mapper.cogmap)
    for keyframe in session.mapper.keyframes:
        keyframe.proposals = Proposals(keyframe.proposals.boxes, np.empty((len(keyframe.proposals.boxes), 0)))
    with pytest.raises(MapFileError, match="cannot score"):
        session.search_label("pallet", 60)
    with pytest.raises(MapFileError, match="cannot score"):
        session.set_extra_labels(("pallet",))
    assert session.extra_labels == () and map_to_json(session.mapper.update_map()) == before


@pytest.mark.parametrize("label", ["pallet", "pillar", "cable"])
def test_search_finds_unknown_labels_and_structure(map_sofa, label):
    assert list_labels(map_sofa(label).search_label(label, 60)) == [label]


def test_search_does_not_return_a_deleted_object(map_sofa):
    session = map_sofa(detects_sofa=True)
    (result,) = session.search_label("pallet", 60)
    session.edit_map(Edit("delete", result.id))
    assert session.search_label("pallet", 60) == []


def test_search_cache_is_valid_while_the_camera_is_stationary(map_sofa, sofa_room, arc, render_frames, run_mapper):
    session = map_sofa()
    frames = render_frames(sofa_room, [arc[0]] * 100)
    revision = run_mapper(frames[:70], session.mapper).update_map().revision
    session.search_label("pallet", 60)
    rescore_count = session.mapper.segmenter.rescore_count
    assert run_mapper(frames[70:], session.mapper).update_map().revision > revision
    assert list_labels(session.search_label("pallet", 60)) == ["pallet"]
    assert session.mapper.segmenter.rescore_count == rescore_count


def test_mapping_continues_during_a_search(map_sofa, sofa_room, arc, render_frames, run_mapper):
    session = map_sofa()
    segmenter = session.mapper.segmenter
    rescore_proposals = segmenter.rescore_proposals
    search_started = Event()
    mapping_finished = Event()

    def rescore_after_mapping(*arguments):
        search_started.set()
        assert mapping_finished.wait(60)
        return rescore_proposals(*arguments)

    segmenter.rescore_proposals = rescore_after_mapping
    with ThreadPoolExecutor() as pool:
        future = pool.submit(session.search_label, "pallet", 120)
        assert search_started.wait(60)
        frames = render_frames(sofa_room, arc)  # these replace the keyframes that are being searched
        assert run_mapper(frames, session.mapper).update_map().trajectory[0, 0] >= frames[0].stamp
        mapping_finished.set()
        assert list_labels(future.result()) == ["pallet"]


def test_person_is_reported_from_recent_keyframes_until_they_leave(map_sofa, sofa_room, arc, render_frames, run_mapper):
    session = map_sofa()
    assert session.search_label("person", 60) == []
    person = Thing.make("person").apply_transform(arc[4] @ make_planar_pose(1.6, 0))
    frames = render_frames(sofa_room.with_thing(person), arc)
    assert not run_mapper(frames, session.mapper).update_map().objects
    (detection,) = session.search_label("person", 60)
    assert detection.confidence > 0.5
    assert np.linalg.norm(detection.box.center[:2] - person.box.center[:2]) < 0.3
    later_frames = [
        replace(frame, stamp=frames[-1].stamp + 5 + index) for index, frame in enumerate(render_frames(sofa_room, arc))
    ]
    run_mapper(later_frames, session.mapper).update_map()
    assert session.search_label("person", 60) == []
