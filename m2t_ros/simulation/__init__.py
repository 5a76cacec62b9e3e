"""Procedurally generated rooms with exact ground truth."""
