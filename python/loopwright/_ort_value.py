"""ONNX Runtime's wrapper for an array."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._arrays import BY_NUMBER, ELEMENT_TYPES, SupportsDLPack
from .capi.onnxruntime_pybind11_state import InvalidArgument

# NumPy's type, or the number that ONNX has for it.
ElementType = DTypeLike | int
Value = NDArray[Any] | list[NDArray[Any]] | None


def numpy_type(element_type: ElementType) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if element_type not in BY_NUMBER:
        raise InvalidArgument(f"the element type {element_type} is not supported")
    return BY_NUMBER[element_type]


class OrtValue:
    """It is always in main memory. A session copies to and from a GPU, whichever device is named here."""

    def __init__(self, value: Value) -> None:
        self.value = value

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> Self:
        """Shares the array's memory."""
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: NDArray[Any], onnx_element_type: int) -> Self:
        return cls(data.view(numpy_type(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: ElementType, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        return cls(np.zeros(shape, numpy_type(element_type)))

    @classmethod
    def from_dlpack(cls, data: SupportsDLPack) -> Self:
        return cls(np.from_dlpack(data))  # type: ignore[arg-type]

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self.value, np.ndarray):
            raise InvalidArgument("the value is not a tensor")
        return self.value

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        array, own = np.asarray(data), self.numpy()
        if (array.dtype, array.size) != (own.dtype, own.size):
            raise InvalidArgument(f"{array.dtype}{list(array.shape)} does not fit {own.dtype}{self.shape()}")
        own[...] = array.reshape(own.shape)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def element_type(self) -> int:
        return next(number for number, dtype in BY_NUMBER.items() if dtype == self.numpy().dtype)

    def data_type(self) -> str:
        if isinstance(self.value, list) and self.value:
            return f"seq({OrtValue(self.value[0]).data_type()})"
        return next(f"tensor({name})" for number, name in ELEMENT_TYPES if number == self.element_type())

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self.value is not None

    def is_tensor(self) -> bool:
        return isinstance(self.value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self.value, list)

    def is_sparse_tensor(self) -> bool:
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()
