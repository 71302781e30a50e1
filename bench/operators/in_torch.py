"""The cases in PyTorch, in each layout that it has, with the calls that its freezing and compiler emit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from bench.operators.problems import Array, Convolution, Form, Forms, Norm, Problem, Product, Scores

VERSION = torch.__version__


def tensor(array: Array) -> Any:
    """A dense copy, aligned as PyTorch likes it."""
    return torch.tensor(np.ascontiguousarray(array))


def form(run: Callable[[], Any]) -> Form:
    return Form(run, lambda: run().to_dense().cpu().numpy())


def operands(conv: Convolution, channels_last: bool) -> tuple[Any, Any, Any]:
    last = torch.channels_last if conv.image.ndim == 4 else torch.channels_last_3d
    layout = last if channels_last else torch.contiguous_format
    image, weights = (tensor(array).to(memory_format=layout) for array in (conv.image, conv.weights))
    return image, weights, None if conv.bias is None else tensor(conv.bias)


def activated(conv: Convolution, run: Callable[[], Any]) -> Form:
    return form((lambda: run().relu_()) if conv.relu else run)


def eager_convolution(conv: Convolution, channels_last: bool) -> Form:
    window = (conv.strides, conv.padding, conv.dilations, conv.transposed, [0] * len(conv.strides))
    return activated(conv, partial(torch.convolution, *operands(conv, channels_last), *window, conv.groups))


def packed_convolution(conv: Convolution, channels_last: bool) -> Form:
    """oneDNN with packed weights and a fused activation."""
    image, weights, bias = operands(conv, channels_last)
    mkldnn = torch.ops.mkldnn
    window = [conv.padding, conv.strides, conv.dilations, conv.groups]
    pack, convolve = mkldnn._reorder_convolution_weight, mkldnn._convolution_pointwise
    if conv.transposed:
        window.insert(1, [0, 0])  # the output's padding
        pack, convolve = mkldnn._reorder_convolution_transpose_weight, mkldnn._convolution_transpose_pointwise
    packed = pack(weights, *window, list(image.shape))
    activation = "relu" if conv.relu else "none"
    return form(partial(convolve.default, image, packed, bias, *window, activation, [], ""))


def blocked_convolution(conv: Convolution) -> Form:
    """oneDNN on its own tensors, as `torch.jit.optimize_for_inference` leaves the inside of a network."""
    image, weights, bias = operands(conv, channels_last=False)
    image, weights = image.to_mkldnn(), weights.to_mkldnn()
    rank, channels = len(conv.strides), image.shape[1]
    if channels % 8 == 0:
        # Only an operator's output has its channels in blocks, so this one copies.
        ones = torch.ones(channels, *[1] * (rank + 1)).to_mkldnn()
        image = torch.mkldnn_convolution(image, ones, None, [0] * rank, [1] * rank, [1] * rank, channels)
    window = (conv.padding, conv.strides, conv.dilations, conv.groups)
    pack = getattr(torch._C._nn, f"mkldnn_reorder_conv{rank}d_weight")
    packed = pack(weights, *window, list(image.shape))
    return activated(conv, partial(torch.mkldnn_convolution, image, packed, bias, *window))


def convolution_forms(conv: Convolution) -> Forms:
    found: Forms = {
        "packed, channels last": partial(packed_convolution, conv, True),
        "channels last": partial(eager_convolution, conv, True),
        "channels first": partial(eager_convolution, conv, False),
    }
    if not conv.transposed:
        found["packed, blocked"] = partial(blocked_convolution, conv)
    return found


def product_forms(product: Product) -> Forms:
    matrix, weights, transposed = tensor(product.matrix), tensor(product.weights), tensor(product.weights.T)
    rows = len(matrix)
    result = torch.empty(rows, len(transposed))

    def mkl() -> Form:
        packed = torch.ops.mkl._mkl_reorder_linear_weight(transposed, rows)
        return form(partial(torch.ops.mkl._mkl_linear.default, matrix, packed, transposed, None, rows))

    def onednn() -> Form:
        packed = torch.ops.mkldnn._reorder_linear_weight(transposed, rows)
        return form(partial(torch.ops.mkldnn._linear_pointwise.default, matrix, packed, None, "none", [], ""))

    found: Forms = {
        "mm": lambda: form(partial(torch.mm, matrix, weights, out=result)),
        "mm, transposed": lambda: form(partial(torch.mm, matrix, transposed.T, out=result)),
        "packed, oneDNN": onednn,
    }
    if torch.backends.mkl.is_available():
        found["packed, MKL"] = mkl
    return found


def norm_forms(problem: Norm) -> Forms:
    matrix, norm = tensor(problem.matrix), torch.linalg.vector_norm
    flat = matrix.flatten()
    return {
        "norm": lambda: form(partial(norm, flat)),
        "norm of rows' norms": lambda: form(lambda: norm(norm(matrix, dim=1))),
        "dot": lambda: form(lambda: torch.dot(flat, flat).sqrt_()),
    }


def scores_forms(scores: Scores) -> Forms:
    query, key = tensor(scores.query).permute(1, 0, 2), tensor(scores.key).permute(1, 2, 0)
    product = partial(torch.bmm, out=torch.empty(len(query), query.shape[1], key.shape[2]))
    return {
        "strided": lambda: form(partial(product, query, key)),
        "copied": lambda: form(lambda: product(query.contiguous(), key.contiguous())),
    }


def forms(problem: Problem, threads: int) -> Forms:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    match problem:
        case Convolution():
            return convolution_forms(problem)
        case Product():
            return product_forms(problem)
        case Norm():
            return norm_forms(problem)
        case Scores():
            return scores_forms(problem)


def empty_call() -> Callable[[], object]:
    return partial(torch.ops.aten.leaky_relu.default, torch.zeros(1), 0.5)
