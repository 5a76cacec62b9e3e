"""The checks behind `m2t doctor`: whether a camera stream and this machine can build a map, and what to change."""
