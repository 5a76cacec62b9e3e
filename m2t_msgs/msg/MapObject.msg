# One mapped object. Times are image header stamps in seconds, NaN if unknown.
int64 id                # stable for the lifetime of the map
string label
Box box                 # complete extent, including occluded parts
bool has_observed
Box observed            # measured extent, before completion from support and size priors; valid if has_observed is true
float64 confidence      # probability that an object of this category is at this position
string[] labels         # most probable labels
float64[] label_scores  # normalized score of each entry of `labels`
bool has_color
uint8[3] color          # red, green, blue; valid if has_color is true
float64 first_seen
float64 last_seen
int64[] aliases         # ids of the objects that were merged into this one
string name             # assigned by an edit; empty otherwise
