"""Checks users' kernels, and times them beside plain C, Halide's autoschedulers and numerical libraries."""

import argparse
import importlib.metadata
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import loopwright
from bench.common import lineup, paired
from bench.pipelines import peers
from bench.pipelines.cases import CASES, PIPELINES, RECURRENCES, TOLERANCES, Case
from bench.pipelines.peers import Settings
from bench.pipelines.references import Array
from bench.pipelines.table import Measurement, tables

# The thread pools of these contenders stop spinning sooner than those of the runtimes for networks.
PAUSE_SECONDS = 0.05


def shared_settings(
    case: Case, inputs: dict[str, Array], expected: list[Array], scratch: Path, threads: int
) -> Settings:
    files = {name: str(scratch / f"{name}.npy") for name in inputs}
    for name, file in files.items():
        np.save(file, inputs[name])
    return {
        "runtime": "loopwright",
        "kernel": case.name,
        "model": str(case.file),
        "db": str(scratch / "empty.db"),
        "shapes": {},
        "threads": threads,
        "inputs": files,
        "results": [(array.shape, array.dtype.name) for array in expected],
        "outputs": str(scratch / "outputs.npz"),
    }


def peer_entries(case: Case, scratch: Path, threads: int) -> dict[str, Settings]:
    entries: dict[str, Settings] = {}
    for index, (name, flags) in enumerate(peers.C_PEERS.items()):
        library = scratch / f"plain{index}.so"
        peers.build_library(case.file.with_suffix(".c"), library, flags, threads)
        entries[name] = {"runtime": "pipeline-c", "library": str(library)}
    if case.in_halide:
        for scheduler in peers.AUTOSCHEDULERS:
            entries[f"Halide, {scheduler}"] = {"runtime": "halide", "scheduler": scheduler}
    return entries


def rewrite_entries(case: Case) -> dict[str, Settings]:
    wordings = {file.name: {"model": str(file)} for file in case.other_wordings}
    return wordings | {file.name: {"schedule_file": str(file)} for file in case.hand_schedules}


def tune(case: Case, db: Path, seconds: float, threads: int) -> float:
    """Returns the trials a second. It takes a new process, which has compiled no other kernel."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        job = pool.submit(loopwright.tune, case.file, time=seconds, db=db, threads=threads, progress=False)
        result = job.result()
    return result.trials / result.seconds if result.trials else 0


def time_entries(
    entries: dict[str, Settings], shared: Settings, expected: list[Array], method: paired.Method
) -> dict[str, paired.Result]:
    with ExitStack() as stack:
        contenders = [paired.Contender(stack, name, shared | own) for name, own in entries.items()]
        results = paired.check_outputs(contenders, expected)
        for _ in range(method.rounds):
            paired.time_round(contenders, results, method.block_seconds, PAUSE_SECONDS)
    return {result.name: result for result in results}


def measure(case: Case, scratch: Path, method: paired.Method, tuning_seconds: float) -> Measurement:
    os.environ["XDG_CACHE_HOME"] = str(scratch)  # for the processes that this starts
    inputs = case.inputs(np.random.default_rng(0))
    expected = case.reference(*inputs.values())
    shared = shared_settings(case, inputs, expected, scratch, method.threads)

    others, rewrites = peer_entries(case, scratch, method.threads), rewrite_entries(case)
    ours: dict[str, Settings] = {lineup.UNTUNED.name: {}}
    trials_a_second = 0.0
    if tuning_seconds > 0:
        db = scratch / "tuned.db"
        trials_a_second = tune(case, db, tuning_seconds, method.threads)
        ours[lineup.TUNED] = {"db": str(db)}

    libraries: dict[str, Settings] = {case.library: {"runtime": "pipeline-library"}} if case.library else {}
    results = time_entries(others | libraries | ours | rewrites, shared, expected, method)
    return Measurement(
        case.name,
        TOLERANCES.get(expected[0].dtype.name, 0),
        peers=[results[name] for name in others],
        untuned=results[lineup.UNTUNED.name],
        rewrites=[results[name] for name in rewrites],
        tuned=results.get(lineup.TUNED),
        trials_a_second=trials_a_second,
        library=results[case.library] if case.library else None,
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench.pipelines",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the kernels to run, if not all the pipelines")
    add("--recurrences", action="store_true", help="run all the recurrences and sparse kernels")
    add("--threads", type=paired.positive, default=paired.Method.threads, help="for every contender")
    add("--tune", type=float, default=0, metavar="SECONDS", help="tuning for each kernel")
    add("--rounds", type=paired.positive, default=5, help="blocks timed for each contender")
    add("--block", type=float, default=0.03, help="seconds in a block")
    arguments = parser.parse_args()
    # Before Python 3.12, `choices` refuses a positional argument's default list.
    if unknown := [name for name in arguments.names if name not in CASES]:
        parser.error(f"there is no kernel '{unknown[0]}': choose from {', '.join(CASES)}")
    if arguments.recurrences:
        arguments.names += [case.name for case in RECURRENCES]
    arguments.names = arguments.names or [case.name for case in PIPELINES]
    return arguments


def halide_version() -> str:
    try:
        return importlib.metadata.version("halide")
    except importlib.metadata.PackageNotFoundError:
        sys.exit("pipelines: Halide is missing; `make bench-pipelines` installs it")


def main() -> None:
    arguments = parse_arguments()
    method = paired.Method(arguments.threads, arguments.rounds, arguments.block)
    cases = [CASES[name] for name in dict.fromkeys(arguments.names)]
    conditions = [paired.processor_name(), f"threads: {method.threads}", f"gcc {' '.join(peers.C_FLAGS)}"]
    if any(case.in_halide for case in cases):
        conditions.append(f"Halide {halide_version()}")
    if arguments.tune > 0:
        conditions.append(f"{arguments.tune:g} s of tuning for each kernel")
    # The contenders inherit these. OpenBLAS's threads would otherwise spin through the next one's block.
    threads = str(method.threads)
    os.environ.update(OMP_NUM_THREADS=threads, HL_NUM_THREADS=threads)
    os.environ.update(OPENBLAS_NUM_THREADS=threads, OPENBLAS_THREAD_TIMEOUT="24")

    measurements, failures = [], []
    for case in cases:
        print(f"Measuring {case.name}", file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                measurements.append(measure(case, Path(scratch), method, arguments.tune))
        except (loopwright.Error, paired.ContenderError, BrokenExecutor) as error:
            failures.append(f"{case.name}: {error}")

    if measurements:
        print(tables(measurements))
        print(f"\n{'; '.join(conditions)}; {method.rounds} paired rounds.")
    failures += [
        f"{each.name}: {result.name} has an error of {result.error:.0e}, where {each.tolerance:g} is allowed"
        for each in measurements
        for result in each.wrong
    ]
    if failures:
        sys.exit("\n".join(f"pipelines: {failure}" for failure in failures))
