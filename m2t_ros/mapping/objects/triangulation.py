"""Refines estimated depth: scales an observation's points along their rays until they meet the other views' masks."""

from collections.abc import Sequence

import numpy as np

from m2t_ros.geometry.pose import Array, transform_points
from m2t_ros.mapping.keyframes.keyframe import Observation, check_mask_coverage

DEPTH_SCALES = np.geomspace(0.6, 2.6, 32, dtype=np.float32)  # candidate factors for the estimated depth
SCALE_PRIOR_COSTS = 0.25 * np.abs(np.log(DEPTH_SCALES))  # without a baseline all scales fit, and this selects 1
SAMPLE_POINT_COUNT = 12
INVERSE_TEMPERATURE = 30.0
MIN_NORMALIZING_SCORE = 0.1


def triangulate_observations(observations: Sequence[Observation]) -> list[Array]:
    """Return each observation's points in the map frame. Those with estimated depth (at least one) are rescaled."""
    estimated = [observation for observation in observations if observation.is_estimated]
    candidate_points = np.concatenate([_sweep_depth_scales(observation) for observation in estimated])
    visibility, on_mask = check_mask_coverage(observations, candidate_points)
    is_inlier = on_mask & (visibility.visible | visibility.in_free_space)
    is_inlier = is_inlier.reshape(len(observations), len(estimated), SAMPLE_POINT_COUNT, len(DEPTH_SCALES))
    inlier_counts = is_inlier.sum(axis=2, dtype=np.uint8)
    # An observation does not vote on its own scale.
    weights = np.array([[voter.score * (voter is not target) for target in estimated] for voter in observations])
    scores = np.einsum("oe,oes->es", weights / weights.sum(axis=0), inlier_counts) / SAMPLE_POINT_COUNT
    normalized_scores = scores / np.maximum(scores.max(axis=1, keepdims=True), MIN_NORMALIZING_SCORE)
    posterior = np.exp(INVERSE_TEMPERATURE * (normalized_scores - SCALE_PRIOR_COSTS))
    mean_scales = posterior @ DEPTH_SCALES / posterior.sum(axis=1)
    scales = dict(zip(estimated, mean_scales.tolist(), strict=True))
    return [
        transform_points(observation.keyframe.view.pose, observation.local_points * scales.get(observation, 1.0))
        for observation in observations
    ]


def _sweep_depth_scales(observation: Observation) -> Array:
    """Return (SAMPLE_POINT_COUNT * scales, 3): sample points at each of DEPTH_SCALES, in the map frame."""
    indices = np.arange(SAMPLE_POINT_COUNT) * len(observation.local_points) // SAMPLE_POINT_COUNT
    local_points = observation.local_points[indices][:, None] * DEPTH_SCALES[:, None]
    return transform_points(observation.keyframe.view.pose, local_points.reshape(-1, 3))
