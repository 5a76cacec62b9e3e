"""Maps one scene, in each stream format that drivers publish, from a bag with the real networks."""

import struct

import cv2
import numpy as np
import pytest

from m2t_ros.config import Config, ModelConfig
from m2t_ros.geometry.pose import invert_pose
from m2t_ros.mapping.mapper import Mapper
from m2t_ros.perception.instance_segmentation import InstanceSegmenter
from m2t_ros.sensors.bag import Recording
from m2t_ros.sensors.synchronizer import BODY_FROM_OPTICAL

from camera_messages import (
    COLOR_INFO_TOPIC,
    COLOR_TOPIC,
    DEPTH_INFO_TOPIC,
    DEPTH_TOPIC,
    encode_image,
    make_bayer_mosaic,
    make_camera_info,
    make_compressed_message,
    make_image_message,
    make_tf_message,
    make_yuv_message,
    write_messages_to_bag,
)
from touring_robot import frame_to_messages, render_sofa_arc

DISTORTIONS = {"plumb_bob": (-0.2, 0.05, 0.001, 0, 0), "equidistant": (0.1, 0.02, 0, 0)}


def to_millimetres(depth):
    return (1000 * depth).astype(np.uint16)


def encode_lossless(frame):
    bgra, metres = cv2.cvtColor(frame.color, cv2.COLOR_RGB2BGRA), to_millimetres(frame.depth) * np.float32(0.001)
    return {
        "/tf": make_tf_message("/map", "/camera_link", frame.pose @ invert_pose(BODY_FROM_OPTICAL)),
        COLOR_TOPIC: make_image_message(bgra, "bgra8", frame="/camera_link", padding=8),
        DEPTH_TOPIC: make_image_message(
            np.where(metres, metres, np.nan), "32FC1", frame="camera_link", big_endian=True
        ),
    }


def encode_jpeg_with_half_size_depth(frame):
    depth_camera = frame.camera.scale_to_size(320, 240)
    depth = cv2.resize(to_millimetres(frame.depth), (320, 240), interpolation=cv2.INTER_NEAREST_EXACT)
    return {
        COLOR_TOPIC: make_compressed_message(encode_image(frame.color[..., ::-1], ".jpg"), "jpeg"),
        DEPTH_TOPIC: make_compressed_message(
            struct.pack("<iff", 0, 0, 0) + encode_image(depth), "16UC1; compressedDepth png"
        ),
        DEPTH_INFO_TOPIC: make_camera_info(depth_camera),
    }


def encode_distorted(model, frame, encode):
    camera, distortion = frame.camera, np.array(DISTORTIONS[model], float)
    pixels = np.mgrid[: camera.height, : camera.width][::-1].reshape(2, 1, -1).T.astype(np.float32)
    undistort = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
    source = undistort(pixels, camera.matrix, distortion, P=camera.matrix).reshape(camera.height, camera.width, 2)
    return {
        COLOR_TOPIC: encode(cv2.remap(frame.color, source, None, cv2.INTER_LINEAR)),
        DEPTH_TOPIC: make_image_message(
            cv2.remap(to_millimetres(frame.depth), source, None, cv2.INTER_NEAREST), "16UC1"
        ),
        COLOR_INFO_TOPIC: make_camera_info(camera, model, distortion),
    }


LOSSY_ENCODERS = {
    "JPEG, with depth of half the size": encode_jpeg_with_half_size_depth,
    "distorted YUV": lambda frame: encode_distorted(
        "plumb_bob", frame, lambda rgb: make_yuv_message(rgb, "yuv422_yuy2")
    ),
    "fisheye Bayer": lambda frame: encode_distorted(
        "equidistant", frame, lambda rgb: make_image_message(make_bayer_mosaic(rgb, "rggb"), "bayer_rggb8")
    ),
    "mono": lambda frame: {COLOR_TOPIC: make_image_message(cv2.cvtColor(frame.color, cv2.COLOR_RGB2GRAY), "mono8")},
}


@pytest.fixture(scope="module")
def map_stream(tmp_path_factory):
    frames, segmenter = render_sofa_arc(5, rate_hz=1), InstanceSegmenter(ModelConfig())

    def map_stream(stream_format):
        stream = []
        for frame in frames:
            messages = dict(frame_to_messages(frame, frame.stamp))
            stamp = messages[COLOR_TOPIC].header.stamp
            for topic, message in (messages | stream_format(frame)).items():
                getattr(message, "transforms", [message])[0].header.stamp = stamp
                stream.append((topic, message))
        mapper = Mapper(Config(), segmenter=segmenter, offline=True)
        for frame in Recording(write_messages_to_bag(tmp_path_factory.mktemp("form") / "bag", stream)):
            mapper.process_frame(frame)
        mapper.flush_frames()
        return sorted(mapper.update_map().objects, key=lambda map_object: map_object.box.center[1])

    return map_stream


@pytest.fixture(scope="module")
def reference_objects(map_stream):
    objects = map_stream(lambda _: {})
    assert "sofa" in [map_object.label for map_object in objects]
    return objects


def assert_boxes_match(map_object, expected_object, tolerance_m):
    assert map_object.box.center == pytest.approx(expected_object.box.center, abs=tolerance_m)
    assert sorted(map_object.box.size) == pytest.approx(sorted(expected_object.box.size), abs=2 * tolerance_m)


def test_lossless_format_gives_the_same_map(map_stream, reference_objects):
    for map_object, expected_object in zip(map_stream(encode_lossless), reference_objects, strict=True):
        assert map_object.label == expected_object.label
        assert_boxes_match(map_object, expected_object, 1e-4)


@pytest.mark.parametrize("stream_format", LOSSY_ENCODERS)
def test_lossy_format_gives_a_similar_map(map_stream, reference_objects, stream_format):
    objects = map_stream(LOSSY_ENCODERS[stream_format])
    for noun in "sofa", "table":  # one may say "coffee table" where the other says "table"
        (map_object,), (expected_object,) = (
            [map_object for map_object in object_list if map_object.label.endswith(noun)]
            for object_list in (objects, reference_objects)
        )
        assert_boxes_match(map_object, expected_object, 0.1)
