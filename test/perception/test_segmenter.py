import numpy as np
import torch
from transformers import Sam2Model

from m2t_ros.config import ModelConfig
from m2t_ros.perception.export.graph import normalize_images
from m2t_ros.perception.export.segmenter import INPUT_SIZE, load_sam_config
from m2t_ros.perception.images import load_sample_image, resize_to_input
from m2t_ros.perception.segmenter import MaskPredictor


def test_optimized_graphs_match_transformers_masks():
    """11 boxes leave the last batch incomplete. Many random boxes have unstable masks, which tests mask selection."""
    model_name = ModelConfig().segmenter
    image = load_sample_image()
    corners = np.random.default_rng(0).uniform((0, 0.05), (0.7, 0.3), (11, 2, 2)).swapaxes(1, 2)
    boxes = corners.cumsum(axis=1).reshape(-1, 4).astype(np.float32)
    pixels = normalize_images(
        torch.from_numpy(resize_to_input(image, INPUT_SIZE, INPUT_SIZE)), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    )
    with torch.no_grad():
        model = Sam2Model.from_pretrained(model_name, config=load_sam_config(model_name)).eval()
        output = model(pixels, input_boxes=torch.from_numpy(boxes)[None] * INPUT_SIZE, multimask_output=False)
    expected = output.pred_masks[0, :, 0].numpy() > 0

    masks = MaskPredictor(model_name, "onnxruntime").predict_masks(image, boxes, expected.shape[1:])

    assert expected.any(axis=(1, 2)).all()
    assert (masks != expected).sum() < 10
