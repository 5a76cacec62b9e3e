# A correction of the map. Each action uses only the fields listed beside it.
string RELABEL=relabel
string NAME=name
string DELETE=delete
string MERGE=merge
string ADD_PLACE=add_place
string UNDO=undo

string action    # RELABEL and NAME: object_id, text. DELETE: object_id. MERGE: object_id, other_id.
                 # ADD_PLACE: text, x, y, has_yaw, yaw. UNDO: none.
int64 object_id
int64 other_id   # the object that is merged into object_id
string text      # the label or the name
float64 x        # in the map frame
float64 y
bool has_yaw
float64 yaw      # heading in radians
