"""The mapping pipeline: camera frames in, a Metric-CogMap out."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from m2t_ros.cogmap.edits import apply_edits
from m2t_ros.cogmap.model import CogMap
from m2t_ros.cogmap.store import lock_map_file
from m2t_ros.config import Config
from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import Pose
from m2t_ros.mapping.checkpoints import CheckpointWriter, defer_interrupt
from m2t_ros.mapping.frontend.back_projection import create_keyframe
from m2t_ros.mapping.frontend.frame_preprocessor import FramePreprocessor
from m2t_ros.mapping.frontend.input_monitor import CheckedView, InputMonitor
from m2t_ros.mapping.frontend.input_survey import survey_recording
from m2t_ros.mapping.frontend.keyframe_selection import KeyframeSelector
from m2t_ros.mapping.frontend.ordered_executor import OrderedExecutor
from m2t_ros.mapping.frontend.pose_filter import PoseFilter
from m2t_ros.mapping.fusion import ObjectFusion
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.mapping.keyframes.keyframe import Keyframe
from m2t_ros.mapping.pose_correction.localization_check import LOST_WARNING, LocalizationCheck
from m2t_ros.mapping.rescoring import change_vocabulary
from m2t_ros.mapping.state import FusionState, MapState
from m2t_ros.perception.instance_segmentation import Detections, InstanceSegmenter
from m2t_ros.sensors.bag import Recording
from m2t_ros.sensors.frame import Frame
from m2t_ros.taxonomy.vocabulary import Vocabulary

MIN_VALID_DEPTH_FRACTION = 0.02
MAX_PENDING_KEYFRAMES = 2  # offline only: one in the detector and one in the mask predictor

logger = logging.getLogger(__name__)


class Mapper:
    """Builds a map in memory. `MappingSession` adds a map file. Call its methods from one thread.

    Args:
        config: The settings of every stage.
        segmenter: The detection networks. By default, those of `config.models` are loaded.
        state: A saved map to continue. Frames are fused only once they agree with it.
        offline: Accept latency for throughput and accuracy, as for a recording.
        monitor: The input monitor, if an earlier pass over the input has prepared one.

    Attributes:
        cogmap: The result of the latest `update_map`. Its user edits are carried over to every later one.
        keyframes: The keyframes of `cogmap`. The sequence is replaced and never modified, so any thread may read it.
    """

    def __init__(
        self,
        config: Config,
        segmenter: InstanceSegmenter | None = None,
        *,
        state: MapState | None = None,
        offline: bool = False,
        monitor: InputMonitor | None = None,
    ) -> None:
        state = state or MapState(CogMap(frame_id=config.map_frame), FusionState(Vocabulary(config.extra_labels)))
        self.cogmap = state.cogmap
        self.keyframes: Sequence[Keyframe] = tuple(state.fusion.keyframes)
        self.segmenter = segmenter or InstanceSegmenter(config.models, config.detection)
        self.fusion = ObjectFusion.from_state(state.fusion, self.segmenter.classifier, config)
        self._config = config
        self._preprocessor = FramePreprocessor(config, self.segmenter, self.cogmap.sources, offline=offline)
        self._pose_filter = PoseFilter(config.pose_filter)
        self._monitor = monitor or InputMonitor(self.cogmap.warnings)
        self._localization_check = LocalizationCheck(self.fusion)
        self._selector = KeyframeSelector(config.keyframes)
        self._executor = OrderedExecutor(MAX_PENDING_KEYFRAMES if offline else 0)
        self._first_new_keyframe_id = self.fusion.next_keyframe_id
        self._pending_stamp: float | None = None  # of the newest frame that `cogmap` does not include yet

    def process_frame(self, frame: Frame) -> bool:
        """Map one camera frame. Return True if the map may have changed. Raise InputError for an unusable frame."""
        return self._process_posed_frames(self._preprocessor.estimate_pose_and_depth(frame))

    def flush_frames(self) -> bool:
        """Map the frames that are buffered for pose or depth estimation. Return True if the map may have changed."""
        return self._process_posed_frames(self._preprocessor.flush_frames())

    def _process_posed_frames(self, frames: Iterable[Frame]) -> bool:
        has_changed = False
        for frame in map(self._monitor.correct_frame, frames):
            warning_count = len(self._monitor.warnings)
            is_accepted = self._process_posed_frame(frame)
            if is_accepted or len(self._monitor.warnings) > warning_count:
                self._pending_stamp = frame.stamp
                has_changed = True
        return has_changed

    def _process_posed_frame(self, frame: Frame) -> bool:
        """Run the pipeline on a frame with pose and depth. Return whether its view was accepted."""
        pose, uncorrected_pose = self._pose_filter.filter_pose(frame)
        if uncorrected_pose is None and not self._selector.accept_frame(frame, pose):
            return False
        view = DepthView.from_frame(frame, self._config.max_range_m).replace_pose(pose)
        is_localized = self._check_localization(view, uncorrected_pose)
        if uncorrected_pose is not None:
            self._monitor.reset_references()
            if is_localized:
                self._apply_pose_correction(uncorrected_pose, view)
        if not self._has_enough_depth(view) or not is_localized:
            return False
        checked = self._monitor.check_view(frame, view)
        if not checked:
            return False
        if self._is_keyframe(checked.view, frame.stamp):
            self._submit_keyframe(frame, checked)
        return True

    def update_map(self) -> CogMap:
        """Derive objects and floor plan from the frames so far. Return the same instance if there is no new frame."""
        self._executor.drain_tasks()
        if self._pending_stamp is None:
            return self.cogmap
        objects, changes = self.fusion.extract_objects()
        keyframes = sorted(self.fusion.keyframes.values(), key=lambda keyframe: keyframe.stamp)
        derived_map = CogMap(
            objects=objects,
            floor=self.fusion.build_floor_plan(objects),
            changes=changes,
            trajectory=np.reshape([(keyframe.stamp, *keyframe.view.pose[:3, 3]) for keyframe in keyframes], (-1, 4)),
            vocabulary=self.fusion.vocabulary.object_names,
            frame_id=self._preprocessor.frame_id,
            revision=self.cogmap.revision + 1,
            stamp=self._pending_stamp,
            sources=self._preprocessor.sources,
            warnings=self._monitor.warnings,
        )
        self.cogmap = apply_edits(derived_map, self.cogmap.edit_layer.records)
        self.keyframes = keyframes
        self._pending_stamp = None
        return self.cogmap

    def drain_pending_keyframes(self) -> list[InputError]:
        """Fuse the keyframes whose detection is still running. Return one error for each that was rejected."""
        errors = []
        while self._executor:
            try:
                self._executor.drain_tasks()
            except InputError as error:
                errors.append(error)
        return errors

    def export_state(self) -> MapState:
        """Update the map, and return it with everything that is needed to continue it."""
        return MapState(self.update_map(), self.fusion.to_state())

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        """Detect `vocabulary` from now on, and in the existing keyframes. The errors are `change_vocabulary`'s."""
        self._executor.drain_tasks()
        self.fusion = change_vocabulary(self.fusion, vocabulary, self.segmenter, self._config)
        if self.fusion.keyframes and self._pending_stamp is None:
            self._pending_stamp = self.cogmap.stamp
        self._localization_check.replace_map(self.fusion)

    @property
    def blocked_reason(self) -> str:
        """Why frames are not being fused; empty if they are."""
        return (
            self._preprocessor.blocked_reason
            or self._localization_check.rejection_reason
            or self._monitor.blocked_reason
        )

    @property
    def has_new_keyframes(self) -> bool:
        """Whether a keyframe has been fused since construction."""
        return self.fusion.next_keyframe_id > self._first_new_keyframe_id

    def _apply_pose_correction(self, uncorrected_pose: Pose, view: DepthView) -> None:
        self._executor.drain_tasks()
        self.fusion.apply_pose_correction(uncorrected_pose, view, self._first_new_keyframe_id)
        self._selector = KeyframeSelector(self._config.keyframes)

    def _check_localization(self, view: DepthView, uncorrected_pose: Pose | None) -> bool:
        """Return whether the pose agrees with the saved map, if there is one, and also did before `view`."""
        was_localized = not self._localization_check.rejection_reason
        self._localization_check.check_view(view, uncorrected_pose)
        if self._localization_check.is_lost:
            self._monitor.add_warning(LOST_WARNING)
        return not self._localization_check.rejection_reason and (was_localized or uncorrected_pose is None)

    def _has_enough_depth(self, view: DepthView) -> bool:
        """Return whether `view` has enough depth. Raise InputError if a depth sensor gave too little."""
        if np.count_nonzero(view.depth) < MIN_VALID_DEPTH_FRACTION * view.depth.size:
            if self._preprocessor.is_estimating_depth:
                return False
            raise InputError(f"The image has no depth within {self._config.max_range_m:g} m. Check its units.")
        return True

    def _is_keyframe(self, view: DepthView, stamp: float) -> bool:
        return self._selector.is_novel_view(view, stamp) or self._detect_scene_change(view, stamp)

    def _detect_scene_change(self, view: DepthView, stamp: float) -> bool:
        self._executor.drain_tasks()
        return self.fusion.update_presence(view, stamp)

    def _submit_keyframe(self, frame: Frame, checked: CheckedView) -> None:
        view = checked.view
        detect = partial(self.segmenter.detect_instances, frame.color, self.fusion.vocabulary, view.depth.shape)
        self._selector.record_keyframe(view, frame.stamp)
        self._executor.submit_task(detect, partial(self._integrate_detections, frame, checked))

    def _integrate_detections(self, frame: Frame, checked: CheckedView, detections: Detections) -> None:
        view = checked.view
        detections = replace(detections, masks=detections.masks & ~checked.robot_mask)
        fusion = self.fusion
        fusion.integrate_keyframe(
            create_keyframe(fusion.next_keyframe_id, frame, view, detections, fusion.vocabulary, fusion.floor_height_m)
        )


class MappingInterrupted(KeyboardInterrupt):
    """Ctrl-C ended `build_map` early. The message says what was saved."""


def build_map(
    frames: Iterable[Frame], config: Config, map_file: Path | None = None, *, overwrite: bool = False
) -> CogMap:
    """Map a whole recording with a progress bar, save it to `map_file` if one is given, and return the map.

    If the run ends early, what was mapped is saved, and the exception's message says so.

    Raises:
        InputError: The input is inconsistent, no frame could be mapped, or reading `frames` failed. Single unusable
            frames are skipped with a warning.
        MapFileError: `map_file` exists without `overwrite`, is not a map, is locked, or cannot be written.
        MappingInterrupted: Ctrl-C was pressed.
    """
    if isinstance(frames, Recording) and frames.map_frame:
        config = config.model_copy(update={"map_frame": frames.map_frame})
    with lock_map_file(map_file) if map_file else nullcontext():
        writer = CheckpointWriter(map_file, config, overwrite=overwrite)
        monitor = survey_recording(frames, config) if isinstance(frames, Recording) else None
        mapper = Mapper(config, offline=True, monitor=monitor)
        frame_errors: list[InputError] = []
        early_exit: InputError | MappingInterrupted | None = None
        with defer_interrupt() as interrupted:
            try:
                for frame in tqdm(frames, desc="Mapping", unit=" frames"):
                    if interrupted.is_set():
                        early_exit = MappingInterrupted("Interrupted.")
                        break
                    try:
                        mapper.process_frame(frame)
                    except InputError as error:
                        frame_errors.append(error)
                    if writer.is_checkpoint_due(mapper.fusion.next_keyframe_id):
                        frame_errors += mapper.drain_pending_keyframes()
                        writer.save_state(mapper.export_state())
            except InputError as error:
                early_exit = error
            try:
                mapper.flush_frames()
            except InputError as error:
                frame_errors.append(error)
            frame_errors += mapper.drain_pending_keyframes()
            state = mapper.export_state()
            if state.fusion.keyframes:
                writer.save_state(state)
    if early_exit is not None:
        raise type(early_exit)(f"{early_exit} {writer.describe_saved_map()}".strip()) from early_exit
    if not state.fusion.keyframes:
        reason = mapper.blocked_reason or (frame_errors[0] if frame_errors else "")
        raise InputError(f"No frame could be mapped. {reason}".strip())
    if frame_errors:
        logger.warning("Skipped %d frames. %s", len(frame_errors), frame_errors[0])
    return state.cogmap
