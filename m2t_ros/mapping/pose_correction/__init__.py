"""Correction of keyframe poses after a loop closure, and verification of the pose against a saved map."""
