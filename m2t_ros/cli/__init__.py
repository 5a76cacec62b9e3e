"""The `m2t` command: one module for each subcommand, and the flags and helpers that they share."""
