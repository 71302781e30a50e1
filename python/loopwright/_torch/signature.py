"""Which of a piece's arguments may change without another export."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_symbols

from .memory import axes_from_innermost


def is_open(value: object) -> bool:
    return isinstance(value, torch.SymInt) and bool(free_symbols(value))


class Signature:
    """A size is open if Dynamo has made it a symbol.

    A model's inputs are all tensors. So an argument that is itself an open size travels as the first
    dimension of a tensor with no elements.
    """

    def __init__(self, inputs: Sequence[Node]) -> None:
        values = [node.meta.get("val") for node in inputs]
        self.numbers = {position for position, value in enumerate(values) if is_open(value)}
        self.axes = {position: [0] for position in self.numbers} | {
            position: axes
            for position, value in enumerate(values)
            if isinstance(value, Tensor)
            and (axes := [axis for axis, size in enumerate(value.shape) if is_open(size)])
        }

    def carry(self, arguments: Sequence[Any]) -> list[Any]:
        """The arguments as the other methods, the exporter and the session take them."""
        return [
            torch.empty(value, 0) if position in self.numbers else value
            for position, value in enumerate(arguments)
        ]

    def open_sizes(self, arguments: Sequence[Any]) -> list[Any]:
        return [arguments[position].shape[axis] for position, axes in self.axes.items() for axis in axes]

    def fixed_part(self, arguments: Sequence[Any]) -> Hashable:
        """All that an export depends on, but for the open sizes."""

        def describe(position: int, value: Any) -> Hashable:
            if not isinstance(value, Tensor):
                return repr(value)
            if position not in self.axes:
                return value.dtype, value.shape, value.stride()
            fixed = tuple(size for axis, size in enumerate(value.shape) if axis not in self.axes[position])
            return value.dtype, fixed, axes_from_innermost(value)

        return tuple(describe(position, value) for position, value in enumerate(arguments))
