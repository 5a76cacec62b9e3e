# An object was observed to be absent from `origin`. A moved object keeps its id.
string MOVED=moved
string REMOVED=removed

string kind                      # MOVED or REMOVED
int64 object_id
string label
geometry_msgs/Point origin       # previous position
bool has_destination
geometry_msgs/Point destination  # new position; valid if has_destination is true
float64 last_seen                # stamp of the last observation at the origin, in seconds
float64 noticed                  # stamp at which the change was detected, in seconds
