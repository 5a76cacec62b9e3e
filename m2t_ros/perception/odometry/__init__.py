"""Pose estimation for a camera without TF: RGB-D odometry, structure from motion and π³."""
