"""Locate and load the depth network that models.depth names."""

import logging
from functools import cache
from pathlib import Path

from m2t_ros.config import ModelConfig
from m2t_ros.errors import ModelError
from m2t_ros.inference.cache import ensure_exported
from m2t_ros.model_hub import resolve_model
from m2t_ros.perception.depth.moge import MoGe
from m2t_ros.perception.depth.network import DepthNetwork
from m2t_ros.perception.depth.transformers_network import TransformersDepthNetwork
from m2t_ros.perception.export import DEPTH_EXPORTER

MOGE_FILE = "model.onnx"

log = logging.getLogger(__name__)


@cache
def load_depth_network(models: ModelConfig) -> DepthNetwork | None:
    """Return the network, or None if models.depth is empty or the default model is unavailable.

    Raises ModelError if a model other than the default cannot be loaded.
    """
    name = models.depth
    if not name:
        return None
    try:
        if name.endswith("-onnx") or (Path(name).expanduser() / MOGE_FILE).exists():
            return MoGe(name, resolve_model(name, [MOGE_FILE]), models.runtime)
        return TransformersDepthNetwork(name, ensure_exported(name, DEPTH_EXPORTER), models.runtime)
    except ModelError as error:
        if name != ModelConfig().depth:
            raise
        log.warning("%s. Continuing with stereo alone.", error)
        return None
