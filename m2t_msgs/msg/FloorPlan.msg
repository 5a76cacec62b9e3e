# The floor, its rooms and its walls. Unknown numbers are NaN.
float64 height_m                  # z of the floor in the map frame
float64 area_m2
float64 explored                  # fraction of the area that the camera has observed
Region[] regions
Wall[] walls
nav_msgs/OccupancyGrid occupancy  # has no cells if unknown
