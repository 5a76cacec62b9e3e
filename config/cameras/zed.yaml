# Stereolabs ZED, with a wrapper of version 5.1 or later, started with:
#   ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i
# Add publish_tf:=false if another node localises the robot.
# An older wrapper needs color_topic:=zed/zed_node/rgb/image_rect_color.

/**/mapper:
  ros__parameters:
    color_topic: zed/zed_node/rgb/color/rect/image
    depth_topic: zed/zed_node/depth/depth_registered
