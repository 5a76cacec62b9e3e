"""Keyframes, their spatial index, and the images and point clouds derived from them."""
