# A keyframe image, rotated so that gravity points down.
sensor_msgs/CompressedImage image
int64[] object_ids  # ids of the requested objects that are visible in the image
float64[] boxes     # row-major N x 4 array: left, top, right, bottom in pixels, one row for each of object_ids
uint32 columns      # column count of the point grid, which is coarser than the image
float32[] points    # row-major point grid: x, y, z in the map frame for each cell; NaN where depth is missing
