"""Resolves referring expressions to the objects and rooms that they can denote.

`resolver` walks a reference and calls `constraints`, which selects an evaluator. The evaluators depend only on the
abstract `context`, through which they resolve nested references.
"""
