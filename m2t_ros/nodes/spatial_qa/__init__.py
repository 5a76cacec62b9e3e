"""The `spatial_qa` node, which answers questions."""
