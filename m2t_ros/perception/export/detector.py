"""Export a detector with the exporter for its architecture."""

from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModelForZeroShotObjectDetection, AutoTokenizer

from m2t_ros.model_hub import get_revision
from m2t_ros.perception.export.graph import run_exporter
from m2t_ros.perception.export.grounding_dino import export_grounding_dino
from m2t_ros.perception.export.owl import export_owl

EXPORT_FUNCTIONS = {"owlvit": export_owl, "owlv2": export_owl, "grounding-dino": export_grounding_dino}


def export_detector(model_name: str, output_directory: Path) -> dict[str, Any]:
    """Write the graphs and the tokenizer, and return the settings. Raises ValueError for another architecture."""
    model_type = AutoConfig.from_pretrained(model_name, revision=get_revision(model_name)).model_type
    if model_type not in EXPORT_FUNCTIONS:
        raise ValueError(f"it is not an OWL-ViT, OWLv2 or Grounding DINO model (model_type={model_type!r})")
    tokenizer = AutoTokenizer.from_pretrained(model_name, revision=get_revision(model_name)).backend_tokenizer
    model = AutoModelForZeroShotObjectDetection.from_pretrained(model_name, revision=get_revision(model_name)).eval()
    settings = EXPORT_FUNCTIONS[model_type](model, tokenizer, output_directory)
    tokenizer.save(str(output_directory / "tokenizer.json"))
    return settings


if __name__ == "__main__":
    run_exporter(export_detector)
