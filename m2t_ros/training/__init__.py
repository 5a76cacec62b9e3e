"""Data set generation and LoRA fine-tuning."""
