"""Per-image networks, and estimation of the depth and poses that a camera does not provide."""
