"""Procedural textures. Each is a square that multiplies a part's colour."""

from functools import cache

import cv2
import numpy as np

from m2t_ros.geometry.pose import Array

TEXTURE_SIZE = 256
# Metres after which a texture repeats. The others are stretched over their part.
PERIODS_M = {"paint": 1.7, "fabric": 0.6, "wood": 1.1, "planks": 1.6, "tiles": 1.6, "carpet": 1.3}
PAINTINGS = tuple(f"painting {index}" for index in range(6))
TEXTURES = (*PERIODS_M, "view", "pattern", *PAINTINGS)


@cache
def get_texture_atlas() -> Array:
    """Return the images of TEXTURES, stacked vertically."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((TEXTURE_SIZE, TEXTURE_SIZE))
    grain = 0.06 * _generate_noise(rng, 14, 0.8) + 0.02 * _generate_noise(rng, 2, 2)
    plank = rows // 21
    joints = (rows % 21 == 0) | ((columns + plank * 97) % TEXTURE_SIZE == 0)
    rings = np.maximum(np.abs(rows - TEXTURE_SIZE / 2), np.abs(columns - TEXTURE_SIZE / 2))
    diamonds = (np.abs(rows % 32 - 16) + np.abs(columns % 32 - 16)) // 6 % 2
    greys = {
        "paint": 1 + 0.012 * _generate_noise(rng, 8, 8) + 0.012 * _generate_noise(rng, 1.5, 1.5),
        "fabric": 1 + 0.035 * _generate_noise(rng, 1.5, 1.5) + 0.02 * _generate_noise(rng, 9, 9),
        "wood": 1 + grain,
        "planks": rng.uniform(0.85, 1.1, TEXTURE_SIZE)[plank] + grain - 0.3 * joints,
        "tiles": 1 + 0.03 * _generate_noise(rng, 3, 3) - 0.25 * ((rows % 64 < 2) | (columns % 64 < 2)),
        "carpet": 1 + 0.06 * _generate_noise(rng, 1, 1) + 0.03 * _generate_noise(rng, 5, 5),
        "pattern": np.where(rings > 100, 0.6 + 0.7 * (rings // 7 % 2), 0.85 + 0.3 * diamonds),
    }
    images = {name: np.repeat(grey[..., None], 3, axis=2) for name, grey in greys.items()}
    images["view"] = _draw_landscape(rng, np.array([0.65, 0.85, 1.2]), np.array([0.35, 0.6, 0.3]))
    images |= {name: _draw_landscape(rng, rng.uniform(0.3, 1, 3), rng.uniform(0.1, 0.6, 3)) for name in PAINTINGS}
    return np.concatenate([images[name] for name in TEXTURES]).astype(np.float32)


def _generate_noise(rng: np.random.Generator, sigma_x: float, sigma_y: float) -> Array:
    """Return tileable Gaussian-filtered noise of unit variance."""
    frequency = np.fft.fftfreq(TEXTURE_SIZE)
    kernel = np.exp(-2 * np.pi**2 * ((frequency * sigma_x) ** 2 + (frequency[:, None] * sigma_y) ** 2))
    noise = np.fft.ifft2(np.fft.fft2(rng.normal(size=(TEXTURE_SIZE, TEXTURE_SIZE))) * kernel).real
    return np.asarray(noise / noise.std())


def _draw_landscape(rng: np.random.Generator, sky: Array, land: Array) -> Array:
    """Return an image of hills under a sky, with row 0 at the bottom."""
    height = np.linspace(0, 1, TEXTURE_SIZE)[:, None]
    clouds = np.clip(0.35 * _generate_noise(rng, 18, 6)[..., None] + 0.8 * (1 - height[..., None]), 0, 1)
    image = np.ascontiguousarray(sky + (1.1 - sky) * clouds)
    cv2.circle(image, (int(rng.integers(40, 216)), 205), 14, (1.2, 1.15, 0.8), -1)
    for level, haze in ((0.5, 0.45), (0.35, 0.2), (0.18, 0.0)):
        hill = height < level + 0.05 * _generate_noise(rng, 12, 12)[0]
        image[hill] = (land + haze * (sky - land)) * (1 + 0.12 * _generate_noise(rng, 2, 2)[hill, None])
    return image
