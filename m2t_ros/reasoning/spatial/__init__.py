"""The map as arrays, and spatial relations on it. Points of the floor plane are complex numbers, x + iy."""
