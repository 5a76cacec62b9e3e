# Map2Thought's fine-tuning: LLaVA-NeXT-Video with LoRA and the 2D-3D fusion, on GPUs. The paper refers to VLM-3R for
# its hyperparameters, so these are initial values. The paper's geometry tokens come from CUT3R.
# This configuration has not been run.
model: llava-hf/LLaVA-NeXT-Video-7B-hf
lora: {rank: 128, alpha: 256}
fusion: {encoder: facebook/dinov2-small, projector: model.multi_modal_projector, width: 1152}
learning_rate: 2.0e-5
epochs: 1
batch_size: 128
batch_tokens: 4096
gradient_checkpointing: true
