"""The kernels in this folder by other means: NumPy, and the plain loops in C.

Like Loopwright's, each call returns a new row-major array.
"""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Peer:
    """Gives a function the call of a session."""

    function: Callable[..., Array]

    def run(self, output_names: None, inputs: Mapping[str, Array]) -> list[Array]:
        return [self.function(*inputs.values())]


def transpose(a: Array) -> Array:
    return np.ascontiguousarray(a.T)


def mean_of_three(a: Array, b: Array, c: Array) -> Array:
    mean: Array = a + b
    mean += c
    mean *= 1 / 3
    return mean


def blur(image: Array) -> Array:
    across = mean_of_three(image[:, :-2], image[:, 1:-1], image[:, 2:])
    return mean_of_three(across[:-2], across[1:-1], across[2:])


def distances(x: Array, y: Array) -> Array:
    """Expands the square, so that BLAS does the work. That is less arithmetic, and less exact."""
    result: Array = (-2 * x) @ y.T
    result += np.einsum("ik,ik->i", x, x)[:, None]
    result += np.einsum("jk,jk->j", y, y)
    return result


def min_plus(a: Array, b: Array) -> Array:
    """A row at a time, so that the sums stay in cache."""
    result, paths = np.empty_like(a), np.empty_like(b)
    for row, least in zip(a, result, strict=True):
        np.add(row[:, None], b, out=paths).min(axis=0, out=least)
    return result


def contraction(a: Array, b: Array) -> Array:
    return np.ascontiguousarray(np.einsum("gdab,efgc->abcdef", a, b, optimize=True))


NUMPY: dict[str, Callable[..., Array]] = {
    "transpose": transpose,
    "blur": blur,
    "distances": distances,
    "min_plus": min_plus,
    "contraction": contraction,
}


def c_function(library: str, name: str, result_shape: Sequence[int]) -> Callable[..., Array]:
    function = ctypes.CDLL(library)[name]
    function.restype = None

    def call(*inputs: Array) -> Array:
        result = np.empty(result_shape, np.float32)
        function(*(array.ctypes for array in (*inputs, result)))
        return result

    return call
