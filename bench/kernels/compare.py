"""Compares untuned kernels with NumPy and plain C, and a scheduled stencil with its serial loops."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np

import loopwright
from bench.common import paired
from bench.kernels import peers

FOLDER = Path(__file__).parent
STENCIL = "gauss_seidel"
KERNELS = [*peers.NUMPY, STENCIL]
C_FLAGS = ["-O3", "-march=native", "-fopenmp"]

Settings = dict[str, Any]


def entries(kernel: str) -> dict[str, Settings]:
    """The two peers, and then ours."""
    if kernel != STENCIL:
        return {"C": {"runtime": "c"}, "NumPy": {"runtime": "numpy"}, "Loopwright": {"runtime": "loopwright"}}
    serial, wavefront = (str(FOLDER / f"{STENCIL}_{name}.schedule") for name in ("serial", "wavefront"))
    return {
        "Serial C": {"runtime": "c"},
        "Serial": {"runtime": "loopwright", "schedule_file": serial},
        "Wavefront": {"runtime": "loopwright", "schedule_file": wavefront},
    }


def prepare(kernel: str, scratch: Path, threads: int) -> Settings:
    """Writes the inputs, and returns the settings that the contenders share."""
    model, db = FOLDER / f"{kernel}.lw", scratch / "empty.db"
    session = loopwright.InferenceSession(model, threads=1, db=db)
    random = np.random.default_rng(0)
    inputs = {}
    for tensor in session.get_inputs():
        inputs[tensor.name] = str(scratch / f"{tensor.name}.npy")
        np.save(inputs[tensor.name], random.standard_normal(np.array(tensor.shape), np.float32))
    return {
        "kernel": kernel,
        "model": str(model),
        "db": str(db),
        "library": str(scratch / "plain.so"),
        "shapes": {},
        "threads": threads,
        "inputs": inputs,
        "result": session.get_outputs()[0].shape,
        "outputs": str(scratch / "outputs.npz"),
    }


def compare(kernel: str, scratch: Path, method: paired.Method) -> list[paired.Result]:
    shared = prepare(kernel, scratch, method.threads)
    with ExitStack() as stack:
        contenders = [paired.Contender(stack, name, shared | own) for name, own in entries(kernel).items()]
        results = paired.check_outputs(contenders)
        for _ in range(method.rounds):
            paired.time_round(contenders, results, method.block_seconds)
    return results


def speed_ups(results: list[paired.Result]) -> list[float]:
    """For each round, the time of the peer that is faster overall, over ours."""
    *others, ours = results
    faster = min(others, key=lambda result: median(result.latencies_ms))
    return [a / b for a, b in zip(faster.latencies_ms, ours.latencies_ms, strict=True)]


def table(comparisons: dict[str, list[paired.Result]]) -> str:
    names = [f"{result.name} ms" for result in next(iter(comparisons.values()))]
    rows = [["Kernel", *names, "Over the faster peer (range)", "Error"]]
    for kernel, results in comparisons.items():
        ratios = speed_ups(results)
        error = np.max([result.error for result in results])
        rows.append(
            [
                kernel,
                *(f"{median(result.latencies_ms):.2f}" for result in results),
                f"{median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})",
                f"{error:.0e}" + ("" if error <= paired.TOLERANCE else " WRONG"),
            ]
        )
    if len(comparisons) > 1:
        mean = geometric_mean(median(speed_ups(results)) for results in comparisons.values())
        rows.append(["Geometric mean", *("" for _ in names), f"{mean:.2f}x", ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench.kernels",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--kernels", nargs="+", choices=KERNELS, default=KERNELS, metavar="NAME", help="any of %(choices)s")
    add("--rounds", type=paired.positive, default=3, help="blocks timed for each contender")
    add("--block", type=float, default=0.3, help="seconds in a block")
    add("--threads", type=paired.positive, default=paired.Method.threads, help="for every contender")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    method = paired.Method(arguments.threads, arguments.rounds, arguments.block)
    # The contenders inherit these. OpenBLAS is at its best when it detects the processor itself.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[name] = str(method.threads)

    comparisons = {}
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "plain.so")
        subprocess.run(["gcc", *C_FLAGS, "-shared", "-fPIC", FOLDER / "plain.c", "-o", library], check=True)
        for kernel in arguments.kernels:
            print(f"Timing {kernel}", file=sys.stderr)
            comparisons[kernel] = compare(kernel, Path(scratch), method)

    for group in (peers.NUMPY, [STENCIL]):
        if chosen := {kernel: results for kernel, results in comparisons.items() if kernel in group}:
            print(table(chosen))
    print(
        f"{paired.processor_name()}; threads: {method.threads}; NumPy {np.__version__}; "
        f"gcc {' '.join(C_FLAGS)}.\n"
        f"A ratio is the peer's time over ours: the median and range of {method.rounds} paired rounds.\n"
        f"Error is the largest of any contender, as a share of C's largest output."
    )
    if not all(result.error <= paired.TOLERANCE for results in comparisons.values() for result in results):
        sys.exit("kernels: the outputs differ")
