"""Searches the stored keyframes for a label that the map does not contain.

The stored detector proposals are rescored for the label, and the matches are fused in a temporary `ObjectFusion`.
"""

import threading
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from m2t_ros.cogmap.edits import list_deleted_objects
from m2t_ros.cogmap.model import CogMap, MapObject, ObjectSearch
from m2t_ros.cogmap.store import MapFile
from m2t_ros.config import Config
from m2t_ros.geometry.pose import Array, transform_points
from m2t_ros.mapping.deadline import Deadline
from m2t_ros.mapping.fusion import ObjectFusion
from m2t_ros.mapping.keyframes.database import KeyframeDatabase
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation
from m2t_ros.mapping.objects.classification import LabelPrior
from m2t_ros.mapping.objects.dynamic_objects import find_dynamic_objects
from m2t_ros.mapping.objects.suppression import compute_containment_ratios
from m2t_ros.mapping.rescoring import back_project_detections, score_proposals
from m2t_ros.mapping.serialization import MapSerializer
from m2t_ros.perception.instance_segmentation import Detections, InstanceSegmenter, apply_nms
from m2t_ros.taxonomy.vocabulary import Vocabulary, normalize_label

MAX_CACHED_LABELS = 256
LOCK_POLL_PERIOD_S = 0.1
SEARCH_OBJECT_ID_OFFSET = 1_000_000  # added to the ids of objects that the map itself does not contain
MIN_SCORE = 0.03
MAX_ALTERNATIVE_SCORE_RATIO = 4.0  # a box is rejected if another category scores this many times higher
MAX_DETECTIONS_PER_KEYFRAME = 12
MAX_MASKS_PER_POSITION = 4
POSITION_RADIUS_M = 0.5
MIN_MATCH_CONTAINMENT = 0.3  # mutual, between a search result and the mapped object that it is identified with
# An unknown label can be a synonym of a category in the vocabulary, so it does not have to outscore that category.
KNOWN_LABEL_PRIOR_FACTOR = 2.0
UNKNOWN_LABEL_PRIOR_FACTOR = 10.0


@dataclass(frozen=True, eq=False)
class SearchDetection:
    """A stored proposal that matches the searched label."""

    keyframe: Keyframe
    box: Array
    scores: Array  # per category
    observation: Observation | None  # the keyframe's observation of the same box, which already has a mask

    @cached_property
    def position(self) -> Array:
        """The box centre at the box's median depth, in the map frame."""
        view = self.keyframe.view
        left, top, right, bottom = (self.box * np.tile([view.camera.width, view.camera.height], 2)).astype(int)
        depths = self.keyframe.surface[top : bottom + 1, left : right + 1]
        depth = np.median(depths[depths > 0]) if depths.any() else 0.0
        return transform_points(view.pose, view.camera.compute_rays((left + right) / 2, (top + bottom) / 2) * depth)


class KeyframeSearch:
    """Searches snapshots of a map, from any thread. Results are cached until a keyframe is added, moved or removed."""

    def __init__(self, segmenter: InstanceSegmenter, config: Config) -> None:
        self._segmenter = segmenter
        self._config = config
        self._lock = threading.Lock()  # one search at a time, so that the networks remain available for mapping
        self._cache_key: tuple[tuple[str, ...], tuple[DepthView, ...]] = ((), ())
        self._candidates_by_label: dict[str, Sequence[MapObject]] = {}

    def search_label(
        self, label: str, cogmap: CogMap, keyframes: Sequence[Keyframe], deadline: Deadline
    ) -> list[MapObject]:
        """Return the objects that `keyframes` show for `label`, by descending confidence.

        Low-confidence results are included. A result that coincides with an object of `cogmap` has that object's id.
        For a person or a pet, the result is the most recent detections.

        Raises:
            TimeoutError: `deadline` has expired.
            MapFileError: The keyframes' stored features do not fit the detector.
        """
        label = normalize_label(label)
        keyframes = [copy(keyframe) for keyframe in keyframes]  # the mapping thread may move or cull the originals
        map_vocabulary = Vocabulary(cogmap.vocabulary)
        category_index = map_vocabulary.index_by_name.get(label)
        if category_index is not None and map_vocabulary.categories[category_index].role == "passing":
            detections = find_dynamic_objects(keyframes, label, category_index, self._config.confidence)
            return [replace(detection, id=SEARCH_OBJECT_ID_OFFSET + detection.id) for detection in detections]
        is_known_label = category_index is not None
        while not self._lock.acquire(timeout=LOCK_POLL_PERIOD_S):
            deadline.raise_if_expired()
        try:
            cache_key = (cogmap.vocabulary, tuple(keyframe.view for keyframe in keyframes))
            if cache_key != self._cache_key or len(self._candidates_by_label) >= MAX_CACHED_LABELS:
                self._cache_key = cache_key
                self._candidates_by_label = {}
            if label not in self._candidates_by_label:
                factor = KNOWN_LABEL_PRIOR_FACTOR if is_known_label else UNKNOWN_LABEL_PRIOR_FACTOR
                self._candidates_by_label[label] = _fuse_detections(
                    LabelPrior(label, factor, deadline), cogmap, keyframes, self._segmenter, self._config
                )
            candidates = self._candidates_by_label[label]
        finally:
            self._lock.release()
        return _match_to_map(candidates, cogmap, label, is_known_label)


def create_file_search(path: Path) -> ObjectSearch:
    """Return a search function for the map file at `path`. Its first call loads the models and the keyframes."""

    @cache
    def load_search_inputs() -> tuple[KeyframeSearch, CogMap, list[Keyframe]]:
        serializer = MapSerializer(MapFile(path))
        config = Config(models=serializer.load_provenance().models)
        search = KeyframeSearch(InstanceSegmenter(config.models, config.detection), config)
        with serializer.file.read_snapshot():
            return search, serializer.file.load_map(), serializer.load_keyframes()

    def search_label(label: str, timeout_s: float) -> list[MapObject]:
        deadline = Deadline(timeout_s)
        search, cogmap, keyframes = load_search_inputs()
        return search.search_label(label, cogmap, keyframes, deadline)

    return search_label


def _fuse_detections(
    prior: LabelPrior, cogmap: CogMap, keyframes: Sequence[Keyframe], segmenter: InstanceSegmenter, config: Config
) -> Sequence[MapObject]:
    """Return the objects of a temporary map that is built from the detections of `prior.label` alone."""
    vocabulary = Vocabulary([*cogmap.vocabulary, prior.label])
    database = KeyframeDatabase()
    detections = []
    for keyframe in keyframes:
        prior.deadline.raise_if_expired()
        database.add_keyframe(keyframe)
        detections += _rescore_keyframe(keyframe, prior.label, vocabulary, segmenter)
    selected = _select_for_segmentation(detections, vocabulary.index_by_name[prior.label])

    fusion = ObjectFusion(vocabulary, segmenter.classifier, config, prior)
    detecting_keyframes = {detection.keyframe for detection in detections}
    positions = np.reshape([detection.position for detection in detections], (-1, 3))
    relevant_keyframes = detecting_keyframes.union(database.find_observing_keyframes(positions))
    for keyframe in sorted(relevant_keyframes, key=lambda keyframe: keyframe.id):
        prior.deadline.raise_if_expired()
        if keyframe in selected:
            fusion.integrate_keyframe(
                _create_search_keyframe(selected[keyframe], vocabulary, segmenter, cogmap.floor.height_m)
            )
        elif keyframe not in detecting_keyframes:  # negative evidence: a missed detection, or a removal
            fusion.integrate_keyframe(replace(keyframe, observations=[]))
    objects, _ = fusion.extract_objects()
    return objects


def _rescore_keyframe(
    keyframe: Keyframe, label: str, vocabulary: Vocabulary, segmenter: InstanceSegmenter
) -> list[SearchDetection]:
    boxes, scores = score_proposals(keyframe, vocabulary, segmenter)
    label_scores = scores[:, vocabulary.index_by_name[label]]
    is_competitive = label_scores * MAX_ALTERNATIVE_SCORE_RATIO > scores.max(axis=1)
    indices = apply_nms(boxes, label_scores * is_competitive, MIN_SCORE)[:MAX_DETECTIONS_PER_KEYFRAME]
    observations_by_box = {observation.box.tobytes(): observation for observation in keyframe.observations}
    return [
        SearchDetection(keyframe, box, box_scores, observations_by_box.get(box.tobytes()))
        for box, box_scores in zip(boxes[indices], scores[indices], strict=True)
    ]


def _select_for_segmentation(
    detections: Iterable[SearchDetection], label_index: int
) -> dict[Keyframe, list[SearchDetection]]:
    """Return every detection that has a mask, and the best few others per position, as new masks are slow."""
    selected: dict[Keyframe, list[SearchDetection]] = {}
    positions = np.empty((0, 3))
    ranked = sorted(detections, key=lambda detection: (detection.observation is None, -detection.scores[label_index]))
    for detection in ranked:
        nearby_count = np.count_nonzero(np.linalg.norm(positions - detection.position, axis=1) < POSITION_RADIUS_M)
        if detection.observation or nearby_count < MAX_MASKS_PER_POSITION:
            selected.setdefault(detection.keyframe, []).append(detection)
            positions = np.vstack([positions, detection.position])
    return selected


def _create_search_keyframe(
    detections: Sequence[SearchDetection],
    vocabulary: Vocabulary,
    segmenter: InstanceSegmenter,
    floor_height_m: float | None,
) -> Keyframe:
    """Return a copy of the detections' common keyframe whose only observations are `detections`."""
    keyframe = detections[0].keyframe
    view = keyframe.view
    image = keyframe.decode_image()
    unmasked_boxes = np.array([detection.box for detection in detections if not detection.observation])
    new_masks = iter(segmenter.mask_predictor.predict_masks(image, unmasked_boxes, view.depth.shape))
    masks = [detection.observation.mask if detection.observation else next(new_masks) for detection in detections]
    instances = Detections(
        boxes=np.array([detection.box for detection in detections]),
        scores=np.array([detection.scores for detection in detections]),
        masks=np.array(masks),
        proposals=keyframe.proposals,
    )
    return back_project_detections(keyframe, image, instances, vocabulary, floor_height_m)


def _match_to_map(candidates: Iterable[MapObject], cogmap: CogMap, label: str, is_known_label: bool) -> list[MapObject]:
    """Return `candidates` by descending confidence, each replaced by the mapped object that it coincides with."""
    deleted_objects = list_deleted_objects(cogmap)
    results: dict[int, MapObject] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.confidence):
        match = _find_matching_object(candidate, [*cogmap.objects, *deleted_objects])
        if match in deleted_objects:
            continue
        if match is None:
            result = replace(candidate, id=SEARCH_OBJECT_ID_OFFSET + candidate.id, aliases=())
        elif is_known_label and match.label != label:
            continue  # mapping has already evaluated this label for the object, and selected another
        else:
            result = replace(match, label=label, confidence=candidate.confidence)
        results.setdefault(result.id, result)
    return list(results.values())


def _find_matching_object(candidate: MapObject, objects: Sequence[MapObject]) -> MapObject | None:
    def compute_mutual_containment(map_object: MapObject) -> float:
        return min(compute_containment_ratios(candidate.box, map_object.box))

    best = max(objects, key=compute_mutual_containment, default=None)
    return best if best and compute_mutual_containment(best) > MIN_MATCH_CONTAINMENT else None
