"""The text and images of the prompts that a VLM receives."""
