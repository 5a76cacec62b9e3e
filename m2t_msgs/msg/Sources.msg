# The source of the depth, the poses and the scale of a map. "input" means the sensor stream.
string depth "input"
string poses "input"
string scale "input"       # or "depth network", "camera height", "object sizes" or "none"
float64 scale_uncertainty  # relative standard deviation of every length
float64 coverage 1.0       # fraction of the duration of the input that has a pose in the map
