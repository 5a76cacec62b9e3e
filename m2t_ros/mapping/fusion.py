"""The mapping back end: keyframes in, objects, changes and the floor plan out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy

import numpy as np

from m2t_ros.cogmap.model import Change, FloorPlan, MapObject
from m2t_ros.config import Config
from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import Pose
from m2t_ros.mapping.floor.mapper import FloorMapper
from m2t_ros.mapping.keyframes.database import KeyframeDatabase
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation
from m2t_ros.mapping.objects.absence_detection import PresenceResult, check_presence
from m2t_ros.mapping.objects.change_detection import ChangeDetector, RemovalEvent
from m2t_ros.mapping.objects.classification import LabelPrior
from m2t_ros.mapping.objects.dynamic_objects import MIN_DYNAMIC_OBJECT_SCORE
from m2t_ros.mapping.objects.estimator import ObjectEstimator
from m2t_ros.mapping.objects.registry import ObjectRegistry
from m2t_ros.mapping.objects.tracker import Track, Tracker
from m2t_ros.mapping.pose_correction.drift_correction import distribute_correction
from m2t_ros.mapping.state import FusionState, TrackState
from m2t_ros.perception.classifier import Classifier
from m2t_ros.taxonomy.vocabulary import Vocabulary


class ObjectFusion:
    """Associates the observations of keyframes into tracks, and derives objects from the tracks.

    With a `label_prior`, every track is evaluated as that one label, as the open-vocabulary search requires.
    """

    def __init__(
        self, vocabulary: Vocabulary, classifier: Classifier, config: Config, label_prior: LabelPrior | None = None
    ) -> None:
        self.vocabulary = vocabulary
        self._config = config
        self._next_keyframe_id = 0
        self._database = KeyframeDatabase()
        self._floor = FloorMapper(config.floor)
        self._tracker = Tracker(config.association)
        self._estimator = ObjectEstimator(self._database, classifier, vocabulary, config, label_prior)
        self._registry = ObjectRegistry(self._estimator, config)
        self._change_detector = ChangeDetector(vocabulary, config.change_detection)

    @classmethod
    def from_state(cls, state: FusionState, classifier: Classifier, config: Config) -> "ObjectFusion":
        """Return a fusion that continues from `state`, and takes ownership of its keyframes."""
        fusion = cls(state.vocabulary, classifier, config)
        for keyframe in state.keyframes:
            fusion._floor.add_view(fusion._mask_dynamic_objects(keyframe))
            fusion._insert_keyframe(keyframe)
        for stored in state.tracks:
            track = Track(deepcopy(stored.history), stored.removed_at_keyframe_id)
            for observation in stored.observations:
                fusion._tracker.attach_observation(observation, track)
        fusion._registry.next_object_id = state.next_object_id
        fusion._change_detector.removals.extend(state.removals)
        return fusion

    def to_state(self) -> FusionState:
        """Return the persistent state. It shares its keyframes with this fusion."""
        keyframes = tuple(self.keyframes.values())
        tracks = [
            TrackState(tuple(track.observations), deepcopy(track.history), track.removed_at_keyframe_id)
            for track in self.get_tracks(keyframes)
        ]
        removals = tuple(self._change_detector.removals)
        return FusionState(self.vocabulary, keyframes, tracks, removals, self._registry.next_object_id)

    @property
    def keyframes(self) -> Mapping[int, Keyframe]:
        """The keyframes by id."""
        return self._database.keyframes

    @property
    def next_keyframe_id(self) -> int:
        """The id for the next new keyframe."""
        return self._next_keyframe_id

    @property
    def floor_height_m(self) -> float | None:
        """The z coordinate of the floor; None until the floor has been observed."""
        return self._floor.height_m

    def get_tracks(self, keyframes: Iterable[Keyframe]) -> list[Track]:
        """Return the tracks that have an observation in any of `keyframes`."""
        return self._tracker.get_tracks(keyframes)

    def find_covisible_keyframes(self, view: DepthView) -> list[Keyframe]:
        """Return the keyframes that share surfaces with `view`, largest overlap first."""
        return self._database.find_covisible_keyframes(view)

    def integrate_keyframe(self, keyframe: Keyframe) -> None:
        """Fuse `keyframe`, and cull an older one that it makes redundant.

        Raises InputError, and changes nothing, if the map would exceed its maximum extent.
        """
        self._floor.add_view(self._mask_dynamic_objects(keyframe))  # first, as it is the only step that can fail
        neighbors = self._fuse_keyframe(keyframe)
        culled = self._database.select_keyframe_to_cull(keyframe, neighbors)
        if culled:
            self._floor.remove_view(self._mask_dynamic_objects(culled))
            self._remove_keyframe(culled)
            culled.observations = []  # breaks the reference cycle, so that its arrays are freed immediately

    def add_observations(self, keyframe: Keyframe, observations: Iterable[Observation]) -> None:
        """Associate further observations of a fused keyframe. They must not be of people or pets."""
        neighbors = [other for other in self.find_covisible_keyframes(keyframe.view) if other is not keyframe]
        keyframe.observations.extend(observations)
        self._tracker.associate_observations(keyframe, neighbors)

    def update_presence(self, view: DepthView, stamp: float) -> bool:
        """Update `last_seen` of the tracks that `view` confirms. Return True if a track appears to be absent."""
        tracks = self.get_tracks(self.find_covisible_keyframes(view))
        presence = check_presence(view, tracks, self._config.change_detection)
        for track in presence.present:
            track.history.record_stamps(stamp)
        return bool(presence.absent)

    def apply_pose_correction(self, uncorrected_pose: Pose, view: DepthView, first_keyframe_id: int) -> None:
        """Distribute the jump from `uncorrected_pose` to `view.pose` over the keyframes from `first_keyframe_id` on.

        Raises InputError, and changes nothing, if the map would exceed its maximum extent.
        """
        keyframes = [keyframe for _, keyframe in sorted(self.keyframes.items()) if keyframe.id >= first_keyframe_id]
        if keyframes:
            corrected_poses = distribute_correction(keyframes, uncorrected_pose, view, self._database)
            self._move_floor_views(corrected_poses)
            self._reintegrate_keyframes(corrected_poses)

    def extract_objects(self) -> tuple[tuple[MapObject, ...], tuple[Change, ...]]:
        """Re-estimate the tracks whose evidence changed. Return the present objects, and the removals and moves."""
        self._update_floor_height()
        hypotheses = self._registry.update_hypotheses(self._tracker.pop_dirty_tracks())
        for removed_object, match in self._change_detector.reidentify_objects(hypotheses):
            self._registry.transfer_identity(removed_object, match)
        objects = tuple(self._registry.assign_object_ids(hypotheses))
        return objects, self._change_detector.list_changes(objects)

    def build_floor_plan(self, objects: Sequence[MapObject]) -> FloorPlan:
        """Return the occupancy grid, walls and rooms. `objects` determine the rooms' default names."""
        return self._floor.build_plan(objects, self._config.room_points)

    def _fuse_keyframe(self, keyframe: Keyframe) -> list[Keyframe]:
        """Associate, store and check `keyframe` for absent tracks. Return the keyframes that are covisible with it."""
        neighbors = self.find_covisible_keyframes(keyframe.view)
        presence = check_presence(keyframe.view, self.get_tracks(neighbors), self._config.change_detection)
        self._tracker.associate_observations(keyframe, neighbors)
        self._insert_keyframe(keyframe)
        self._record_presence(keyframe, presence)
        return neighbors

    def _insert_keyframe(self, keyframe: Keyframe) -> None:
        """Add `keyframe` to the database, without associating its observations with tracks."""
        self._database.add_keyframe(keyframe)
        self._next_keyframe_id = max(self._next_keyframe_id, keyframe.id + 1)

    def _remove_keyframe(self, keyframe: Keyframe) -> None:
        self._tracker.remove_observations(keyframe)
        self._database.remove_keyframe(keyframe)

    def _move_floor_views(self, corrected_poses: Mapping[Keyframe, Pose]) -> None:
        """Move the keyframes' views in the floor grid: all of them, or none if InputError is raised."""
        old_views = [self._mask_dynamic_objects(keyframe) for keyframe in corrected_poses]
        new_views = [view.replace_pose(pose) for view, pose in zip(old_views, corrected_poses.values(), strict=True)]
        # If the whole map moves, a new grid does not have to span both the old and the new position.
        moves_whole_map = len(corrected_poses) == len(self.keyframes)
        floor = FloorMapper(self._config.floor) if moves_whole_map else self._floor
        for index, view in enumerate(new_views):
            try:
                floor.add_view(view)
            except InputError:
                for added_view in new_views[:index]:
                    floor.remove_view(added_view)
                raise
        if not moves_whole_map:
            for view in old_views:
                floor.remove_view(view)
        self._floor = floor

    def _reintegrate_keyframes(self, corrected_poses: Mapping[Keyframe, Pose]) -> None:
        """Fuse keyframes again at corrected poses, and undo the removals that they reported at the wrong ones."""
        keyframe_ids = {keyframe.id for keyframe in corrected_poses}
        affected_tracks = self.get_tracks(
            neighbor for keyframe in corrected_poses for neighbor in self.find_covisible_keyframes(keyframe.view)
        )
        for track in affected_tracks:
            track.consecutive_miss_count = 0
            if track.removed_at_keyframe_id in keyframe_ids:
                track.removed_at_keyframe_id = None
        self._tracker.mark_dirty(affected_tracks)
        self._change_detector.discard_removals(keyframe_ids)

        previous_observations = {track: list(track.observations) for track in self.get_tracks(corrected_poses)}
        for keyframe in corrected_poses:
            self._remove_keyframe(keyframe)
        for keyframe, pose in corrected_poses.items():
            keyframe.set_pose(pose)
            self._fuse_keyframe(keyframe)
        for track, observations in previous_observations.items():
            if not track.observations:
                # The track that took most of its observations inherits its object ids.
                successor, _ = Counter(map(self._tracker.get_track, observations)).most_common(1)[0]
                successor.history.merge_history(track.history)

    def _record_presence(self, keyframe: Keyframe, presence: PresenceResult) -> None:
        self._tracker.mark_dirty(presence.in_view)
        for track in presence.absent:
            track.consecutive_miss_count += 1
        for track in (*presence.present, *self.get_tracks([keyframe])):
            track.consecutive_miss_count = 0
            track.history.record_stamps(keyframe.stamp)
        min_miss_count = self._config.change_detection.min_miss_count
        removed_tracks = [track for track in presence.absent if track.consecutive_miss_count >= min_miss_count]
        if removed_tracks:
            self._mark_removed(removed_tracks, keyframe)

    def _mark_removed(self, removed_tracks: Sequence[Track], keyframe: Keyframe) -> None:
        """Mark tracks as removed at `keyframe`, and record a removal for each that was an object of its own."""
        for track in removed_tracks:
            track.removed_at_keyframe_id = keyframe.id
        self._update_floor_height()
        if not self._registry.estimate_in_isolation(removed_tracks):
            return
        # A part or a duplicate can be missed slightly before or after its object. Suppression against the tracks
        # that coexisted with it keeps it from being reported as a separate removal.
        tracks = dict.fromkeys([*removed_tracks, *self._find_coexisting_tracks(removed_tracks)])
        hypotheses = self._registry.estimate_in_isolation(tracks)
        removed_hypotheses = [merged for merged in hypotheses if merged.primary_track in removed_tracks]
        for merged in removed_hypotheses:
            for track in merged.tracks:
                track.removed_at_keyframe_id = keyframe.id
            self._tracker.mark_dirty(merged.tracks)
        for map_object in self._registry.assign_object_ids(removed_hypotheses):
            self._change_detector.removals.append(RemovalEvent(map_object, keyframe.stamp, keyframe.id))

    def _find_coexisting_tracks(self, tracks: Sequence[Track]) -> list[Track]:
        """Return the tracks near `tracks` that had not been removed when the first of those was observed."""
        first_keyframe_id = min(observation.keyframe.id for track in tracks for observation in track.observations)
        points = np.concatenate([track.sample_points for track in tracks])
        return [
            track
            for track in self.get_tracks(self._database.find_observing_keyframes(points))
            if track.removed_at_keyframe_id is None or track.removed_at_keyframe_id >= first_keyframe_id
        ]

    def _update_floor_height(self) -> None:
        """Pass a significantly changed floor height to the estimator, which invalidates every box."""
        height_m = self.floor_height_m
        if height_m is None:
            return
        previous_m = self._estimator.floor_height_m
        if previous_m is None or abs(height_m - previous_m) > self._config.estimation.floor_update_threshold_m:
            self._estimator.floor_height_m = height_m
            self._tracker.mark_dirty(self.get_tracks(self.keyframes.values()))

    def _mask_dynamic_objects(self, keyframe: Keyframe) -> DepthView:
        """Return the view of `keyframe` without the depth of people and pets, which are not static obstacles."""
        view = keyframe.view
        masks = [
            observation.mask
            for observation in keyframe.observations
            if observation.score > MIN_DYNAMIC_OBJECT_SCORE
            and self.vocabulary.categories[observation.scores.argmax()].role == "passing"
        ]
        if not masks:
            return view
        return DepthView(view.camera, view.pose, np.where(np.any(masks, axis=0), np.float32(0), view.depth))
