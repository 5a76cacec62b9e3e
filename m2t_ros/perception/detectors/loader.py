"""Load the detector class that matches an exported model."""

from m2t_ros.errors import ModelError
from m2t_ros.inference.cache import ensure_exported
from m2t_ros.perception.detector import Detector
from m2t_ros.perception.detectors.grounding_dino import GroundingDinoDetector
from m2t_ros.perception.detectors.owl import OwlDetector
from m2t_ros.perception.export import DETECTOR_EXPORTER, read_export_settings


def load_detector(model: str, runtime: str) -> Detector:
    """Return the detector for model, exporting it first if it is not cached.

    Raises ModelError if model cannot be exported or loaded.
    """
    directory = ensure_exported(model, DETECTOR_EXPORTER)
    settings = read_export_settings(directory)
    family = settings["module"]
    if family == "owl":
        return OwlDetector(directory, runtime, settings["size"], settings["pads"])
    if family == "grounding_dino":
        return GroundingDinoDetector(directory, runtime, settings["width"], settings["height"], settings["length"])
    raise ModelError(f"{directory} has the unknown detector family {family!r}; delete the directory to export it again")
