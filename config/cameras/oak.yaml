# Luxonis OAK-D, started with:
#   ros2 launch depthai_ros_driver driver.launch.py parent_frame:=base_link
# With depthai-ros 2, the launch file is camera.launch.py.
# The arguments cam_pos_x, cam_pos_y and cam_pos_z set the mounting position of the camera.

/**/mapper:
  ros__parameters:
    color_topic: oak/rgb/image_raw
    depth_topic: oak/stereo/image_raw
