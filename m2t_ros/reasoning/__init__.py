"""Parses text to a `Query`, and solves a `Query` on a map to an `Answer` with its trace."""
