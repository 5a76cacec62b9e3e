"""Latency measurement of the networks, for `m2t bench`."""

import time
from collections.abc import Callable
from statistics import median

from m2t_ros.perception.images import load_sample_image
from m2t_ros.perception.instance_segmentation import InstanceSegmenter, apply_nms
from m2t_ros.taxonomy.vocabulary import Vocabulary

BOX_COUNT = 10
MASK_SHAPE = (120, 160)


def measure_median_ms(action: Callable[[], object], repeat_count: int) -> float:
    """Return the median duration of repeat_count calls of action, after one warm-up call."""
    action()
    durations_s = []
    for _ in range(repeat_count):
        start_s = time.perf_counter()
        action()
        durations_s.append(time.perf_counter() - start_s)
    return 1000 * median(durations_s)


def create_timed_stages(segmenter: InstanceSegmenter) -> dict[str, Callable[[], object]]:
    """Return a function for each network that runs it on the sample image, including resizing and GPU transfers."""
    image = load_sample_image()
    prompts = Vocabulary().prompts
    proposals, scores = segmenter.detector.detect_boxes(image, prompts)
    boxes = proposals.boxes[apply_nms(proposals.boxes, scores.max(axis=1), 0.0)[:BOX_COUNT]]
    return {
        "detector": lambda: segmenter.detector.detect_boxes(image, prompts),
        f"{BOX_COUNT} masks": lambda: segmenter.mask_predictor.predict_masks(image, boxes, MASK_SHAPE),
        "one crop": lambda: segmenter.classifier.embed_crop(image, boxes[0]),
    }
