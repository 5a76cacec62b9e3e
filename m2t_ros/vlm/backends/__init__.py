"""Implementations of the `Model` interface: in this process, in a subprocess and on a server."""
