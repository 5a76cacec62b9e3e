# One drive of a command, and the action at its goal. Each leg starts at the goal of the previous leg.
string GO=go
string PICK=pick
string PLACE=place
string DELIVER=deliver

string action
geometry_msgs/PoseStamped goal
nav_msgs/Path path                # empty if the start pose is unknown
string[] directions               # the path as text, one instruction for each step
bool has_object
int64 object_id                   # the object at the goal; valid if has_object is true
bool has_point
geometry_msgs/PointStamped point  # where to pick or place; valid if has_point is true
