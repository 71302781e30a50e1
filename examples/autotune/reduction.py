"""Sets up reduction.cl, the kernel behind GEMM, CCSD(T) and PRL."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from case_study_spaces import reduction_space
from harness import CaseStudy, source_of


def reduction(
    sizes: dict[str, int],
    operation: str,
    a: tuple[Sequence[str], NDArray[Any]],
    b: tuple[Sequence[str], NDArray[Any]],
    expected: NDArray[Any],
    tolerance: float,
) -> CaseStudy:
    """`sizes` has the output's dimensions and then the reduced one. An input is its dimensions and data."""
    *kept, reduced = sizes
    dimensions = {"A_DIMS(X)": a[0], "B_DIMS(X)": b[0], "OUT_DIMS(X)": kept, "REDUCED_DIM(X)": [reduced]}
    macros: dict[str, object] = {name: " ".join(f"X({d})" for d in dims) for name, dims in dimensions.items()}
    macros |= {f"SIZE_{d}": size for d, size in sizes.items()}
    return CaseStudy(
        parameters=reduction_space(sizes),
        source=operation + source_of("reduction.cl", **macros),
        kernel_name="reduction",
        arguments=[a[1], b[1], np.zeros_like(expected)],
        expected=expected,
        tolerance=tolerance,
        global_size=[launch_size(axis, sizes, ["NUM_WG", "NUM_WI"]) for axis in range(3)],
        local_size=[launch_size(axis, sizes, ["NUM_WI"]) for axis in range(3)],
    )


def launch_size(axis: int, dimensions: Iterable[str], counts: list[str]) -> Callable[..., int]:
    """The product of `counts` over the dimensions that a configuration maps to one of OpenCL's three."""

    def size(**configuration: int) -> int:
        mapped = [d for d in dimensions if min(configuration[f"OCL_DIM_{d}"], 2) == axis]
        return math.prod(configuration[f"{count}_{d}"] for d in mapped for count in counts)

    return size


def contraction(sizes: dict[str, int], a_dims: str, b_dims: str) -> CaseStudy:
    """A sum of products of random tensors. Each dimension is named by a letter."""
    random = np.random.default_rng(0)
    a = random.standard_normal([sizes[d] for d in a_dims], dtype=np.float32)
    b = random.standard_normal([sizes[d] for d in b_dims], dtype=np.float32)
    expected = np.einsum(f"{a_dims},{b_dims}->{''.join(sizes)[:-1]}", a, b, order="C")
    return reduction(sizes, source_of("contraction.cl"), (a_dims, a), (b_dims, b), expected, tolerance=1e-3)
