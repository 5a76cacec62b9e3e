"""Evaluates a candidate relative to the other candidates: the middle one, the one at the end, one of three."""

import numpy as np

from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.grounding.candidates import Candidates, ConstraintScores
from m2t_ros.reasoning.spatial.box_array import BoxArray
from m2t_ros.reasoning.spatial.relations import score_upper_bound

MAX_PEER_COUNT = 24
MIN_PEER_WEIGHT = 0.15  # relative to the best candidate
MAX_GROUP_SPACING_M = 3.0


def select_peers(candidates: Candidates) -> Candidates:
    """Return the most probable candidates, which form the group."""
    return candidates[candidates.relative_weight > MIN_PEER_WEIGHT].sort_by_weight()[:MAX_PEER_COUNT]


def evaluate_group_middle(candidates: Candidates, peers: Candidates) -> ConstraintScores:
    """Return the scores for lying between two of `peers`, or near their centroid."""
    flanked = _score_flanked(candidates, peers)
    centroid_distances = np.abs(candidates.boxes.xy - peers.boxes.xy.mean())
    central = score_upper_bound(centroid_distances, np.abs(peers.boxes.xy.std()) + 0.05)
    return ConstraintScores(np.maximum(flanked**0.5, 0.3 * central), (flanked + 0.05) * central)


def evaluate_group_end(candidates: Candidates, peers: Candidates) -> ConstraintScores:
    """Return the scores for not lying between two of `peers`."""
    return ConstraintScores(1 - _score_flanked(candidates, peers) ** 0.5)


def evaluate_group_size(candidates: Candidates, size: int) -> ConstraintScores:
    """Return the scores for belonging to a cluster of `size` candidates, with the next one clearly farther away."""
    peers = select_peers(candidates)
    if len(peers) < size:
        return ConstraintScores(np.full(len(candidates), 0.4))
    distances = np.sort(np.abs(candidates.boxes.xy[:, None] - peers.boxes.xy), axis=1) + 0.1
    farthest_member = distances[:, size - 1]
    nearest_nonmember = distances[:, size] if len(peers) > size else np.inf
    separated = score_upper_bound(farthest_member / nearest_nonmember, 0.85, 4)
    compact = score_upper_bound(farthest_member - 2 * size * candidates.boxes.half_length, MAX_GROUP_SPACING_M)
    degree = separated * compact
    return ConstraintScores(degree, degree + 0.1)


def _score_flanked(candidates: Candidates, peers: Candidates) -> Array:
    """Return the degree to which two nearby peers lie in opposite directions, horizontally or vertically."""
    directions = _get_centers(peers.boxes) - _get_centers(candidates.boxes)[:, None]
    distances = np.linalg.norm(directions, axis=-1)
    directions /= distances[..., None] + 1e-6
    peer_weight = peers.relative_weight * score_upper_bound(distances, MAX_GROUP_SPACING_M) * (distances > 0)
    opposition = np.maximum(-directions @ directions.swapaxes(1, 2), 0)
    return np.asarray((opposition * peer_weight[:, None] * peer_weight[..., None]).max(axis=(1, 2)))


def _get_centers(boxes: BoxArray) -> Array:
    return np.column_stack([boxes.xy.real, boxes.xy.imag, boxes.center_z])
