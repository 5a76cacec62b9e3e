# A room.
int64 id
string name
geometry_msgs/Point[] outline  # polygon vertices; z is unused
float64 area_m2
float64 explored               # fraction of the area that the camera has observed
