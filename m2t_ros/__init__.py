"""Spatial understanding for robots: a metric map of objects, and answers computed on it."""

import os

# The libraries read these on import, and subprocesses inherit them.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
