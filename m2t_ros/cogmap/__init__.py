"""The Metric-CogMap: its immutable data model, its grid form and its file formats."""
