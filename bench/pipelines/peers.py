"""Plain C, Halide and libraries as contenders. Like Loopwright, they return new arrays from each call."""

import ctypes
import platform
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.pipelines.references import Array

Settings = dict[str, Any]

C_FLAGS = ["-O3", "-march=native"]
# On most processors with AVX-512, gcc would otherwise fill only half of each register.
WIDE_VECTORS = ["-mprefer-vector-width=512"] if platform.machine() == "x86_64" else []
C_PEERS = {"C": [], "C, fast-math": ["-ffast-math", *WIDE_VECTORS]}
AUTOSCHEDULERS = ["Adams2019", "Mullapudi2016"]


@dataclass(frozen=True)
class Peer:
    """Gives the call of a session to a function that takes its inputs, and then arrays to fill."""

    fill: Callable[..., object]
    # The shape and the type of each output.
    results: Sequence[tuple[Sequence[int], str]]

    def run(self, output_names: None, inputs: Mapping[str, Array]) -> list[Array]:
        outputs = [np.empty(shape, dtype) for shape, dtype in self.results]
        self.fill(*inputs.values(), *outputs)
        return outputs


@dataclass(frozen=True)
class Library:
    """Gives the call of a session to a function that returns its outputs."""

    function: Callable[..., list[Array]]

    def run(self, output_names: None, inputs: Mapping[str, Array]) -> list[Array]:
        return self.function(*inputs.values())


def build_library(source: Path, library: Path, flags: Sequence[str], threads: int) -> None:
    code = library.with_suffix(".o")
    # One thread is faster without the calls into OpenMP.
    openmp = ["-fopenmp"] if threads > 1 else []
    subprocess.run(["gcc", *C_FLAGS, *flags, *openmp, "-fPIC", "-c", source, "-o", code], check=True)
    # Linking with -ffast-math would flush denormals for the whole process.
    subprocess.run(["gcc", "-shared", *openmp, code, "-o", library, "-lm"], check=True)


def c_loader(settings: Settings) -> Callable[[], Peer]:
    function = ctypes.CDLL(settings["library"])[settings["kernel"]]
    function.restype = None
    return lambda: Peer(lambda *arrays: function(*(array.ctypes for array in arrays)), settings["results"])


def library_loader(settings: Settings) -> Callable[[], Library]:
    from bench.pipelines.cases import CASES

    return lambda: Library(CASES[settings["kernel"]].reference)


def halide_loader(settings: Settings) -> Callable[[], Peer]:
    from bench.pipelines.in_halide import compile_pipeline

    [image] = map(np.load, settings["inputs"].values())
    [out] = (np.empty(shape, dtype) for shape, dtype in settings["results"])

    def load() -> Peer:
        # Halide prints its warnings where the contender's answers go.
        with redirect_stdout(sys.stderr):
            fill = compile_pipeline(
                settings["kernel"], image, out, settings["scheduler"], settings["threads"]
            )
        return Peer(fill, settings["results"])

    return load
