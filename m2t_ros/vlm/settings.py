"""The selection of the model, its adapter and the parts of its prompts."""

from pathlib import Path

from pydantic import Field

from m2t_ros.config import StrictModel
from m2t_ros.prompting.prompt import PromptPart

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
SHIPPED_ADAPTER = Path(__file__).with_name("adapter")


class VlmSettings(StrictModel):
    model: str = Field(DEFAULT_MODEL, description="A hub name or directory; with a url, the server's model name")
    adapter: str = Field(
        "",
        description="An output directory of `m2t train`; with a url, the server's adapter name. "
        "Empty selects the shipped adapter for the default model; 'none' selects no adapter",
    )
    url: str = Field(
        "",
        pattern=r"^$|^https?://[^\s/]\S*$",
        description="An OpenAI-compatible server, such as http://localhost:8000/v1; empty to run the model locally",
    )
    without: tuple[PromptPart, ...] = Field((), description="Parts to omit from the prompts")

    @property
    def resolved_adapter(self) -> str | None:
        """The directory or server-side name of the adapter to use, or None for the base model."""
        if not self.adapter:
            return str(SHIPPED_ADAPTER) if self.model == DEFAULT_MODEL and not self.url else None
        return None if self.adapter == "none" else self.adapter
