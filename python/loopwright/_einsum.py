"""NumPy's einsum, as compiled kernels."""

from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import dense
from ._kernel import Kernel, kernel
from ._options import require

# Each one holds its threads and its temporary tensors.
KEPT_KERNELS = 32


@lru_cache(maxsize=KEPT_KERNELS)
def compiled(text: str, threads: int | None) -> Kernel:
    return kernel(text, threads=threads)


def dense_operands(operands: tuple[ArrayLike, ...]) -> list[NDArray[Any]]:
    return [dense(f"x{position}", operand) for position, operand in enumerate(operands)]


def einsum_text(subscripts: str, /, *operands: ArrayLike) -> str:
    """The kernel text that `einsum` runs for operands of these types and shapes."""
    require("subscripts", subscripts, isinstance(subscripts, str), "a str")
    return _core.einsum_text(subscripts, dense_operands(operands))


def einsum(subscripts: str, /, *operands: ArrayLike, threads: int | None = None) -> Any:
    """What `numpy.einsum` gives, but always in new memory. Compiles for each new set of types and shapes."""
    arrays = dense_operands(operands)
    result = compiled(einsum_text(subscripts, *arrays), threads)(*arrays)
    return result if result.ndim else result[()]
