"""The object categories that perception detects and that questions name."""
