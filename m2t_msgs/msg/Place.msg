# A named position on the floor, added by an edit.
string name
float64 x
float64 y
bool has_yaw
float64 yaw  # heading in radians; valid if has_yaw is true
