"""Convert published models to ONNX graphs. Only these modules import torch, each in its own subprocess."""

import json
from pathlib import Path
from typing import Any

from m2t_ros.inference.cache import Exporter

# The first argument is hashed into cache directory names. It must not change when a module moves.
DETECTOR_EXPORTER = Exporter("m2t_ros.perception.export.detector", module=f"{__name__}.detector")
SEGMENTER_EXPORTER = Exporter("m2t_ros.perception.export.segmenter", module=f"{__name__}.segmenter")
CLASSIFIER_EXPORTER = Exporter("m2t_ros.perception.export.classifier", module=f"{__name__}.classifier")
DEPTH_EXPORTER = Exporter("m2t_ros.perception.export.depth", module=f"{__name__}.depth")
MOGE_EXPORTER = Exporter("m2t_ros.perception.export.moge", module=f"{__name__}.moge")

SETTINGS_FILE = "settings.json"  # its keys and values are a stored format


def read_export_settings(directory: Path) -> dict[str, Any]:
    """Return the settings, such as the input size, that the exporter stored with the graphs in directory."""
    settings: dict[str, Any] = json.loads((directory / SETTINGS_FILE).read_text())
    return settings
