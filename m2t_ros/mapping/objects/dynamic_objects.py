"""Reports people and pets from the most recent keyframes. They move, so they never become objects of the map."""

from collections.abc import Sequence

from m2t_ros.cogmap.model import MapObject
from m2t_ros.config import ConfidenceConfig
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation
from m2t_ros.mapping.objects.box_fitting import fit_upright_box
from m2t_ros.mapping.objects.confidence import ConfidenceFeatures, compute_confidence
from m2t_ros.mapping.objects.suppression import compute_containment_ratios

MIN_DYNAMIC_OBJECT_SCORE = 0.15
MAX_AGE_S = 30.0  # relative to the newest keyframe
MAX_FREE_FRACTION = 0.5  # of a detection's points in a later keyframe; above it, the object has left
MAX_CONTAINMENT = 0.5  # between two detections of separate objects


def find_dynamic_objects(
    keyframes: Sequence[Keyframe], label: str, category_index: int, config: ConfidenceConfig
) -> list[MapObject]:
    """Return the detections of one category in the newest recent keyframe that has any, most confident first.

    One keyframe cannot count a moving object twice. The result is a lower bound, and an empty one proves no absence.
    """
    newest_first = sorted(keyframes, key=lambda keyframe: -keyframe.stamp)
    recent = [keyframe for keyframe in newest_first if newest_first[0].stamp - keyframe.stamp <= MAX_AGE_S]
    detections = [_select_detections(keyframe, category_index) for keyframe in recent]
    view_count = sum(map(bool, detections))
    if not view_count:
        return []
    index = next(index for index, observations in enumerate(detections) if observations)
    objects: list[MapObject] = []
    for observation in sorted(detections[index], key=lambda observation: -observation.score):
        points = observation.points
        if any(
            later.view.check_visibility(points).in_free_space.mean() > MAX_FREE_FRACTION for later in recent[:index]
        ):
            continue
        box = fit_upright_box(points)
        if any(max(compute_containment_ratios(box, other.box)) > MAX_CONTAINMENT for other in objects):
            continue
        features = ConfidenceFeatures(observation.score, box.size.max(), view_count, float(observation.is_estimated))
        confidence = round(compute_confidence(features, config), 3)
        stamp = observation.keyframe.stamp
        objects.append(MapObject(len(objects) + 1, label, box, box, confidence, first_seen=stamp, last_seen=stamp))
    return sorted(objects, key=lambda map_object: -map_object.confidence)


def _select_detections(keyframe: Keyframe, category_index: int) -> list[Observation]:
    return [
        observation
        for observation in keyframe.observations
        if observation.score > MIN_DYNAMIC_OBJECT_SCORE and observation.scores.argmax() == category_index
    ]
