"""ROS infrastructure that both nodes use."""
