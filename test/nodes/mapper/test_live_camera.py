from itertools import count

from m2t_ros.config import Config
from m2t_ros.nodes.mapper.live_camera import POLL_PERIOD_S, LiveCamera

from camera_messages import START_STAMP, assert_frames_match_drive, make_drive_messages, make_odometry_message
from waiting import wait_until


def test_poses_come_from_odometry_topic(graph):
    frames = []
    stamps = (START_STAMP + index / 1024 for index in count())
    camera = LiveCamera(graph.node, Config(odometry_topic="odom", map_frame="odom"), frames.append)
    graph.node.create_timer(POLL_PERIOD_S, camera.poll_topics)

    def publish_and_get_frames():
        stamp = next(stamps)
        stream = [(topic, message) for topic, message in make_drive_messages([stamp]) if topic != "/tf"]
        graph.publish_without_waiting([("/odom", make_odometry_message(stamp)), *stream])
        return frames[:1]

    (frame,) = wait_until(publish_and_get_frames)
    assert_frames_match_drive([frame], [frame.stamp])
