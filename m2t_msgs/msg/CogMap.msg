# The Metric-CogMap. It holds all data that geometric answers require. Lengths are in metres; z is up.
std_msgs/Header header  # the map frame, and the stamp of the newest fused image (zero if unknown)
uint64 revision         # increases when the map changes
MapObject[] objects
FloorPlan floor
Change[] changes
Sources sources
float64[] trajectory    # row-major N x 4 array: stamp in seconds, then x, y, z of the colour camera
string[] vocabulary     # labels that the detector searched for; empty for imported boxes
Place[] places
MapWarning[] warnings   # empty if no fault of the input was detected
