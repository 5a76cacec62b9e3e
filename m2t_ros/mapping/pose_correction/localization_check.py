"""Verifies that the robot's map frame is the frame of a saved map, before and while views are fused into it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from m2t_ros.cogmap.model import MapWarning
from m2t_ros.geometry.pose import Array, Pose, make_pose
from m2t_ros.mapping.fusion import ObjectFusion
from m2t_ros.mapping.keyframes.depth_view import DepthView, check_visibility_in_views, count_inliers_and_conflicts
from m2t_ros.mapping.keyframes.keyframe import Keyframe
from m2t_ros.mapping.objects.tracker import Track

# A wall is consistent with any shift along it, so the reported pose must fit better than each of these offsets.
HORIZONTAL_OFFSETS_M = [(0.4 * np.cos(angle), 0.4 * np.sin(angle), 0) for angle in np.arange(8) * np.pi / 4]
TEST_OFFSETS_M = [*HORIZONTAL_OFFSETS_M, (0, 0, 0.2), (0, 0, -0.2)]
MIN_VIEW_COUNT = 3
WINDOW_SIZE = 16
REFERENCE_VIEW_COUNT = 4
MIN_COMMON_POINTS = 200  # between a view and its reference views
MAX_CONFLICT_RATIO = 0.2
MAX_CONFIRMED_CONFLICT_RATIO = 0.5  # of one view after confirmation; moved furniture causes less
MIN_CONFLICT_MARGIN = 0.02  # by which the best offset's conflict ratio must exceed the reported pose's
MIN_CONFIRMED_OBJECTS = 2  # because empty corners of a room all look alike
MIN_SOLID_SIZE_M = 0.15

UNVERIFIED_REASON = "The saved map is continued once the camera shows some of the furniture that is in it."
CONFLICT_REASON = (
    "What the camera shows does not agree with the saved map, which is left as it is. "
    "Check the robot's initial pose, or give a new map_file."
)
LOST_WARNING = MapWarning(
    "lost_localization",
    "The robot's pose stopped agreeing with the saved map, and views were not fused meanwhile. Check the localisation.",
)


@dataclass(frozen=True, eq=False)
class ViewConsistency:
    """How one view compares with the saved map."""

    counts: Array  # inliers and conflicts: at the reported pose, and then at each of TEST_OFFSETS_M
    present_tracks: set[Track]
    absent_tracks: set[Track]


class LocalizationCheck:
    """Accumulates views until they confirm the pose. `rejection_reason` is then empty until a view contradicts it."""

    def __init__(self, saved_map: ObjectFusion) -> None:
        self._first_new_keyframe_id = saved_map.next_keyframe_id
        self._was_confirmed = False
        self._window: deque[ViewConsistency] = deque(maxlen=WINDOW_SIZE)
        self.replace_map(saved_map)
        self.rejection_reason = UNVERIFIED_REASON if saved_map.keyframes else ""

    @property
    def is_lost(self) -> bool:
        """Whether the pose was confirmed earlier, and now conflicts with the saved map."""
        return self._was_confirmed and self.rejection_reason == CONFLICT_REASON

    def replace_map(self, saved_map: ObjectFusion) -> None:
        """Continue with `saved_map`, which has the same keyframes, and discard the accumulated views."""
        self._saved_map = saved_map
        self._solid_tracks = set(filter(self._is_solid, saved_map.get_tracks(saved_map.keyframes.values())))
        self._window.clear()

    def check_view(self, view: DepthView, uncorrected_pose: Pose | None = None) -> None:
        """Compare `view` with the saved map, and update `rejection_reason`.

        `uncorrected_pose` is given if the localiser has just moved the view from that pose.
        """
        if not self._first_new_keyframe_id:  # there is no saved map
            return
        if not self.rejection_reason:
            self._was_confirmed = True
            if not self._contradicts_map(view, uncorrected_pose):
                return
            self.rejection_reason = UNVERIFIED_REASON if uncorrected_pose is None else CONFLICT_REASON
            self.replace_map(self._saved_map)
        covisible = self._find_saved_keyframes(view)
        if not covisible:
            return
        counts = _count_consistency_at_offsets(
            view, [keyframe.view for keyframe in covisible[:REFERENCE_VIEW_COUNT]], TEST_OFFSETS_M
        )
        if counts[0].sum() < MIN_COMMON_POINTS:
            return
        consistency = ViewConsistency(counts, set(), set())
        for track in self._solid_tracks.intersection(self._saved_map.get_tracks(covisible)):
            visibility = view.check_visibility(track.sample_points)
            free_fraction = visibility.in_free_space.mean()
            if visibility.depth_consistent.mean() > 0.4 > free_fraction:
                consistency.present_tracks.add(track)
            if free_fraction > 0.5:
                consistency.absent_tracks.add(track)
        self._window.append(consistency)
        if len(self._window) >= MIN_VIEW_COUNT:
            self.rejection_reason = self._get_rejection_reason()

    def _find_saved_keyframes(self, view: DepthView) -> list[Keyframe]:
        covisible = self._saved_map.find_covisible_keyframes(view)
        return [keyframe for keyframe in covisible if keyframe.id < self._first_new_keyframe_id]

    def _contradicts_map(self, view: DepthView, uncorrected_pose: Pose | None) -> bool:
        """Return whether `view` mostly conflicts with the saved map, or a correction ended its agreement with it."""
        ratio = self._compute_conflict_ratio(view)
        if ratio is not None and ratio > MAX_CONFIRMED_CONFLICT_RATIO:
            return True
        if uncorrected_pose is None or (ratio is not None and ratio <= MAX_CONFLICT_RATIO):
            return False
        uncorrected_ratio = self._compute_conflict_ratio(view.replace_pose(uncorrected_pose))
        return uncorrected_ratio is not None and uncorrected_ratio <= MAX_CONFLICT_RATIO

    def _compute_conflict_ratio(self, view: DepthView) -> float | None:
        """Return the fraction of conflicting points, or None if `view` barely overlaps the saved map."""
        references = [keyframe.view for keyframe in self._find_saved_keyframes(view)[:REFERENCE_VIEW_COUNT]]
        if not references:
            return None
        counts = _count_consistency_at_offsets(view, references, [])[0]
        return float(counts[1] / counts.sum()) if counts.sum() >= MIN_COMMON_POINTS else None

    def _get_rejection_reason(self) -> str:
        inlier_counts, conflict_counts = np.sum([consistency.counts for consistency in self._window], axis=0).T
        conflict_ratios = conflict_counts / np.maximum(inlier_counts + conflict_counts, 1)
        margin = conflict_ratios[1:].min() - conflict_ratios[0]
        present = {track for consistency in self._window for track in consistency.present_tracks}
        absent = {track for consistency in self._window for track in consistency.absent_tracks}
        if conflict_ratios[0] > MAX_CONFLICT_RATIO or margin < -MIN_CONFLICT_MARGIN or len(absent) > len(present):
            return CONFLICT_REASON
        required_count = min(MIN_CONFIRMED_OBJECTS, len(self._solid_tracks) // 2)
        if margin < MIN_CONFLICT_MARGIN or len(present - absent) < required_count:
            return UNVERIFIED_REASON
        return ""

    def _is_solid(self, track: Track) -> bool:
        """Return whether `track` is a mapped object that depth can distinguish from a wall or the floor."""
        category = self._saved_map.vocabulary.categories[track.label_vector.argmax()]
        is_mapped = bool(track.history.object_ids) and track.removed_at_keyframe_id is None
        return is_mapped and not category.is_vertical_sheet and min(category.size_m or [1]) > MIN_SOLID_SIZE_M


def _count_consistency_at_offsets(
    view: DepthView, references: list[DepthView], offsets_m: Sequence[tuple[float, float, float]]
) -> Array:
    reference_points = np.concatenate([reference.sample_points() for reference in references])
    counts = []
    for offset_m in [(0, 0, 0), *offsets_m]:
        shifted_view = view.replace_pose(make_pose(np.eye(3), offset_m) @ view.pose)
        forward = check_visibility_in_views(references, shifted_view.sample_points())
        backward = shifted_view.check_visibility(reference_points)
        counts.append(count_inliers_and_conflicts(forward, backward))
    return np.array(counts)
