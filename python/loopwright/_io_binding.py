"""ONNX Runtime's way to say beforehand where a run's inputs and outputs lie."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._ort_value import ElementType, OrtValue, Value, numpy_type
from .capi.onnxruntime_pybind11_state import InvalidArgument


def array_at(device_type: str, element_type: ElementType, shape: Sequence[int], address: int) -> NDArray[Any]:
    if device_type != "cpu":
        raise InvalidArgument(f"only main memory can be bound by its address, not that of {device_type!r}")
    dtype = numpy_type(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if not address:
        raise InvalidArgument("a tensor cannot be bound to the address 0")
    memory = np.ctypeslib.as_array((ctypes.c_byte * size).from_address(address))
    return memory.view(dtype).reshape(shape)


# Its address, its type, its shape and its strides.
Buffer = tuple[int, np.dtype[Any], tuple[int, ...], tuple[int, ...]]


def buffer_of(array: NDArray[Any]) -> Buffer:
    return array.ctypes.data, array.dtype, array.shape, array.strides


class IOBinding:
    """The caller keeps memory that is bound by its address alive."""

    def __init__(self, session: object) -> None:
        self.inputs: dict[str, OrtValue] = {}
        # None where a run is to give a new array.
        self.places: dict[str, OrtValue | None] = {}
        self.results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self.inputs[name] = OrtValue(arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        self.inputs[name] = OrtValue(array_at(device_type, element_type, shape, buffer_ptr))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self.places[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        if buffer_ptr is None:
            self.places[name] = None
        elif element_type is None or shape is None:
            raise InvalidArgument("an output that is bound by its address needs element_type and shape")
        else:
            self.places[name] = OrtValue(array_at(device_type, element_type, shape, buffer_ptr))

    def clear_binding_inputs(self) -> None:
        self.inputs.clear()

    def clear_binding_outputs(self) -> None:
        self.places.clear()
        self.results = []

    def synchronize_inputs(self) -> None:
        """A run reads its inputs when it is called."""

    def synchronize_outputs(self) -> None:
        """A run has written its outputs when it returns."""

    def get_outputs(self) -> list[OrtValue]:
        """Those of the last run, in the order in which they were bound. Before any run, what is bound."""
        return list(self.results) or [place or OrtValue(None) for place in self.places.values()]

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [result.numpy().copy() for result in self.results]

    def shared_buffers(self) -> dict[str, str]:
        """By output: the input that is bound to the very same memory, and that no other input is."""
        readers: dict[Buffer, list[str]] = {}
        for name, value in self.inputs.items():
            readers.setdefault(buffer_of(value.numpy()), []).append(name)
        shared = {}
        for name, place in self.places.items():
            if place is None or not place.is_tensor():
                continue
            array = place.numpy()
            inputs = readers.pop(buffer_of(array), [])
            if len(inputs) == 1 and array.size and array.flags.carray and array.dtype.isnative:
                shared[name] = inputs[0]
        return shared

    def deliver(self, values: Sequence[Value]) -> None:
        """Takes a run's results, one for each bound output."""
        results = []
        for (name, place), value in zip(self.places.items(), values, strict=True):
            result = OrtValue(value)
            results.append(place or result)
            if place is None or buffer_of(result.numpy()) == buffer_of(place.numpy()):
                continue
            if (result.data_type(), result.shape()) != (place.data_type(), place.shape()):
                raise InvalidArgument(
                    f"the output {name!r} is {result.data_type()}{result.shape()}, "
                    f"but is bound to {place.data_type()}{place.shape()}"
                )
            place.update_inplace(result)
        self.results = results
