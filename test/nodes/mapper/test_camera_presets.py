from pathlib import Path

import pytest

from m2t_ros.config import read_config
from m2t_ros.sensors.messages import CAMERA_INFO_TYPE, IMAGE_TYPE
from m2t_ros.sensors.topics import find_camera_topics

PRESET_DIRECTORY = Path(__file__).parents[3] / "config" / "cameras"
# The colour and depth topics that a preset must select, then the driver's other topics.
DRIVER_TOPICS = {
    "realsense": """/camera/camera/color/image_raw /camera/camera/aligned_depth_to_color/image_raw
        /camera/camera/color/camera_info /camera/camera/aligned_depth_to_color/camera_info
        /camera/camera/depth/image_rect_raw /camera/camera/depth/camera_info""",
    "zed": """/zed/zed_node/rgb/color/rect/image /zed/zed_node/depth/depth_registered
        /zed/zed_node/rgb/color/rect/camera_info /zed/zed_node/depth/camera_info""",
    "oak": "/oak/rgb/image_raw /oak/stereo/image_raw /oak/rgb/image_rect /oak/rgb/camera_info /oak/stereo/camera_info",
    "gazebo": "/rgbd_camera/image /rgbd_camera/depth_image /rgbd_camera/camera_info",
    "usb": "/image_raw /camera_info",
}


@pytest.mark.parametrize("preset", sorted(path.stem for path in PRESET_DIRECTORY.iterdir()))
def test_preset_selects_the_topics_of_its_driver(preset):
    types = {
        name: CAMERA_INFO_TYPE if name.endswith("info") else IMAGE_TYPE
        for name in " ".join(DRIVER_TOPICS.values()).split()
    }
    config = read_config(PRESET_DIRECTORY / f"{preset}.yaml", {})
    topics = find_camera_topics(types, config.color_topic, config.depth_topic, use_depth=config.use_depth)
    color, depth, *_ = names = DRIVER_TOPICS[preset].split()
    assert (topics.color, topics.depth) == (color, depth if config.use_depth else "")
    assert topics.names <= set(names)
