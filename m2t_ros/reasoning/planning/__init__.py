"""Goal poses, collision-free paths and driving instructions for a circular robot."""
