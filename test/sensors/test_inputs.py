"""Videos, image directories and data set layouts."""

import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from m2t_ros.config import Config
from m2t_ros.errors import InputError
from m2t_ros.sensors.inputs import open_input

COLOR = np.zeros((480, 640, 3), np.uint8)
COLOR[:240, :320] = 255, 0, 0  # red at the top left


def read_frames(path, **settings):
    return list(open_input(path, Config(**settings))[0])


def find_red_corner(frame):
    return np.argwhere(frame.color[[10, -10]][:, [10, -10], 0] > 200).tolist()


def save_image(path, image, **options):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(image).save(path, **options)


@pytest.mark.parametrize(
    ("cos", "sin", "corner"), [(1, 0, [0, 0]), (0, 1, [0, 1]), (-1, 0, [1, 1]), (0, -1, [1, 0])], ids=str
)
def test_video_rotation_metadata_is_applied(tmp_path, cos, sin, corner):
    writer = cv2.VideoWriter(str(tmp_path / "flat.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for _ in range(6):
        writer.write(COLOR[..., ::-1].copy())
    writer.release()
    data = bytearray((tmp_path / "flat.mp4").read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *(value << 16 for value in (cos, sin, 0, -sin, cos)))
    path = tmp_path / "my room ü 100%d.MOV"
    path.write_bytes(data)
    frames = read_frames(path)
    assert [frame.stamp for frame in frames] == pytest.approx([0, 2 / 30, 4 / 30])
    assert find_red_corner(frames[0]) == [corner]
    assert frames[0].color.shape[:2] == (frames[0].camera.height, frames[0].camera.width)
    assert not (frames[0].has_pose or frames[0].has_depth or frames[0].is_calibrated)


def test_truncated_video_is_rejected(tmp_path):
    (tmp_path / "room.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(100))
    with pytest.raises(InputError, match="truncated"):
        read_frames(tmp_path / "room.mp4")


def test_images_are_naturally_sorted_and_exif_rotated(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    for number in (10, 9, 100):
        save_image(tmp_path / f"IMG_{number}.JPG", np.maximum(COLOR, number), exif=exif)
    (tmp_path / "._IMG_9.JPG").write_bytes(b"macOS leaves these")
    frames = read_frames(tmp_path)
    assert [frame.color[-1, 0, 1] for frame in frames] == [9, 10, 100]
    assert (find_red_corner(frames[0]), frames[0].camera.width, frames[0].is_calibrated) == ([[0, 1]], 480, False)


@pytest.mark.parametrize("text", ["500 501 320 240", "\ufeff# fx, fy, cx, cy\r\n500, 501, 320, 240\r\n\r\n"])
def test_calibration_file_is_used(tmp_path, text):
    save_image(tmp_path / "0.png", COLOR)
    (tmp_path / "calibration.txt").write_text(text)
    (frame,) = read_frames(tmp_path)
    assert (frame.camera.fy, frame.is_calibrated) == (501, True)


@pytest.mark.parametrize("text", ["", "500 500 320", "fx=500", "nan 500 320 240", "1500 1500 960 540"])
def test_invalid_calibration_file_is_reported(tmp_path, text):
    save_image(tmp_path / "0.png", COLOR)
    (tmp_path / "calibration.txt").write_text(text)
    with pytest.raises(InputError, match=r"calibration\.txt"):
        read_frames(tmp_path)


def test_tum_sequence_is_read(tmp_path):
    save_image(tmp_path / "rgb/a.png", COLOR)
    save_image(tmp_path / "depth/a.png", np.full((480, 640), 10000, np.uint16))
    (tmp_path / "rgb.txt").write_text("# timestamp filename\n1.1 rgb/a.png\n1.15 rgb/a.png\n5.0 rgb/a.png\n")
    (tmp_path / "depth.txt").write_text("1.09 depth/a.png\n5.01 depth/a.png\n")
    (tmp_path / "groundtruth.txt").write_text("1.0 0 0 1 0 0 0 1\n1.2 2 0 1 0 0 0 1\n")
    (frame,) = read_frames(tmp_path)
    assert frame.pose[:3, 3] == pytest.approx([1, 0, 1])
    assert (frame.depth[9, 9], frame.camera.fx, find_red_corner(frame)) == (pytest.approx(2), 525, [[0, 0]])
    assert [frame.stamp for frame in read_frames(tmp_path, use_poses=False)] == [1.1, 5.0]
    assert [frame.has_depth for frame in read_frames(tmp_path, use_depth=False)] == [False, False]
    (tmp_path / "groundtruth.txt").write_text("1.0 0 0 1\n")
    with pytest.raises(InputError, match=r"groundtruth\.txt: the line '1\.0 0 0 1'"):
        read_frames(tmp_path)


def test_scannet_scan_is_read(tmp_path):
    for directory in ("pose", "intrinsic"):
        (tmp_path / directory).mkdir()
    for number, pose in ((0, np.eye(4)), (9, np.full((4, 4), -np.inf)), (30, np.eye(4))):
        save_image(tmp_path / f"color/{number}.jpg", cv2.resize(COLOR, (1296, 968)))
        save_image(tmp_path / f"depth/{number}.png", np.where(COLOR[..., 0], 1500, 3000).astype(np.uint16))
        np.savetxt(tmp_path / f"pose/{number}.txt", pose)
    for name, (focal, x, y) in {"color": (1170, 647.5, 483.5), "depth": (577, 319.5, 239.5)}.items():
        matrix = [[focal, 0, x, 0], [0, focal, y, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
        np.savetxt(tmp_path / f"intrinsic/intrinsic_{name}.txt", matrix)
    frames = read_frames(tmp_path)
    assert [frame.stamp for frame in frames] == [0, 1]
    assert np.mean((frames[1].color[..., 0] > 128) == (frames[1].depth < 2)) > 0.99
    assert len(read_frames(tmp_path, use_poses=False)) == 3
