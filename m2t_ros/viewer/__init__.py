"""Visualisation of a map: annotated images, the top view, and the page of `m2t view`."""
