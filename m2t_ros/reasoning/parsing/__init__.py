"""Parses English text into a `Query`. This package does not use geometry."""
