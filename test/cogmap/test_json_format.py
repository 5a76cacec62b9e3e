"""The keys of the map JSON are a stored format. The file `formats/1.json` is never regenerated."""

import json
from pathlib import Path

from m2t_ros.cogmap.json_format import map_from_json, map_to_json
from m2t_ros.cogmap.model import CogMap, MapWarning, SensorSources

STORED_MAP_PATH = Path(__file__).with_name("formats") / "1.json"


def select_keys(data, template):
    """Return `data` without the keys that later releases added to `template`."""
    if isinstance(template, dict):
        return {key: select_keys(data[key], value) for key, value in template.items()}
    if isinstance(template, list):
        return [select_keys(entry, value) for entry, value in zip(data, template, strict=True)]
    return data


def test_every_stored_key_is_exported_unchanged():
    stored_json = json.loads(STORED_MAP_PATH.read_text())
    exported_json = map_to_json(map_from_json(stored_json))
    assert select_keys(exported_json, stored_json) == stored_json


def test_warnings_and_coverage_round_trip():
    cogmap = CogMap(sources=SensorSources(coverage=0.5), warnings=(MapWarning("time_offset", "The stamps drift."),))
    exported_json = map_to_json(cogmap)
    assert exported_json["warnings"] == [{"code": "time_offset", "message": "The stamps drift."}]
    loaded_map = map_from_json(exported_json)
    assert (loaded_map.warnings, loaded_map.sources) == (cogmap.warnings, cogmap.sources)
