"""The cost of a CUDA kernel."""

from typing import Self

from .. import _native
from ._device import DeviceCost, Kernel, Size, path, sizes, source

__all__ = ["CostFunction", "Kernel", "path", "source"]


class CostFunction(DeviceCost):
    """Takes a Kernel, or source with one kernel in it. A size is a number or a function of parameters."""

    _language = _native.Language.CUDA
    _size_setters = "grid_dim() and block_dim()"

    def grid_dim(self, x: Size, y: Size = 1, z: Size = 1) -> Self:
        self._outer = sizes(x, y, z)
        return self

    def block_dim(self, x: Size, y: Size = 1, z: Size = 1) -> Self:
        self._inner = sizes(x, y, z)
        return self

    def abort_on_cuda_error(self, abort_on_cuda_error: bool = True) -> Self:
        self._abort_on_error = abort_on_cuda_error
        return self
