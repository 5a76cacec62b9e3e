"""A mapper and its map file: resuming, saving, editing, changing the vocabulary and searching the keyframes."""

from dataclasses import replace
from pathlib import Path

from m2t_ros.cogmap.edits import edit_map
from m2t_ros.cogmap.model import CogMap, Edit, MapObject
from m2t_ros.cogmap.store import MapFile
from m2t_ros.config import Config
from m2t_ros.errors import ConfigError, InputError
from m2t_ros.mapping.deadline import Deadline
from m2t_ros.mapping.mapper import Mapper
from m2t_ros.mapping.open_vocabulary_search import KeyframeSearch
from m2t_ros.mapping.serialization import MapSerializer, ModelProvenance
from m2t_ros.mapping.state import MapState
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.taxonomy.vocabulary import Vocabulary


class MappingSession:
    """Maps into `map_file`. Hold `lock_map_file(map_file)` meanwhile.

    `search_label` may be called from any thread, and everything else from one.

    With `resume`, an existing map in `map_file` is continued. Otherwise the first save replaces it.
    `segmenter` and `offline` are passed to `Mapper`.

    Raises:
        ConfigError: The map to resume was built with other models, in another frame, or without poses from TF.
        MapFileError: The map to resume cannot be read.
    """

    def __init__(
        self,
        config: Config,
        map_file: Path,
        segmenter: InstanceSegmenter | None = None,
        *,
        resume: bool = False,
        offline: bool = False,
    ) -> None:
        is_resuming = resume and map_file.exists()
        self.map_file = map_file
        self._serializer = MapSerializer(MapFile(map_file, new=not is_resuming))
        self._provenance = ModelProvenance.from_config(config)
        state = None
        if is_resuming:
            cogmap = self._serializer.file.load_map()
            self._provenance = self._serializer.load_provenance()
            _validate_resume_config(config, map_file, cogmap, self._provenance)
            state = MapState(cogmap, self._serializer.load_fusion_state())
        self.mapper = Mapper(config, segmenter, state=state, offline=offline)
        self._search = KeyframeSearch(self.mapper.segmenter, config)
        self._has_changed_labels = False
        if not set(config.extra_labels).issubset(self.extra_labels):
            self.set_extra_labels(tuple(dict.fromkeys(self.extra_labels + config.extra_labels)))

    @property
    def extra_labels(self) -> tuple[str, ...]:
        """The labels that are detected in addition to the built-in vocabulary."""
        return self._provenance.extra_labels

    def save_map(self) -> None:
        """Write the changes of this session to the map file, if there are any. Raise MapFileError on failure."""
        state = self.mapper.export_state()
        if state.fusion.keyframes and (self.mapper.has_new_keyframes or self._has_changed_labels):
            self._serializer.save_state(state, self._provenance)

    def set_extra_labels(self, extra_labels: tuple[str, ...]) -> None:
        """Replace the extra labels, and detect the added ones in the existing keyframes.

        Raises MapFileError, and changes nothing, if the keyframes' stored features do not fit the detector.
        """
        self.mapper.set_vocabulary(Vocabulary(extra_labels))
        self._provenance = replace(self._provenance, extra_labels=extra_labels)
        self._has_changed_labels = True

    def edit_map(self, edit: Edit) -> CogMap:
        """Apply and save `edit`, and return the edited map.

        Raises InputError for an invalid edit and MapFileError if the save fails. The map is then unchanged.
        """
        state = self.mapper.export_state()
        if not state.fusion.keyframes:
            raise InputError("Nothing has been mapped yet, so there is no map to edit.")
        cogmap = edit_map(state.cogmap, edit)
        self._serializer.save_state(replace(state, cogmap=cogmap), self._provenance)
        self.mapper.cogmap = cogmap
        return cogmap

    def search_label(self, label: str, timeout_s: float) -> list[MapObject]:
        """Search the map as of the latest `update_map`. The result and errors are those of `KeyframeSearch`."""
        return self._search.search_label(label, self.mapper.cogmap, self.mapper.keyframes, Deadline(timeout_s))


def _validate_resume_config(config: Config, path: Path, cogmap: CogMap, stored: ModelProvenance) -> None:
    """Raise ConfigError if new keyframes under `config` would be incompatible with those of the map in `path`."""
    if not config.use_poses or cogmap.sources.poses != "input":
        raise ConfigError(f"The map {path} can be continued only if it and the camera have poses from TF.")
    if cogmap.frame_id != config.map_frame:
        raise ConfigError(
            f"The map {path} is in the frame '{cogmap.frame_id}', but map_frame is '{config.map_frame}'. "
            "Set map_frame to it, or use a new file."
        )
    for name in ("detector", "segmenter", "classifier"):
        stored_model = getattr(stored.models, name)
        if getattr(config.models, name) != stored_model:
            raise ConfigError(
                f"The map {path} was made with the {name} {stored_model}. Set models.{name} to it, or use a new file."
            )
