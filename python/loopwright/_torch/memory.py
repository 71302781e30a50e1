"""Where tensors lie in memory."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor


def span(tensor: Tensor) -> int:
    """How many elements lie from the tensor's first to its last, with any gaps between them."""
    if tensor.is_contiguous() or tensor.numel() == 0:
        return int(tensor.numel())
    return 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))


def fills_its_storage(tensor: Tensor) -> bool:
    return bool(span(tensor) == tensor.numel() and tensor.nbytes == tensor.untyped_storage().nbytes())


def axes_from_innermost(tensor: Tensor) -> tuple[int, ...]:
    shape, strides = tensor.shape, tensor.stride()
    return tuple(sorted(range(len(shape)), key=lambda axis: (strides[axis], shape[axis] != 1, -axis)))


class Layout:
    """How a tensor without gaps lies in memory, in a form that carries over to other shapes."""

    def __init__(self, example: Tensor) -> None:
        self.shape, self.strides = example.shape, example.stride()
        self.axes = axes_from_innermost(example)

    def empty_like(self, tensor: Tensor) -> Tensor:
        if tensor.shape == self.shape:
            return tensor.new_empty_strided(self.shape, self.strides)
        return torch.empty_permuted(tensor.shape, self.axes[::-1], dtype=tensor.dtype, device=tensor.device)


def strided(values: Sequence[object]) -> list[Tensor]:
    tensors: list[Tensor] = [value for value in values if isinstance(value, Tensor)]
    return [tensor for tensor in tensors if tensor.layout == torch.strided and tensor.numel()]


def any_shared_storage(values: Sequence[object]) -> bool:
    storages = [tensor.untyped_storage() for tensor in strided(values)]
    return len(set(map(id, storages))) < len(storages)


def any_overlap(values: Sequence[object]) -> bool:
    ranges = sorted((tensor.data_ptr(), span(tensor) * tensor.itemsize) for tensor in strided(values))
    return any(start + size > following for (start, size), (following, _) in pairwise(ranges))
