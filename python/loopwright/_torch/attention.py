"""PyTorch's fused attention operators, written out in operators that ONNX has.

Each function takes the arguments of the operator that it stands for.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

KEY_PADDING_MASK = 1


def safe_softmax(scores: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    """A row that is masked throughout gives zeros. A NaN among the scores stays one."""
    return torch.where(scores.amax(dim, keepdim=True) == -math.inf, 0.0, scores.softmax(dim, dtype))


def scaled_dot_product(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, None]:
    if (group := query.shape[1] // key.shape[1]) > 1:
        key, value = (each.unsqueeze(2).expand(-1, -1, group, -1, -1).flatten(1, 2) for each in (key, value))
    scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        rows, columns = map(torch.arange, scores.shape[-2:])
        scores = scores.masked_fill(columns > rows[:, None], -math.inf)
    weights = scores.softmax(-1) if attn_mask is None else safe_softmax(scores + attn_mask, -1)
    return weights @ value, None


def multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    def project(tokens: Tensor, part: int) -> Tensor:
        rows = slice(part * width, (part + 1) * width)
        return (
            functional.linear(tokens, in_weight[rows], in_bias[rows])
            .unflatten(2, (heads, -1))
            .transpose(1, 2)
        )

    scores = project(query, 0) @ project(key, 1).mT * (width // heads) ** -0.5
    if mask is not None:
        # The fused operator does not add a mask of floats: it hides every score whose entry is not 0.
        hidden = mask.bool()
        scores = scores.masked_fill(
            hidden[:, None, None] if mask_type == KEY_PADDING_MASK else hidden, -math.inf
        )
    weights = scores.softmax(-1)
    result = functional.linear((weights @ project(value, 2)).transpose(1, 2).flatten(2), out_weight, out_bias)
    if not need_weights:
        return result, None
    return result, weights.mean(1) if average_weights else weights


def encoder_layer(
    tokens: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm1_weight: Tensor,
    norm1_bias: Tensor,
    norm2_weight: Tensor,
    norm2_bias: Tensor,
    linear1_weight: Tensor,
    linear1_bias: Tensor,
    linear2_weight: Tensor,
    linear2_bias: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    def attend(x: Tensor) -> Tensor:
        weights = (in_weight, in_bias, out_weight, out_bias)
        return multi_head_attention(x, x, x, width, heads, *weights, mask, False, False, mask_type)[0]

    def feed_forward(x: Tensor) -> Tensor:
        activate = functional.gelu if use_gelu else functional.relu
        hidden = activate(functional.linear(x, linear1_weight, linear1_bias))
        return functional.linear(hidden, linear2_weight, linear2_bias)

    for block, weight, bias in ((attend, norm1_weight, norm1_bias), (feed_forward, norm2_weight, norm2_bias)):
        if norm_first:
            tokens = tokens + block(functional.layer_norm(tokens, (width,), weight, bias, eps))
        else:
            tokens = functional.layer_norm(tokens + block(tokens), (width,), weight, bias, eps)
    return tokens
