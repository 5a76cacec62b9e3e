# A calibrated monocular USB camera on a robot that publishes TF. Depth is estimated. Start the driver with:
#   ros2 run usb_cam usb_cam_node_exe --ros-args -p frame_id:=camera_link -p camera_info_url:=file:///path/to/camera.yaml
# Without TF or a calibration, add use_poses:=false.

/**/mapper:
  ros__parameters:
    color_topic: image_raw
    use_depth: false
