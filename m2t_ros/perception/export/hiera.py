"""Equivalent, faster blocks for SAM 2's Hiera image encoder: fewer copies, and no projections of the padding."""

from functools import partial
from typing import Any

from torch import Tensor
from torch.nn.functional import linear, pad, scaled_dot_product_attention


def optimize_backbone(backbone: Any, input_size: int) -> None:
    """Patch backbone in place. Afterwards it accepts only images of input_size x input_size."""
    position_embeddings = backbone._get_pos_embed((input_size // 4, input_size // 4)).detach().contiguous()
    backbone._get_pos_embed = lambda _: position_embeddings  # OpenVINO takes 15 s to constant-fold a bicubic Resize
    for block in backbone.blocks:
        qkv_weights = [weights.detach().clone() for weights in block.attn.qkv.weight.chunk(3)]
        block.forward = partial(_run_block, block, qkv_weights)


def _run_block(block: Any, qkv_weights: list[Tensor], features: Tensor, **_: Any) -> Tensor:
    attention = block.attn
    head_count = attention.num_attention_heads
    normalized = block.layer_norm1(features)
    stride = (block.query_stride or (1,))[0]
    window_size = block.window_size or features.shape[1]
    query_weights, key_weights, value_weights = qkv_weights
    query_bias, _key_bias, value_bias = attention.qkv.bias.detach().chunk(3)
    queries = _apply_max_pool(linear(normalized, query_weights, query_bias), stride)
    # Softmax cancels the key bias, and the value bias is added afterwards. The padding's keys and values are then 0.
    attended = scaled_dot_product_attention(
        _partition_windows(queries, window_size // stride, head_count),
        _partition_windows(linear(normalized, key_weights), window_size, head_count),
        _partition_windows(linear(normalized, value_weights), window_size, head_count),
    )
    if block.dim != block.dim_out:
        features = _apply_max_pool(block.proj(normalized), stride)
    attended = _merge_windows(attended, features.shape[1])
    features = features + linear(attended, attention.proj.weight, attention.proj(value_bias))
    output: Tensor = features + block.mlp(block.layer_norm2(features))
    return output


def _apply_max_pool(features: Tensor, stride: int) -> Tensor:
    if stride == 1:
        return features
    side = features.shape[1] // stride
    return features.reshape(side, stride, side, stride, -1).amax(dim=(1, 3))[None]


def _partition_windows(features: Tensor, window_size: int, head_count: int) -> Tensor:
    """Return features (1, side, side, channels) as (windows, heads, cells per window, channels per head)."""
    padding = -features.shape[1] % window_size
    if padding:
        features = pad(features, (0, 0, 0, padding, 0, padding))
    windows_per_side = features.shape[1] // window_size
    windows = features.reshape(windows_per_side, window_size, windows_per_side, window_size, head_count, -1)
    return windows.permute(0, 2, 4, 1, 3, 5).reshape(windows_per_side**2, head_count, window_size**2, -1)


def _merge_windows(windows: Tensor, side: int) -> Tensor:
    """Invert _partition_windows, and remove the padding."""
    windows_per_side = round(len(windows) ** 0.5)
    window_size = round(windows.shape[2] ** 0.5)
    padded_side = windows_per_side * window_size
    grid = windows.reshape(windows_per_side, windows_per_side, windows.shape[1], window_size, window_size, -1)
    return grid.permute(0, 3, 1, 4, 2, 5).reshape(1, padded_side, padded_side, -1)[:, :side, :side]
