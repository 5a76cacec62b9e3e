import pytest

from m2t_ros.errors import InputError
from m2t_ros.sensors.messages import CAMERA_INFO_TYPE, COMPRESSED_IMAGE_TYPE, IMAGE_TYPE, TF_MESSAGE_TYPE
from m2t_ros.sensors.topics import find_camera_topics, find_tf_topics

# For each driver: the colour and depth topics to choose, then its others.
DRIVERS = {
    "RealSense": """/camera/camera/color/image_raw /camera/camera/aligned_depth_to_color/image_raw
        /camera/camera/color/camera_info /camera/camera/aligned_depth_to_color/camera_info
        /camera/camera/color/image_raw/compressed /camera/camera/color/image_raw/compressedDepth
        /camera/camera/depth/image_rect_raw /camera/camera/depth/camera_info
        /camera/camera/infra1/image_rect_raw /camera/camera/infra1/camera_info""",
    "ZED": """/zed/zed_node/rgb/image_rect_color /zed/zed_node/depth/depth_registered
        /zed/zed_node/rgb/camera_info /zed/zed_node/depth/camera_info /zed/zed_node/confidence/confidence_map
        /zed/zed_node/rgb_gray/image_rect_gray /zed/zed_node/rgb_gray/camera_info""",
    "OAK": """/oak/rgb/image_raw /oak/stereo/image_raw /oak/rgb/camera_info /oak/stereo/camera_info
        /oak/left/image_raw /oak/left/camera_info""",
    "Gazebo": "/rgbd_camera/image /rgbd_camera/depth_image /rgbd_camera/camera_info",
    "Gazebo Classic": """/depth_camera/image_raw /depth_camera/depth/image_raw /depth_camera/camera_info
        /depth_camera/depth/camera_info""",
    "compressed": """/camera/rgb/image/compressed /camera/depth/image/compressedDepth /camera/depth/image/compressed
        /camera/rgb/camera_info""",
    "two cameras": """/front/color/image /front/depth/image /front/color/camera_info /front/depth/camera_info
        /rear/color/image /rear/depth/image /rear/color/camera_info /rear/depth/camera_info""",
}


def make_topic_types(names):
    return {
        name: CAMERA_INFO_TYPE
        if name.endswith("info")
        else COMPRESSED_IMAGE_TYPE
        if "compressed" in name
        else IMAGE_TYPE
        for name in names.split()
    }


@pytest.mark.parametrize("driver", DRIVERS)
def test_camera_topics_are_selected(driver):
    topics = find_camera_topics(make_topic_types(DRIVERS[driver]))
    assert [topics.color, topics.depth] == DRIVERS[driver].split()[:2]


def test_color_topic_selects_the_depth_of_the_same_camera():
    topics = find_camera_topics(make_topic_types(DRIVERS["two cameras"]), "rear/color/image")
    assert (topics.depth, topics.depth_info) == ("/rear/depth/image", "/rear/depth/camera_info")


def test_requested_topic_may_omit_the_transport():
    topics = find_camera_topics(make_topic_types(DRIVERS["compressed"]), "/camera/rgb/image", "/camera/depth/image")
    assert (topics.depth, topics.depth_info) == ("/camera/depth/image/compressedDepth", "/camera/rgb/camera_info")


@pytest.mark.parametrize(
    ("names", "color_topic", "expected_message"),
    [
        ("/camera_info", "", "no camera"),
        ("/cogmap/bev /robot1/cogmap/image /camera_info", "", "no camera"),
        ("/depth/image /depth/camera_info", "", "no colour image"),
        ("/rgb/image /depth/image", "", "record /rgb/camera_info"),
        (DRIVERS["Gazebo"], "/rgbd_camera/imgae", "no such image topic. The image topics are /rgbd_camera/depth_image"),
    ],
)
def test_missing_topic_error_names_the_cause(names, color_topic, expected_message):
    with pytest.raises(InputError, match=expected_message):
        find_camera_topics(make_topic_types(names), color_topic)


def test_tf_of_other_namespaces_is_excluded():
    topics = dict.fromkeys(["/a/tf", "/a/tf_static", "/b/tf"], TF_MESSAGE_TYPE)
    assert find_tf_topics(topics, "/a/camera/image") == ["/a/tf", "/a/tf_static"]
