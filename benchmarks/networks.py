"""Compares the latency of one keyframe's networks with that of the same models in eager PyTorch."""

from collections.abc import Callable

import torch
import transformers as hf
from PIL import Image

from m2t_ros.config import ModelConfig
from m2t_ros.inference.engines import describe_active_runtimes
from m2t_ros.perception.images import load_sample_image
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.perception.timing import BOX_COUNT, create_timed_stages, measure_median_ms


def create_eager_stages(models: ModelConfig) -> list[Callable[[], object]]:
    """Return the stages in FP32 at their published input sizes, without image preprocessing and text encoders."""
    image = Image.fromarray(load_sample_image())
    owl = hf.OwlViTForObjectDetection.from_pretrained(models.detector).eval()
    sam = hf.Sam2Model.from_pretrained(models.segmenter).eval()
    siglip = hf.SiglipVisionModel.from_pretrained(models.classifier).eval()
    small, medium, large = (
        hf.OwlViTImageProcessorPil(size={"height": side, "width": side})(image, return_tensors="pt").pixel_values
        for side in (224, 768, 1024)
    )
    text_embeddings = torch.randn(1, 200, 512)
    boxes = torch.tensor([[[100.0, 200, 500, 700]] * BOX_COUNT])

    def detect_boxes() -> None:
        feature_map = owl.image_embedder(medium)[0]
        owl.class_predictor(feature_map.flatten(1, 2), text_embeddings)
        owl.box_predictor(feature_map.flatten(1, 2), feature_map)

    return [detect_boxes, lambda: sam(large, input_boxes=boxes, multimask_output=False), lambda: siglip(small)]


def main() -> None:
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    m2t_times_ms = {
        name: measure_median_ms(run_stage, 15)
        for name, run_stage in create_timed_stages(InstanceSegmenter(ModelConfig())).items()
    }
    with torch.inference_mode():
        eager_times_ms = dict(
            zip(
                m2t_times_ms,
                (measure_median_ms(run_stage, 3) for run_stage in create_eager_stages(ModelConfig())),
                strict=True,
            )
        )
    for times_ms in (m2t_times_ms, eager_times_ms):
        times_ms["detector and masks"] = sum(list(times_ms.values())[:2])
    print(f"{'':20}{'PyTorch':>10}{'m2t':>10}{'ratio':>7}   on {describe_active_runtimes()}")
    for name in m2t_times_ms:
        speedup = eager_times_ms[name] / m2t_times_ms[name]
        print(f"{name:20}{eager_times_ms[name]:7.0f} ms{m2t_times_ms[name]:7.0f} ms{speedup:7.1f}")


if __name__ == "__main__":
    main()
