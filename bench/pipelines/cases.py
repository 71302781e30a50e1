"""The kernels: their files, their inputs, and how exact their outputs must be."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from bench.pipelines import recurrences, references
from bench.pipelines.references import Array

FOLDER = Path(__file__).with_name("kernels")
# By the type of the outputs, as a share of the largest one. Integers must be exact.
TOLERANCES = {"float32": 1e-4, "float64": 1e-11}


@dataclass(frozen=True)
class Case:
    name: str
    # Draws the inputs, under the kernel's names and in its order.
    inputs: Callable[[Generator], dict[str, Array]]
    reference: Callable[..., list[Array]]
    in_halide: bool = False
    # What the reference calls, if that is worth timing as well.
    library: str | None = None

    @property
    def file(self) -> Path:
        return FOLDER / f"{self.name}.lw"

    @property
    def other_wordings(self) -> list[Path]:
        return sorted(FOLDER.glob(f"{self.name}__*.lw"))

    @property
    def hand_schedules(self) -> list[Path]:
        return sorted(FOLDER.glob(f"{self.name}.schedule"))


def normal(random: Generator, *shape: int) -> Array:
    return random.standard_normal(shape).astype(np.float32)


def exact_grays(random: Generator, *shape: int) -> Array:
    """Multiples of 1/256, so that no rounding moves a pixel to another level of the grid."""
    return (random.integers(0, 256, shape) / 256).astype(np.float32)


def dark_bytes(random: Generator, *shape: int) -> Array:
    return (random.random(shape) ** 2 * 256).astype(np.uint8)


PIPELINES = [
    Case(
        "atax",
        lambda random: {"A": random.random((1900, 2100)), "X": random.random(2100)},
        references.atax,
    ),
    Case(
        "attention",
        lambda random: {name: normal(random, 4, 512, 64) for name in ("Q", "K", "V")},
        references.attention,
    ),
    Case(
        "bilateral",
        lambda random: {"I": exact_grays(random, 1024, 1536)},
        references.bilateral,
        in_halide=True,
    ),
    Case(
        "blur_u8",
        lambda random: {"I": random.integers(0, 256, (1080, 1920), np.uint8)},
        references.blur_u8,
        in_halide=True,
    ),
    Case(
        "covariance",
        lambda random: {"D": random.random((600, 400))},
        references.covariance,
    ),
    Case(
        "fft",
        lambda random: {name: normal(random, 256, 1024) for name in ("Re0", "Im0")},
        references.fft,
    ),
    Case(
        "harris",
        lambda random: {"I": random.random((3, 1084, 1924)).astype(np.float32)},
        references.harris,
        in_halide=True,
    ),
    Case(
        "histeq",
        lambda random: {"I": dark_bytes(random, 1080, 1920)},
        references.histeq,
        in_halide=True,
    ),
    Case(
        "stencil_chain",
        lambda random: {"S0": random.integers(0, 65536, (1112, 1952), np.uint16)},
        references.stencil_chain,
        in_halide=True,
    ),
    Case(
        "syrk",
        lambda random: {"A": random.random((512, 384)), "C": random.random((512, 512))},
        references.syrk,
    ),
]

RECURRENCES = [
    Case("floyd", lambda random: {"A": random.integers(1, 1000, (300, 300), np.int32)}, recurrences.floyd),
    Case("iir_blur", lambda random: {"I": random.random((1080, 1920), np.float32)}, recurrences.iir_blur),
    Case("jacobi2d", lambda random: {"A": random.random((500, 500))}, recurrences.jacobi2d),
    Case(
        "lu",
        lambda random: {"A": recurrences.dominant_diagonal(random, 256)},
        recurrences.lu,
        library="LAPACK",
    ),
    Case("nussinov", lambda random: {"Q": random.integers(0, 4, 256, np.int32)}, recurrences.nussinov),
    Case("selective_scan", recurrences.scan_inputs, recurrences.selective_scan),
    Case("spmv_csr", recurrences.sparse_inputs, recurrences.spmv_csr, library="SciPy"),
    Case(
        "cholesky",
        lambda random: {"A": recurrences.positive_definite(random, 512)},
        recurrences.cholesky,
        library="LAPACK",
    ),
    Case(
        "edit_distance",
        lambda random: {name: random.integers(0, 4, 4000, np.uint8) for name in "AB"},
        recurrences.edit_distance,
    ),
    Case(
        "rnn",
        lambda random: {
            "X": normal(random, 200, 128),
            "U": normal(random, 256, 128) / 16,
            "W": normal(random, 256, 256) / 20,
        },
        recurrences.rnn,
        library="NumPy",
    ),
    Case(
        "trisolve",
        lambda random: {"U": recurrences.dominant_diagonal(random, 2000), "B": random.random(2000)},
        recurrences.trisolve,
        library="LAPACK",
    ),
    Case(
        "viterbi",
        lambda random: {
            "Start": normal(random, 128),
            "Move": normal(random, 128, 128),
            "Emit": normal(random, 1000, 128),
        },
        recurrences.viterbi,
        library="NumPy",
    ),
]

CASES = {case.name: case for case in PIPELINES + RECURRENCES}
