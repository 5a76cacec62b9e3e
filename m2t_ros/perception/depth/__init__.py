"""Metric depth from posed color images: multi-view stereo, optionally completed by a monocular network."""
