"""Decodes sensor_msgs/Image and sensor_msgs/CompressedImage."""

import io
import re
import struct

import cv2
import numpy as np
from PIL import Image

from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import Array
from m2t_ros.sensors.messages import Message
from m2t_ros.sensors.rvl import decode_rvl

MAX_PIXELS = 4096 * 4096
METRES_PER_MILLIMETRE = np.float32(0.001)
DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth: a format, then A and B of depth = A / (value - B)
RVL_HEADER = struct.Struct("<II")  # width and height
DEPTH_DTYPES = {"16UC1": "u2", "mono16": "u2", "16SC1": "i2", "32FC1": "f4", "64FC1": "f8"}
# The channel count and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
COLOR_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
}
COLOR_ALIASES = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "yuv422": "uyvy", "yuv422_yuy2": "yuyv"}


def decode_color(message: Message) -> Array:
    """Return an RGB uint8 image. Raises InputError if the message is malformed or has an unsupported encoding."""
    image, layout = _decompress_color(message) if _is_compressed(message) else _unpack_color(message)
    if image.dtype != np.uint8:  # a 16-bit encoding may hold 10 or 12 significant bits
        excess_bits = max(0, int(image.max()).bit_length() - 8)
        image = (image >> excess_bits).astype(np.uint8)
    _, conversion = COLOR_LAYOUTS[layout]
    try:
        return image if conversion is None else cv2.cvtColor(image, conversion)
    except cv2.error as error:
        raise InputError(f"{image.shape[1]} x {image.shape[0]} is not a valid size for a {layout} image.") from error


def decode_depth(message: Message) -> Array:
    """Return float32 metres, 0 where unknown. Raises InputError if the message is malformed or is not depth."""
    if _is_compressed(message):
        values = _decompress_depth(message)
    elif message.encoding in DEPTH_DTYPES:
        values = _unpack_pixels(message, DEPTH_DTYPES[message.encoding], 1, message.height)
    else:
        raise InputError(
            f"The depth image has the encoding '{message.encoding}'. Set depth_topic to a 16UC1 or 32FC1 image."
        )
    if values.dtype.kind != "f":
        is_valid = (values > 0) & (values < 65535)
        return np.where(is_valid, values * METRES_PER_MILLIMETRE, np.float32(0))
    is_valid = np.isfinite(values) & (values > 0)
    depth = np.where(is_valid, values, 0).astype(np.float32)
    # Some drivers publish millimetres as floats. No indoor scene has all of its surfaces beyond 100 m.
    is_in_millimetres = depth.min(where=is_valid, initial=np.inf) > 100 and np.ptp(depth) > 0
    return depth * METRES_PER_MILLIMETRE if is_in_millimetres else depth


def _is_compressed(message: Message) -> bool:
    return hasattr(message, "format")


def _decompress_color(message: Message) -> tuple[Array, str]:
    """Return the pixels of a CompressedImage and their key in COLOR_LAYOUTS."""
    image = _decompress_image(np.frombuffer(message.data, np.uint8), message.format)
    if image.ndim == 2:
        bayer_match = re.match("bayer_(rggb|bggr|gbrg|grbg)", message.format)
        return image, bayer_match[0] if bayer_match else "mono"
    channel_order = "rgb" if "compressed rgb" in message.format else "bgr"
    return image, f"{channel_order}a" if image.shape[2] == 4 else channel_order


def _unpack_color(message: Message) -> tuple[Array, str]:
    """Return the pixels of an Image and their key in COLOR_LAYOUTS."""
    encoding = COLOR_ALIASES.get(message.encoding, message.encoding)
    layout = re.sub("(8|16)$", "", encoding)
    if layout not in COLOR_LAYOUTS:
        raise InputError(
            f"The colour image has the encoding '{message.encoding}'. "
            "Set color_topic to an RGB, BGR, mono, YUV or Bayer image."
        )
    channel_count, _ = COLOR_LAYOUTS[layout]
    row_count = message.height * 3 // 2 if layout.startswith("nv") else message.height
    return _unpack_pixels(message, "u2" if encoding.endswith("16") else "u1", channel_count, row_count), layout


def _decompress_depth(message: Message) -> Array:
    """Return integer millimetres or float metres."""
    data = np.frombuffer(message.data, np.uint8)
    has_header = "compressedDepth" in message.format and data[:4].tobytes() != b"\x89PNG"
    payload = data[DEPTH_HEADER.size :] if has_header else data
    values = _decompress_rvl(payload) if message.format.endswith("rvl") else _decompress_image(payload, message.format)
    if values.ndim != 2 or values.dtype == np.uint8:
        raise InputError(
            f"The depth image ('{message.format}') was compressed to 8 bits, which loses the distances. "
            "Set depth_topic to the raw image or its /compressedDepth transport."
        )
    if has_header and message.format.startswith("32FC1"):  # quantised inverse depth
        _, scale, offset = DEPTH_HEADER.unpack_from(data.data)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(values > 0, np.float32(scale) / (values - np.float32(offset)), np.float32(0))
    return values


def _decompress_rvl(data: Array) -> Array:
    try:
        width, height = RVL_HEADER.unpack_from(data.data)
        _check_image_size(width, height)
        return decode_rvl(data[RVL_HEADER.size :], width, height)
    except (ValueError, IndexError, struct.error) as error:
        raise InputError("An RVL depth image is damaged.") from error


def _decompress_image(data: Array, image_format: str) -> Array:
    try:
        # Pillow reads only the header, so an oversized image is rejected before it is decoded.
        _check_image_size(*Image.open(io.BytesIO(data.data), formats=("JPEG", "PNG", "TIFF")).size)
        image = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    except Image.DecompressionBombError as error:
        raise InputError(f"A compressed image exceeds the limit of {MAX_PIXELS:,} pixels.") from error
    except (OSError, ValueError, cv2.error):
        image = None
    if image is None:
        raise InputError(f"A compressed image ('{image_format}') is damaged, or is neither JPEG nor PNG.")
    return image


def _unpack_pixels(message: Message, type_code: str, channel_count: int, row_count: int) -> Array:
    """Return the pixels of an Image in native byte order, without row padding."""
    _check_image_size(message.width, message.height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + type_code)
    data = np.frombuffer(message.data, np.uint8)
    values_per_row = message.width * channel_count
    step = max(message.step, values_per_row * dtype.itemsize)  # some publishers leave it 0, or give it in pixels
    if len(data) < row_count * step:
        raise InputError(
            f"A {message.width} x {message.height} {message.encoding} image holds {len(data)} bytes, "
            f"not {row_count * step}. Its publisher sets a wrong width, height, encoding or step."
        )
    pixels = np.ndarray((row_count, values_per_row), dtype, data, strides=(step, dtype.itemsize)).astype(type_code)
    return pixels.reshape(row_count, message.width, channel_count) if channel_count > 1 else pixels


def _check_image_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"An image is {width} x {height}. It must have from 1 to {MAX_PIXELS:,} pixels.")
