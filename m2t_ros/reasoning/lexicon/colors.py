"""Colour naming. An object's RGB value is a mean under indoor light: darker and less saturated than its paint."""

import colorsys
import math
from functools import lru_cache

from m2t_ros.reasoning.query import ColorName

Rgb = tuple[int, int, int]

# The centre and the half-width of each name's hue range, in degrees.
_HUE_RANGES_DEG: dict[ColorName, tuple[float, float]] = {
    "red": (356, 18), "orange": (27, 13), "yellow": (53, 14), "green": (120, 52), "blue": (212, 42),
    "purple": (283, 30), "pink": (335, 25), "brown": (28, 20), "beige": (38, 22),
}  # fmt: skip
_WARM_HUE_RANGE_DEG = (38, 35)
_RUNNER_UP_WEIGHT = 0.8


@lru_cache(maxsize=4096)
def compute_color_probabilities(color: Rgb) -> dict[ColorName, float]:
    """Return the probability that a person uses each colour name for `color`. The probabilities sum to 1."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in color))
    hue_deg = 360 * hue
    # Lamps shift all hues toward orange, so a warm hue needs more saturation to count as chromatic.
    warmth = _score_hue(hue_deg, *_WARM_HUE_RANGE_DEG)
    chromatic = _score_above(saturation, 0.14 + 0.17 * warmth, 0.05)
    chromatic *= _score_above(saturation * value, 0.06 + 0.04 * warmth, 0.02)

    scores = _score_chromatic_names(hue_deg, saturation, value)
    total_score = sum(scores.values())
    probabilities = {name: chromatic * score / total_score for name, score in scores.items()}

    black = _score_above(0.3, value, 0.05)
    white = _score_above(value, 0.7 - 0.7 * warmth * min(saturation, 0.25), 0.05)
    probabilities["black"] = (1 - chromatic) * black
    probabilities["white"] = (1 - chromatic) * white
    probabilities["grey"] = (1 - chromatic) * max(1 - black - white, 0)
    return probabilities


def get_color_name(color: Rgb) -> ColorName:
    """Return the most probable name of `color`."""
    probabilities = compute_color_probabilities(color)
    return max(probabilities, key=probabilities.__getitem__)


def score_color_match(color: Rgb, name: ColorName) -> float:
    """Return a score from 0 to 1. It exceeds 0.5 if `name` is the most probable name of `color`, or nearly so."""
    probabilities = compute_color_probabilities(color)
    runner_up = max(probability for other_name, probability in probabilities.items() if other_name != name)
    return probabilities[name] / (probabilities[name] + _RUNNER_UP_WEIGHT * runner_up)


def compute_lightness(color: Rgb) -> float:
    """Return the luma of `color`, from 0 to 1."""
    return (0.3 * color[0] + 0.59 * color[1] + 0.11 * color[2]) / 255


def _score_chromatic_names(hue_deg: float, saturation: float, value: float) -> dict[ColorName, float]:
    """Score each name by hue, then separate the names whose hue ranges overlap by saturation and value."""
    scores = {name: _score_hue(hue_deg, *hue_range) for name, hue_range in _HUE_RANGES_DEG.items()}
    vivid = _score_above(saturation, 0.68, 0.06) * _score_above(value, 0.62, 0.06)
    light_and_muted = _score_above(value, 0.62, 0.07) * _score_above(0.45, saturation, 0.06)
    pale = _score_above(value, 0.7, 0.06) * _score_above(0.55, saturation, 0.06)
    scores["orange"] *= vivid
    scores["yellow"] *= _score_above(saturation, 0.45, 0.07) * _score_above(value, 0.45, 0.07)
    scores["brown"] *= (1 - vivid) * (1 - light_and_muted) * (1 - scores["yellow"])
    scores["beige"] *= light_and_muted
    scores["red"] *= 1 - pale
    scores["pink"] *= pale
    return scores


def _score_hue(hue_deg: float, center_deg: float, half_width_deg: float) -> float:
    offset_deg = abs(math.remainder(hue_deg - center_deg, 360))
    return 1 / (1 + (offset_deg / half_width_deg) ** 4)


def _score_above(value: float, threshold: float, sigmoid_width: float) -> float:
    return 1 / (1 + math.exp((threshold - value) / sigmoid_width))
