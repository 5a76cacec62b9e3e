"""Scores answers on published benchmarks."""
