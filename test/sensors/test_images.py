import struct
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from m2t_ros.errors import InputError
from m2t_ros.sensors.images import decode_color, decode_depth

from camera_messages import (
    encode_image,
    encode_rvl,
    make_bayer_mosaic,
    make_compressed_message,
    make_gradient_image,
    make_image_message,
    make_yuv_message,
)

RGB = make_gradient_image()
BGR = RGB[..., ::-1]
ALPHA = np.full((48, 64, 1), 200, np.uint8)
MILLIMETRES = np.random.default_rng(0).integers(300, 9000, (48, 64), np.uint16) * (RGB[..., 0] % 5 > 0)
METRES = (MILLIMETRES / 1000).astype(np.float32)
NO_SCALE = struct.pack("<iff", 0, 0, 0)
LOSSLESS_COLOR = {
    "rgb8": make_image_message(RGB, "rgb8"),
    "bgr8": make_image_message(BGR, "bgr8"),
    "8UC3": make_image_message(BGR, "8UC3"),
    "rgba8": make_image_message(np.dstack([RGB, ALPHA]), "rgba8"),
    "bgra8": make_image_message(np.dstack([BGR, ALPHA]), "bgra8"),
    "padded": make_image_message(RGB, "rgb8", padding=5),
    "no step": replace(make_image_message(RGB, "rgb8"), step=0),
    "rgb16": make_image_message(RGB.astype(np.uint16) << 8, "rgb16"),
    "big-endian": make_image_message(BGR.astype(np.uint16) << 8, "bgr16", big_endian=True),
    "12 bits in 16": make_image_message(RGB.astype(np.uint16) << 4, "rgb16"),
    "png": make_compressed_message(encode_image(BGR), "rgb8; png compressed bgr8"),
    "bare png": make_compressed_message(encode_image(BGR), "png"),
    "png with alpha": make_compressed_message(encode_image(np.dstack([BGR, ALPHA])), "png"),
}
LOSSY_COLOR = {
    "jpeg": make_compressed_message(encode_image(BGR, ".jpg"), "rgb8; jpeg compressed bgr8"),
    "bare jpeg": make_compressed_message(encode_image(BGR, ".jpg"), "jpeg"),
    "compressed Bayer": make_compressed_message(
        encode_image(make_bayer_mosaic(RGB, "grbg")), "bayer_grbg8; png compressed "
    ),
    **{
        pattern: make_image_message(make_bayer_mosaic(RGB, pattern), f"bayer_{pattern}8")
        for pattern in ("rggb", "bggr", "gbrg", "grbg")
    },
    **{
        encoding: make_yuv_message(RGB, encoding)
        for encoding in ("yuv422", "yuv422_yuy2", "uyvy", "yuyv", "nv12", "nv21")
    },
}
LOSSLESS_DEPTH = {
    "16UC1": make_image_message(MILLIMETRES, "16UC1"),
    "mono16": make_image_message(MILLIMETRES, "mono16"),
    "saturated": make_image_message(np.where(MILLIMETRES, MILLIMETRES, 65535).astype(np.uint16), "16UC1"),
    "padded and big-endian": make_image_message(MILLIMETRES, "16UC1", padding=3, big_endian=True),
    "32FC1": make_image_message(METRES, "32FC1"),
    "big-endian floats": make_image_message(METRES, "32FC1", big_endian=True),
    "millimetres as floats": make_image_message(MILLIMETRES.astype(np.float32), "32FC1"),
    **{
        str(invalid_value): make_image_message(np.where(METRES, METRES, np.float32(invalid_value)), "32FC1")
        for invalid_value in (np.nan, np.inf, -np.inf)
    },
    "png": make_compressed_message(NO_SCALE + encode_image(MILLIMETRES), "16UC1; compressedDepth png"),
    "png of older drivers": make_compressed_message(NO_SCALE + encode_image(MILLIMETRES), "16UC1; compressedDepth"),
    "png without a header": make_compressed_message(encode_image(MILLIMETRES), "16UC1; png compressed "),
    "rvl": make_compressed_message(NO_SCALE + encode_rvl(MILLIMETRES), "16UC1; compressedDepth rvl"),
}


@pytest.mark.parametrize("variant", LOSSLESS_COLOR)
def test_lossless_color_is_exact(variant):
    decoded = decode_color(LOSSLESS_COLOR[variant])
    assert decoded.dtype == np.uint8
    assert np.array_equal(decoded, RGB)


@pytest.mark.parametrize("variant", LOSSY_COLOR)
def test_lossy_color_is_close(variant):
    assert np.abs(decode_color(LOSSY_COLOR[variant]).astype(int) - RGB).mean() < 1.5


def test_mono_is_replicated_to_rgb():
    grey = RGB[..., 0]
    for message in (
        make_image_message(grey, "mono8"),
        make_compressed_message(encode_image(grey), "mono8; png compressed "),
    ):
        assert np.array_equal(decode_color(message), cv2.merge([grey] * 3))


@pytest.mark.parametrize("variant", LOSSLESS_DEPTH)
def test_lossless_depth_is_exact(variant):
    decoded = decode_depth(LOSSLESS_DEPTH[variant])
    assert decoded.dtype == np.float32
    assert np.allclose(decoded, METRES, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize(("name", "encode"), [("png", encode_image), ("rvl", encode_rvl)])
def test_compressed_float_depth_is_inverse_depth(name, encode):
    a, b = 10100.0, -1009.0  # the transport's defaults
    values = np.where(METRES, a / np.maximum(METRES, 0.1) + b, 0).astype(np.uint16)
    message = make_compressed_message(struct.pack("<iff", 0, a, b) + encode(values), f"32FC1; compressedDepth {name}")
    assert np.allclose(decode_depth(message), METRES, rtol=1e-3)


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.just(0) | st.integers(0, 65534)))
def test_rvl_round_trips(pixels):
    assert np.allclose(
        decode_depth(make_compressed_message(NO_SCALE + encode_rvl(pixels), "16UC1; compressedDepth rvl")) * 1000,
        pixels,
    )


@given(st.binary(max_size=60))
def test_damaged_rvl_is_rejected_or_has_the_declared_size(data):
    with suppress(InputError):
        message = make_compressed_message(NO_SCALE + struct.pack("<II", 4, 3) + data, "16UC1; compressedDepth rvl")
        assert decode_depth(message).shape == (3, 4)


@pytest.mark.parametrize(
    ("decode", "message", "expected_message"),
    [
        (decode_color, make_image_message(METRES, "32FC1"), "Set color_topic"),
        (decode_color, replace(make_image_message(RGB, "rgb8"), height=50), "holds 9216 bytes"),
        (decode_color, replace(make_image_message(RGB, "rgb8"), width=0), "0 x 48"),
        (decode_color, replace(make_image_message(RGB, "rgb8"), width=5000, height=5000), "16,777,216 pixels"),
        (decode_color, make_image_message(np.zeros((3, 3, 2), np.uint8), "yuyv"), "3 x 3"),
        (decode_color, make_compressed_message(b"", "jpeg"), "damaged"),
        (decode_color, make_compressed_message(b"\0\0\0\1gibberish", "h264"), "neither JPEG nor PNG"),
        (decode_depth, make_image_message(RGB, "rgb8"), "Set depth_topic"),
        (
            decode_depth,
            make_compressed_message(encode_image(RGB[..., 0], ".jpg"), "16UC1; jpeg compressed mono8"),
            "8 bits",
        ),
        (decode_depth, make_compressed_message(NO_SCALE, "16UC1; compressedDepth png"), "damaged"),
        (
            decode_depth,
            make_compressed_message(NO_SCALE + encode_rvl(MILLIMETRES)[:500], "16UC1; compressedDepth rvl"),
            "damaged",
        ),
    ],
)
def test_invalid_image_error_names_the_cause(decode, message, expected_message):
    with pytest.raises(InputError, match=expected_message):
        decode(message)
