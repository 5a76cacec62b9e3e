"""The `mapper` node, which builds the map."""
