"""Selects the back end."""

from m2t_ros.vlm.backends.openai_compatible import OpenAICompatibleBackend
from m2t_ros.vlm.backends.subprocess_backend import SubprocessBackend
from m2t_ros.vlm.model import Model
from m2t_ros.vlm.settings import VlmSettings


def create_backend(settings: VlmSettings, use_subprocess: bool = False) -> Model:
    """Return the back end for `settings`. A local model loads its weights at the first prompt."""
    if settings.url:
        return OpenAICompatibleBackend(settings)
    if use_subprocess:
        return SubprocessBackend(settings)
    from m2t_ros.vlm.backends.in_process import InProcessBackend  # importing torch takes seconds

    return InProcessBackend(settings)
