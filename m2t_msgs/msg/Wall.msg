# The end points of a wall segment; z is unused.
geometry_msgs/Point start
geometry_msgs/Point end
