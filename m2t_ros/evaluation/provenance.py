"""Checks that stored maps were built with the settings that a score is attributed to."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from m2t_ros.cogmap.store import MapFile, is_map_file
from m2t_ros.config import Config
from m2t_ros.errors import InputError, MapFileError

log = logging.getLogger(__name__)

INPUT_SELECTION_SETTINGS = ("color_topic", "depth_topic", "map_frame")  # these vary between recordings


def check_map_settings(map_paths: Iterable[Path], config: Config, *, must_match: bool) -> None:
    """Warn of maps whose settings differ from `config` or are unknown.

    With `must_match`, a difference raises InputError instead.
    """
    expected_settings = config.model_dump(mode="json", exclude=set(INPUT_SELECTION_SETTINGS))
    mismatches = []
    unknown_paths = []
    for path in map_paths:
        settings, is_complete = _load_settings(path)
        differences = list(_describe_differences(settings, expected_settings))
        if differences:
            mismatches.append(f"{path} was built with {', '.join(differences)}")
        if not is_complete:
            unknown_paths.append(path)
    if mismatches and must_match:
        raise InputError(f"{mismatches[0]}. Give a new --maps directory, or the --config that built the maps.")
    if mismatches:
        log.warning("%d maps were not built with the default settings. %s.", len(mismatches), mismatches[0])
    if unknown_paths:
        log.warning("%d maps, such as %s, do not record all of their settings.", len(unknown_paths), unknown_paths[0])


def _load_settings(path: Path) -> tuple[Mapping[str, Any], bool]:
    """Return the settings that the map records, and whether those are all of them."""
    from m2t_ros.mapping.serialization import MapSerializer  # slow to import

    if not is_map_file(path):
        return {}, False
    try:
        provenance = MapSerializer(MapFile(path)).load_provenance()
    except MapFileError:  # it has objects but no mapping state; a damaged map is reported when it is opened
        return {}, False
    if provenance.settings is None:
        return {"models": provenance.models.model_dump(), "extra_labels": list(provenance.extra_labels)}, False
    return provenance.settings, True


def _describe_differences(actual: Mapping[str, Any], expected: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, expected_value in expected.items():
        actual_value = actual.get(name, expected_value)
        if isinstance(expected_value, dict) and isinstance(actual_value, dict):
            yield from _describe_differences(actual_value, expected_value, f"{prefix}{name}.")
        elif actual_value != expected_value:
            yield f"{prefix}{name}={actual_value!r} instead of {expected_value!r}"
