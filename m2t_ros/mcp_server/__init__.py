"""A Model Context Protocol server that gives planners access to a map file or to the live nodes."""
