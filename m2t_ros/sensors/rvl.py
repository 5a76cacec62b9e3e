"""Wilson's RVL ("Fast Lossless Depth Image Compression", 2017), as compressed_depth_image_transport writes it."""

import numpy as np

from m2t_ros.geometry.pose import Array

MAX_NIBBLE_COUNT = 10  # of one variable-length integer


def decode_rvl(data: Array, width: int, height: int) -> Array:
    """Return the (height, width) uint16 image. Raises ValueError or IndexError if `data` is damaged."""
    numbers = _decode_varints(data)
    pixels = np.zeros(width * height, np.uint16)
    is_nonzero = np.zeros(len(pixels), bool)
    is_delta = np.zeros(len(numbers), bool)
    pixel_index = 0
    number_index = 0
    # Each run is a count of zero pixels, a count of nonzero pixels, and a delta for each nonzero pixel.
    while pixel_index < len(pixels):
        zero_count, nonzero_count = numbers[number_index : number_index + 2].tolist()
        pixel_index += zero_count
        number_index += 2
        is_nonzero[pixel_index : pixel_index + nonzero_count] = True
        is_delta[number_index : number_index + nonzero_count] = True
        pixel_index += nonzero_count
        number_index += nonzero_count
    zigzag_deltas = numbers[is_delta]
    pixels[is_nonzero] = np.cumsum((zigzag_deltas >> 1) ^ -(zigzag_deltas & 1))
    return pixels.reshape(height, width)


def _decode_varints(data: Array) -> Array:
    """Read nibbles from the top of little-endian 32-bit words. Each has 3 data bits and a continuation flag."""
    word_bytes = data[: len(data) // 4 * 4].reshape(-1, 4)[:, ::-1]
    nibbles = np.stack([word_bytes >> 4, word_bytes & 15], axis=-1).ravel().astype(np.int64)
    ends = np.flatnonzero(nibbles < 8) + 1
    starts = np.concatenate([[0], ends[:-1]])
    digit_indices = np.arange(ends[-1]) - np.repeat(starts, ends - starts)
    if digit_indices.max() >= MAX_NIBBLE_COUNT:
        raise ValueError(f"an integer has more than {MAX_NIBBLE_COUNT} nibbles")
    return np.add.reduceat((nibbles[: ends[-1]] & 7) << 3 * digit_indices, starts)
