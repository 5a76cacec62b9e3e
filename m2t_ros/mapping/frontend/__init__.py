"""The front end: from frames to keyframes with 3D observations."""
