"""From what a caller passes to the arrays that a session takes."""

from typing import Any, Protocol

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .capi.onnxruntime_pybind11_state import InvalidArgument


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


# By the number and the name that ONNX has for each.
ELEMENT_TYPES: dict[tuple[int, str], Any] = {
    (1, "float"): np.float32,
    (2, "uint8"): np.uint8,
    (3, "int8"): np.int8,
    (4, "uint16"): np.uint16,
    (5, "int16"): np.int16,
    (6, "int32"): np.int32,
    (7, "int64"): np.int64,
    (9, "bool"): np.bool_,
    (10, "float16"): np.float16,
    (11, "double"): np.float64,
    (12, "uint32"): np.uint32,
    (13, "uint64"): np.uint64,
    (16, "bfloat16"): ml_dtypes.bfloat16,
    (17, "float8e4m3fn"): ml_dtypes.float8_e4m3fn,
    (18, "float8e4m3fnuz"): ml_dtypes.float8_e4m3fnuz,
    (19, "float8e5m2"): ml_dtypes.float8_e5m2,
    (20, "float8e5m2fnuz"): ml_dtypes.float8_e5m2fnuz,
    (21, "uint4"): ml_dtypes.uint4,
    (22, "int4"): ml_dtypes.int4,
}
BY_NUMBER: dict[int, np.dtype[Any]] = {number: np.dtype(kind) for (number, _), kind in ELEMENT_TYPES.items()}
BY_NAME = {name: np.dtype(kind) for (_, name), kind in ELEMENT_TYPES.items()}
SCALAR_TYPES = frozenset(ELEMENT_TYPES.values())


def dense(name: str, value: ArrayLike | SupportsDLPack) -> NDArray[Any]:
    """Copies only an array that is strided or in the other byte order."""
    if hasattr(value, "__array__") or not hasattr(value, "__dlpack__"):
        array = np.asarray(value)
    else:
        try:
            array = np.from_dlpack(value)  # type: ignore[arg-type]
        except (BufferError, RuntimeError, TypeError) as error:
            raise InvalidArgument(f"the input {name!r} cannot be read through DLPack: {error}") from error
    if array.dtype.kind not in "biu" and array.dtype.type not in SCALAR_TYPES:
        raise InvalidArgument(f"the input {name!r} has the unsupported type {array.dtype.name}")
    if array.flags.c_contiguous and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def tensor_for(name: str, value: ArrayLike | SupportsDLPack, declared: str | None) -> NDArray[Any]:
    """A list has no type of its own, so it takes the declared one, unless that would drop fractions."""
    array = dense(name, value)
    if (
        isinstance(value, list)
        and declared
        and (array.dtype.kind != "f" or array.size == 0 or "float" in BY_NAME[declared].name)
    ):
        return np.array(value, BY_NAME[declared])
    return array
