"""The data from which mapping can be resumed. `serialization` converts it to and from the records of a map file."""

from collections.abc import Sequence
from dataclasses import dataclass

from m2t_ros.cogmap.model import CogMap
from m2t_ros.mapping.keyframes.keyframe import Keyframe, Observation
from m2t_ros.mapping.objects.change_detection import RemovalEvent
from m2t_ros.mapping.objects.tracker import TrackHistory
from m2t_ros.taxonomy.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class TrackState:
    """The persistent fields of a `Track`."""

    observations: Sequence[Observation]
    history: TrackHistory
    removed_at_keyframe_id: int | None


@dataclass(frozen=True, eq=False)
class FusionState:
    """The persistent state of an `ObjectFusion`. Spatial indices, the floor grid and objects are derived from it."""

    vocabulary: Vocabulary  # defines the columns of every observation's scores
    keyframes: Sequence[Keyframe] = ()
    tracks: Sequence[TrackState] = ()
    removals: Sequence[RemovalEvent] = ()
    next_object_id: int = 1


@dataclass(frozen=True, eq=False)
class MapState:
    """A map and the fusion state that it was derived from."""

    cogmap: CogMap
    fusion: FusionState
