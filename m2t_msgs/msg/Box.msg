# An oriented bounding box.
geometry_msgs/Pose pose     # centre and orientation
geometry_msgs/Vector3 size  # full edge lengths along the box axes, in metres
