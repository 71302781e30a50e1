"""The cost of an OpenCL kernel."""

from functools import cache
from typing import Self

from .. import _native
from .._arguments import as_count
from ._device import LARGEST_INT, DeviceCost, Kernel, Size, path, sizes, source

__all__ = [
    "CostFunction",
    "Kernel",
    "get_device",
    "local_mem_size",
    "max_work_group_size",
    "max_work_item_sizes",
    "path",
    "source",
]


@cache
def get_device(platform_id: int = 0, device_id: int = 0) -> _native.Device:
    """It has a `name` and the three limits below."""
    return _native.device_info(_native.Language.OPENCL, platform_id, device_id)


def local_mem_size(platform_id: int = 0, device_id: int = 0) -> int:
    return get_device(platform_id, device_id).local_mem_size


def max_work_item_sizes(platform_id: int = 0, device_id: int = 0) -> list[int]:
    return get_device(platform_id, device_id).max_work_item_sizes


def max_work_group_size(platform_id: int = 0, device_id: int = 0) -> int:
    return get_device(platform_id, device_id).max_work_group_size


class CostFunction(DeviceCost):
    """Takes a Kernel, or source with one kernel in it. A size is a number or a function of parameters."""

    _language = _native.Language.OPENCL
    _size_setters = "global_size() and local_size()"

    def platform_id(self, platform_id: int) -> Self:
        self._platform = as_count("platform_id", platform_id, 0, LARGEST_INT)
        return self._changed()

    def global_size(self, x: Size, y: Size = 1, z: Size = 1) -> Self:
        self._outer = sizes(x, y, z)
        return self

    def local_size(self, x: Size, y: Size = 1, z: Size = 1) -> Self:
        self._inner = sizes(x, y, z)
        return self

    glb_size = global_size
    lcl_size = local_size

    def abort_on_opencl_error(self, abort_on_opencl_error: bool = True) -> Self:
        self._abort_on_error = abort_on_opencl_error
        return self
