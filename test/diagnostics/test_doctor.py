"""`m2t doctor` on recordings. The tests on a live ROS graph are in test/nodes."""

import numpy as np
import pytest

from m2t_ros.cli.main import main
from m2t_ros.geometry.pose import make_pose, rotation_from_yaw

from camera_messages import (
    COLOR_INFO_TOPIC,
    COLOR_TOPIC,
    DEPTH_TOPIC,
    OPTICAL_FRAME,
    encode_image,
    make_compressed_message,
    make_image_message,
    make_tf_message,
    write_messages_to_bag,
)
from touring_robot import frame_to_messages, render_oracle_tour

PITCH_ERROR = make_pose(rotation_from_yaw(0.3)[[2, 0, 1]][:, [2, 0, 1]], (0, 0, 0))


@pytest.fixture
def run_doctor(tmp_path, capsys):
    """A function that returns (exit status, report) for a simulated bag. `inject_fault` replaces messages by topic."""

    def run_doctor(inject_fault=lambda *_: {}, flags=("--no-models",), rate_hz=10):
        stream = []
        for index, frame in enumerate(render_oracle_tour(3)[:60]):
            stamp = 100 + index / rate_hz
            messages = dict(frame_to_messages(frame, stamp))
            stream += [entry for entry in (messages | inject_fault(frame, stamp)).items() if entry[1]]
        return main(["doctor", str(write_messages_to_bag(tmp_path / "bag", stream)), *flags]), capsys.readouterr().out

    return run_doctor


def make_depth_scale_fault(factor, dtype=np.uint16, encoding="16UC1"):
    return lambda frame, stamp: {DEPTH_TOPIC: make_image_message((factor * frame.depth).astype(dtype), encoding, stamp)}


def compress_depth_to_8_bits(frame, stamp):
    return {
        DEPTH_TOPIC: make_compressed_message(
            encode_image((40 * frame.depth).astype(np.uint8), ".jpg"), "16UC1; jpeg compressed", stamp
        )
    }


def test_valid_bag_passes_with_the_real_networks(run_doctor):
    status, report = run_doctor(flags=())
    levels = {line.split()[1]: line.split()[0] for line in report.splitlines()}
    assert levels.pop("speed") in ("ok", "warn")
    subjects = "topics", "TF", "rate", "colour", "depth", "agreement", "runtime", "models"
    assert (status, levels) == (0, dict.fromkeys(subjects, "ok"))
    assert "10.0 frames a second" in report and "160 x 120, 70 degrees" in report


FAULTS = {
    "depth in tenths of a millimetre": (make_depth_scale_fault(10_000), 1, "FAIL depth"),
    "depth in whole metres": (make_depth_scale_fault(1), 1, "16UC1 must be in millimetres"),
    "depth at half its scale": (make_depth_scale_fault(500), 1, "depth is multiplied by about 2"),
    "blank depth": (make_depth_scale_fault(np.nan, np.float32, "32FC1"), 1, "Every pixel is 0 or NaN"),
    "depth in 8 bits": (compress_depth_to_8_bits, 1, "compressed to 8 bits"),
    "no depth": (lambda *_: {DEPTH_TOPIC: None}, 0, "warn depth"),
    "no calibration": (lambda *_: {COLOR_INFO_TOPIC: None}, 1, f"record {COLOR_INFO_TOPIC}"),
    "no TF": (lambda *_: {"/tf": None}, 0, "warn TF"),
    "TF to another frame": (
        lambda frame, stamp: {"/tf": make_tf_message("map", "base_link", frame.pose, stamp)},
        1,
        "FAIL input",
    ),
    "a wrong pitch in TF": (
        lambda frame, stamp: {"/tf": make_tf_message("map", OPTICAL_FRAME, frame.pose @ PITCH_ERROR, stamp)},
        0,
        "Check the camera's position and orientation in TF",
    ),
    "lost images": (lambda _, stamp: {COLOR_TOPIC: None} if round(stamp * 10) % 3 else {}, 0, "20 images for 60"),
    "a lens cap": (
        lambda frame, stamp: {COLOR_TOPIC: make_image_message(0 * frame.color, "rgb8", stamp)},
        0,
        "nearly black",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_reported(run_doctor, fault):
    inject_fault, expected_status, expected_text = FAULTS[fault]
    status, report = run_doctor(inject_fault)
    assert expected_text in report
    assert status == expected_status


def test_low_frame_rate_is_reported(run_doctor):
    assert "warn rate       0.5 frames a second" in run_doctor(rate_hz=0.5)[1]


def test_model_load_failure_is_reported(run_doctor, tmp_path, monkeypatch):
    monkeypatch.setenv("M2T_CACHE", str(tmp_path / "cache"))
    (tmp_path / "m2t.yaml").write_text(f"models.detector: {tmp_path}")
    status, report = run_doctor(flags=("--config", str(tmp_path / "m2t.yaml")))
    assert status == 1
    assert "FAIL models     Cannot load the model" in report
