"""A model as a library in examples/run_library.c, for this machine or emulated for AArch64."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import ROOT

EXAMPLE = ROOT / "examples" / "run_library.c"


class Program:
    def __init__(self, model: Path, folder: Path, *options: str, library: str = "libnet.so") -> None:
        self.folder = folder
        is_foreign = any(option.startswith("neon") for option in options)
        compile_ = [
            sys.executable,
            "-m",
            "loopwright",
            "compile",
            str(model),
            "-o",
            str(folder / library),
            *options,
        ]
        subprocess.run(compile_, check=True, stdout=subprocess.DEVNULL)
        compiler = "aarch64-linux-gnu-gcc" if is_foreign else "cc"
        flags = [
            "-O2",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-I.",
            "-L.",
            "-lnet",
            "-lm",
            "-lpthread",
            "-Wl,-rpath,$ORIGIN",
        ]
        subprocess.run([compiler, str(EXAMPLE), *flags, "-o", "run"], cwd=folder, check=True)
        self.command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "./run"] if is_foreign else ["./run"]

    def run(
        self, inputs: Mapping[str, NDArray[Any]], like: Sequence[NDArray[Any]], runs: int = 1
    ) -> tuple[list[NDArray[Any]], list[float]]:
        """Gives outputs of the types and shapes of `like`, and each run's milliseconds."""
        files = [f"{position}.bin" for position in range(len(inputs) + len(like))]
        for array, file in zip(inputs.values(), files, strict=False):
            array.tofile(self.folder / file)
        result = subprocess.run(
            [*self.command, str(runs), *files], cwd=self.folder, check=True, capture_output=True, text=True
        )
        outputs = [
            np.fromfile(self.folder / file, y.dtype).reshape(y.shape)
            for file, y in zip(files[len(inputs) :], like, strict=True)
        ]
        return outputs, [float(line) for line in result.stdout.split()]
