"""Checks that the neural networks load and run on this machine."""

import time
from collections.abc import Iterator

from m2t_ros.config import Config
from m2t_ros.diagnostics.check_result import CheckResult
from m2t_ros.diagnostics.stream_sample import StreamSample
from m2t_ros.errors import InputError, ModelError
from m2t_ros.geometry.pose import Array
from m2t_ros.inference.engines import describe_active_runtimes
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.taxonomy.vocabulary import Vocabulary

MAX_KEYFRAME_DURATION_S = 2.0
MASK_SHAPE = (120, 160)


def check_networks(config: Config, sample: StreamSample) -> Iterator[CheckResult]:
    """Yield the results for the runtime, the models and, if `sample` has frames, the inference time."""
    try:
        segmenter = InstanceSegmenter(config.models)
        vocabulary = Vocabulary(config.extra_labels)
        yield CheckResult("ok", "runtime", describe_active_runtimes())
        yield CheckResult("ok", "models", f"{config.models.detector}, {config.models.segmenter}")
        if sample.frames:
            yield _check_speed(segmenter, vocabulary, sample.frames[len(sample.frames) // 2].color)
    except ModelError as error:
        yield CheckResult("FAIL", "models", str(error))
    except InputError:  # an image that cannot be decoded, which check_frames reports
        return


def _check_speed(segmenter: InstanceSegmenter, vocabulary: Vocabulary, image: Array) -> CheckResult:
    segmenter.detect_instances(image, vocabulary, MASK_SHAPE)  # warm-up, which also encodes the vocabulary
    start_time = time.monotonic()
    segmenter.detect_instances(image, vocabulary, MASK_SHAPE)
    duration_s = time.monotonic() - start_time
    if duration_s > MAX_KEYFRAME_DURATION_S:
        return CheckResult("warn", "speed", f"A keyframe takes {duration_s:.1f} s. Drive slowly, or map a recording.")
    return CheckResult("ok", "speed", f"a keyframe takes {duration_s:.2f} s")
