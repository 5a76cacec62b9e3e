# Struct2D's fine-tuning: Qwen2.5-VL for one epoch at a learning rate of 2e-6 with cosine decay, on GPUs. The paper
# gives no LoRA rank or batch size, so those are initial values. LoRA often needs a higher learning rate.
# This configuration has not been run.
model: Qwen/Qwen2.5-VL-7B-Instruct
lora: {rank: 128, alpha: 256}
learning_rate: 2.0e-6
epochs: 1
batch_size: 64
batch_tokens: 8192
gradient_checkpointing: true
