"""Converts the mapping state to and from the records of a map file.

A "keyframe" record is a NumPy archive and an "appearance" record a float32 vector; both are written once,
unless the vocabulary changes.
The single "state" record is JSON, and holds everything that changes: poses, tracks and removals.
The keys in this module are the file format. They do not follow the Python names.
"""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from m2t_ros.cogmap.json_format import object_from_json, object_to_json
from m2t_ros.cogmap.store import MapFile, RecordKey
from m2t_ros.config import Config, ModelConfig
from m2t_ros.errors import MapFileError
from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Pose
from m2t_ros.mapping.keyframes.depth_view import DepthView
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation
from m2t_ros.mapping.objects.change_detection import RemovalEvent
from m2t_ros.mapping.objects.tracker import TrackHistory
from m2t_ros.mapping.state import FusionState, MapState, TrackState
from m2t_ros.perception.detector import Proposals
from m2t_ros.taxonomy.vocabulary import Vocabulary

MAX_MASKS_PER_KEYFRAME = 64


@dataclass(frozen=True)
class ModelProvenance:
    """The models and labels that a map was built with. Stored features are valid only for the same models."""

    models: ModelConfig
    extra_labels: tuple[str, ...]
    settings: Mapping[str, Any] | None = None  # the whole `Config` of the first session, as JSON; None in older maps

    @classmethod
    def from_config(cls, config: Config) -> "ModelProvenance":
        """Return the provenance of a map that is started with `config`."""
        return cls(config.models, config.extra_labels, config.model_dump(mode="json"))


class MapSerializer:
    """Reads and incrementally writes one map file. Every method raises MapFileError if the file is unusable."""

    def __init__(self, file: MapFile) -> None:
        self.file = file
        self._stored_keys: set[RecordKey] = set()  # of the keyframe and appearance records
        self._stored_vocabulary: Vocabulary | None = None

    def save_state(self, state: MapState, provenance: ModelProvenance) -> None:
        """Write `state` in one transaction: add the new records, delete the obsolete ones and keep the rest."""
        keyframes = {("keyframe", keyframe.id): keyframe for keyframe in state.fusion.keyframes}
        appearances = {
            ("appearance", observation_id): observation.appearance
            for observation_id, observation in _index_observations(state.fusion.keyframes).items()
            if observation.appearance is not None
        }
        current_keys = keyframes.keys() | appearances.keys()
        records: dict[RecordKey, bytes | None] = dict.fromkeys(self._stored_keys - current_keys)
        for key in sorted(appearances.keys() - self._stored_keys):
            records[key] = appearances[key].tobytes()
        # A change of vocabulary changes the scores and masks of every keyframe.
        unchanged_keys = self._stored_keys if state.fusion.vocabulary is self._stored_vocabulary else set()
        for key in sorted(keyframes.keys() - unchanged_keys):
            records[key] = _encode_keyframe(keyframes[key], state.fusion.vocabulary)
        records["state", 0] = json.dumps(_state_to_json(state.fusion, provenance)).encode()
        self.file.save_map(state.cogmap, records)
        self._stored_keys = current_keys
        self._stored_vocabulary = state.fusion.vocabulary

    def load_provenance(self) -> ModelProvenance:
        """Return the models and extra labels that the map was built with."""
        state = self._read_state_record()
        models = ModelConfig.model_validate(state["models"])
        return ModelProvenance(models, tuple(state["extra_labels"]), state.get("settings"))

    def load_keyframes(self) -> list[Keyframe]:
        """Return the keyframes, with scores for the map's own vocabulary."""
        with self.file.read_snapshot():
            state = self._read_state_record()
            return self._read_keyframes(state, Vocabulary(state["extra_labels"]))

    def load_fusion_state(self) -> FusionState:
        """Return the stored state. A built-in category that a keyframe predates scores 0."""
        with self.file.read_snapshot():
            state = self._read_state_record()
            vocabulary = Vocabulary(state["extra_labels"])
            appearances = self.file.read_records("appearance")
            keyframes = self._read_keyframes(state, vocabulary)
        observations = _index_observations(keyframes)
        try:
            for observation_id, data in appearances.items():
                observations[observation_id].appearance = np.frombuffer(data, np.float32)
            tracks = [_track_from_json(entry, observations) for entry in state["tracks"]]
        except KeyError as error:
            raise self._make_missing_keyframe_error() from error
        removals = [
            RemovalEvent(map_object=object_from_json(entry), stamp=stamp, keyframe_id=keyframe_id)
            for entry, stamp, keyframe_id in state["departures"]
        ]
        self._stored_keys = {("keyframe", keyframe.id) for keyframe in keyframes}
        self._stored_keys |= {("appearance", observation_id) for observation_id in appearances}
        self._stored_vocabulary = vocabulary
        return FusionState(vocabulary, keyframes, tracks, removals, state["next_id"])

    def _read_state_record(self) -> Any:
        records = self.file.read_records("state")
        if not records:
            raise MapFileError(f"Cannot use the map {self.file.path}: it holds no keyframes")
        return json.loads(records[0])

    def _read_keyframes(self, state: Any, vocabulary: Vocabulary) -> list[Keyframe]:
        records = self.file.read_records("keyframe")
        try:
            return [
                _decode_keyframe(keyframe_id, records.pop(keyframe_id), np.array(pose), vocabulary)
                for keyframe_id, pose in state["poses"]
            ]
        except KeyError as error:
            raise self._make_missing_keyframe_error() from error

    def _make_missing_keyframe_error(self) -> MapFileError:
        return MapFileError(f"Cannot read the map {self.file.path}: it is damaged (it lacks a keyframe)")


def _get_observation_id(observation: Observation) -> int:
    return observation.keyframe.id * MAX_MASKS_PER_KEYFRAME + observation.index


def _index_observations(keyframes: Iterable[Keyframe]) -> dict[int, Observation]:
    return {
        _get_observation_id(observation): observation for keyframe in keyframes for observation in keyframe.observations
    }


def _state_to_json(state: FusionState, provenance: ModelProvenance) -> dict[str, Any]:
    return {
        "models": {
            "detector": provenance.models.detector,
            "segmenter": provenance.models.segmenter,
            "classifier": provenance.models.classifier,
            "depth": provenance.models.depth,
            "pi3": provenance.models.pi3,
        },
        "extra_labels": provenance.extra_labels,
        "settings": provenance.settings,
        "poses": [(keyframe.id, keyframe.view.pose.tolist()) for keyframe in state.keyframes],
        "tracks": [_track_to_json(track) for track in state.tracks],
        "next_id": state.next_object_id,
        "departures": [
            (object_to_json(removal.map_object), removal.stamp, removal.keyframe_id) for removal in state.removals
        ],
    }


def _track_to_json(track: TrackState) -> dict[str, Any]:
    return {
        "observations": [_get_observation_id(observation) for observation in track.observations],
        "history": (track.history.object_ids, track.history.first_seen, track.history.last_seen),
        "left_at": track.removed_at_keyframe_id,
    }


def _track_from_json(entry: Any, observations: dict[int, Observation]) -> TrackState:
    object_ids, first_seen, last_seen = entry["history"]
    return TrackState(
        observations=[observations[observation_id] for observation_id in entry["observations"]],
        history=TrackHistory(object_ids=object_ids, first_seen=first_seen, last_seen=last_seen),
        removed_at_keyframe_id=entry["left_at"],
    )


def _encode_keyframe(keyframe: Keyframe, vocabulary: Vocabulary) -> bytes:
    observations = keyframe.observations
    camera = keyframe.view.camera
    point_sets = [observation.local_points for observation in observations]
    arrays: dict[str, Any] = {
        "stamp": keyframe.stamp,
        "camera": (camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy),
        "odom_pose": () if keyframe.odom_pose is None else keyframe.odom_pose,
        "jpeg": np.frombuffer(keyframe.jpeg, np.uint8),
        "depth": keyframe.view.depth,
        "is_depth_estimated": keyframe.view.is_estimated,
        "estimates": keyframe.surface[keyframe.view.depth == 0],
        "patches": keyframe.patches,
        "membership": keyframe.membership,
        "proposal_boxes": keyframe.proposals.boxes,
        "proposal_features": keyframe.proposals.features,
        "kinds": np.frombuffer(json.dumps(list(vocabulary.index_by_name)).encode(), np.uint8),
        "points": np.concatenate([np.empty((0, 3), np.float32), *point_sets]),
        "point_counts": [len(points) for points in point_sets],
        "index": [observation.index for observation in observations],
        "box": [observation.box for observation in observations],
        "scores": [observation.scores for observation in observations],
        "color": [observation.color for observation in observations],
        "is_estimated": [observation.is_estimated for observation in observations],
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def _decode_keyframe(keyframe_id: int, data: bytes, pose: Pose, vocabulary: Vocabulary) -> Keyframe:
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    width, height, fx, fy, cx, cy = arrays["camera"].tolist()
    camera = PinholeCamera(width=int(width), height=int(height), fx=fx, fy=fy, cx=cx, cy=cy)
    surface = arrays["depth"].copy()
    surface[surface == 0] = arrays["estimates"]
    keyframe = Keyframe(
        id=keyframe_id,
        stamp=float(arrays["stamp"]),
        view=DepthView(camera, pose, arrays["depth"], bool(arrays["is_depth_estimated"])),
        odom_pose=arrays["odom_pose"] if arrays["odom_pose"].size else None,
        jpeg=arrays["jpeg"].tobytes(),
        proposals=Proposals(arrays["proposal_boxes"], arrays["proposal_features"]),
        patches=arrays["patches"],
        membership=arrays["membership"],
        surface=surface,
    )
    stored_columns = {name: column for column, name in enumerate(json.loads(arrays["kinds"].tobytes()))}
    columns = [stored_columns.get(name, -1) for name in vocabulary.index_by_name]  # -1 selects the appended 0
    point_sets = np.split(arrays["points"], np.cumsum(arrays["point_counts"], dtype=int))
    for row, mask_index in enumerate(arrays["index"].tolist()):
        observation = Observation(
            keyframe=keyframe,
            index=mask_index,
            box=arrays["box"][row],
            scores=np.append(arrays["scores"][row], np.float32(0))[columns],
            color=arrays["color"][row],
            local_points=point_sets[row],
            is_estimated=bool(arrays["is_estimated"][row]),
        )
        keyframe.observations.append(observation)
    return keyframe
