# The shipped adapter. It can be fine-tuned on a CPU with bf16: see docs/training.md.
model: HuggingFaceTB/SmolVLM-256M-Instruct
processor:  # 16 tokens per image instead of 64
  max_image_size: {longest_edge: 256}
  size: {longest_edge: 256}
  image_seq_len: 16
lora: {rank: 16, alpha: 32}  # a 9.8 MB adapter
learning_rate: 8.0e-4
batch_size: 16
batch_tokens: 1200
max_tokens: 750
checkpoint_steps: 50
