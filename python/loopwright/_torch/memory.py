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


def strided(values: Sequence[object]) -> list[Tensor]:
    tensors: list[Tensor] = [value for value in values if isinstance(value, Tensor)]
    return [tensor for tensor in tensors if tensor.layout == torch.strided and tensor.numel()]


def any_shared_storage(values: Sequence[object]) -> bool:
    storages = [tensor.untyped_storage() for tensor in strided(values)]
    return len(set(map(id, storages))) < len(storages)


def any_overlap(values: Sequence[object]) -> bool:
    ranges = sorted((tensor.data_ptr(), span(tensor) * tensor.itemsize) for tensor in strided(values))
    return any(start + size > following for (start, size), (following, _) in pairwise(ranges))
