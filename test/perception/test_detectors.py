"""Small random models of each architecture: the outputs of the exported graphs must match transformers."""

import cv2
import numpy as np
import pytest
import torch
import transformers as hf

from m2t_ros.errors import ModelError
from m2t_ros.perception.detectors.loader import load_detector
from m2t_ros.perception.detectors.owl import PROMPT_TEMPLATES

PROMPTS = ("chair", "coffee table", "lamp", "trash can", "potted plant", "sofa")
LAYER_CONFIG = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("M2T_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)


def make_smooth_image(width, height):
    return cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (width, height))


def test_owlv2_export_matches_transformers(tmp_path):
    vision = LAYER_CONFIG | {"image_size": 96, "patch_size": 16}
    config = hf.Owlv2Config(text_config=LAYER_CONFIG, vision_config=vision, projection_dim=32, initializer_factor=0.1)
    model = hf.Owlv2ForObjectDetection(config).eval()
    tokenizer = hf.AutoTokenizer.from_pretrained("google/owlvit-base-patch32")
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    image = make_smooth_image(96, 72)

    proposals, scores = load_detector(str(tmp_path / "model"), "onnxruntime").detect_boxes(image, PROMPTS)

    processor = hf.Owlv2ImageProcessorPil(size={"height": 96, "width": 96})
    text = tokenizer(
        [t.format(p) for p in PROMPTS for t in PROMPT_TEMPLATES], padding="max_length", return_tensors="pt"
    )
    with torch.no_grad():
        output = model(**text, **processor(image, return_tensors="pt"))
        embeddings = output.text_embeds.reshape(1, len(PROMPTS), len(PROMPT_TEMPLATES), -1).mean(dim=2)
        logits = model.class_predictor(output.image_embeds.flatten(1, 2), embeddings)[0][0]
    boxes = processor.post_process_object_detection(output, threshold=-1, target_sizes=[(72, 96)])[0]["boxes"]
    assert np.allclose(proposals.boxes, (boxes.numpy() / (96, 72, 96, 72)).clip(0, 1), atol=1e-3)
    assert np.allclose(scores, logits.sigmoid(), atol=1e-3)
    assert scores.std() > 0.01


def test_grounding_dino_export_matches_transformers_over_several_captions(tmp_path):
    swin = hf.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=4, out_indices=[3, 4])
    sizes = {f"{part}_{name}": n for part in ("encoder", "decoder") for name, n in (("layers", 2), ("ffn_dim", 32))}
    config = hf.GroundingDinoConfig(
        backbone_config=swin,
        text_config=LAYER_CONFIG,
        d_model=32,
        num_feature_levels=2,
        num_queries=6,
        max_text_len=12,
        **sizes,
    )
    model = hf.GroundingDinoForObjectDetection(config).eval()
    tokenizer = hf.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    image = make_smooth_image(1024, 768)

    proposals, scores = load_detector(str(tmp_path / "model"), "onnxruntime").detect_boxes(image, PROMPTS)

    pixels = hf.GroundingDinoImageProcessorPil(do_resize=False)(image, return_tensors="pt")
    with torch.no_grad():
        output = model(**pixels, **tokenizer("chair. coffee table. lamp. trash can.", return_tensors="pt"))
    boxes = hf.image_transforms.center_to_corners_format(output.pred_boxes[0]).clip(0, 1)
    token_probabilities = output.logits[0].sigmoid()
    assert scores.shape == (12, 6)
    assert np.allclose(proposals.boxes[:6], boxes, atol=1e-3)
    assert np.allclose(scores[:6, 0], token_probabilities[:, 1] ** 2, atol=1e-3)
    assert np.allclose(scores[:6, 1], token_probabilities[:, 3:5].mean(dim=1) ** 2, atol=1e-3)
    assert not scores[:6, 4:].any()
    assert not scores[6:, :4].any()
    assert scores[6:, 4:].all()


def test_unsupported_architecture_raises_and_leaves_no_cache_entry(tmp_path):
    hf.BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(ModelError, match=r"bert: it is not an OWL-ViT, OWLv2 or Grounding DINO model"):
        load_detector(str(tmp_path / "bert"), "auto")
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]
