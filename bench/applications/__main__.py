"""Times models at changing sizes, and libraries with one call added, beside ONNX Runtime."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from statistics import geometric_mean, median

import huggingface_hub.constants
import numpy as np

from bench.applications import generation
from bench.applications.libraries import LIBRARIES
from bench.applications.streams import PACKAGES, STREAMS
from bench.applications.worker import Outcome, Remote, Worker
from bench.common import paired
from bench.common.markdown import print_table

CALLS_OF_A_STREAM = 30
JOBS_OF_A_LIBRARY = 20
CALLS_IN_A_BLOCK = 4
# These compile.
FIRST_CALLS = 2


@contextmanager
def workers(name: str, threads: int) -> Iterator[list[Remote]]:
    """ONNX Runtime's, and Loopwright's with an empty code cache and an empty database."""
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, context) as theirs,
        ProcessPoolExecutor(1, context) as ours,
    ):
        os.environ["XDG_CACHE_HOME"] = cache
        yield [Remote(each, (name, each is ours, threads)) for each in (theirs, ours)]


def in_turns(contenders: Sequence[Remote], count: int) -> list[list[Outcome]]:
    outcomes: list[list[Outcome]] = [[] for _ in contenders]
    for first in range(0, count, CALLS_IN_A_BLOCK):
        for contender, own in zip(contenders, outcomes, strict=True):
            time.sleep(paired.PAUSE_SECONDS)
            own += [contender.call(Worker.run, number) for number in range(count)[first:][:CALLS_IN_A_BLOCK]]
    return outcomes


def seconds(outcomes: Sequence[Outcome]) -> float:
    return sum(outcome.seconds for outcome in outcomes)


def difference(theirs: Sequence[Outcome], ours: Sequence[Outcome]) -> str:
    """Of numbers, as a share of the largest. Shapes and texts must be equal."""
    errors = [0.0]
    for one, other in zip(theirs, ours, strict=True):
        for expected, actual in zip(one.results, other.results, strict=True):
            if expected.dtype.kind == "U":
                errors.append(0 if np.array_equal(actual, expected) else np.inf)
            else:
                errors.append(paired.relative_error([actual], [expected]))
    return f"{np.max(errors):.0e}" if np.isfinite(errors).all() else "WRONG"


def time_streams(names: Sequence[str], threads: int) -> list[list[str]]:
    rows, speeds = [], []
    for name in names:
        print("Timing", name, file=sys.stderr)
        STREAMS[name].find_model()
        with workers(name, threads) as contenders:
            theirs, ours = in_turns(contenders, CALLS_OF_A_STREAM)
            shares = [contenders[1].call(Worker.open_over_exact, number) for number in (6, 7, 8)]
        speeds.append(seconds(theirs[FIRST_CALLS:]) / seconds(ours[FIRST_CALLS:]))
        rows.append(
            [
                name,
                f"{seconds(ours[:FIRST_CALLS]):.1f}",
                f"{speeds[-1]:.2f}x",
                f"{median(shares):.0%}",
                " to ".join(f"{outcome.megabytes:.0f}" for outcome in (ours[len(ours) // 2], ours[-1])),
                difference(theirs, ours),
            ]
        )
    return [*rows, ["Geometric mean", "", f"{geometric_mean(speeds):.2f}x", "", "", ""]]


def time_libraries(names: Sequence[str], threads: int) -> list[list[str]]:
    # A worker starts with this process's path.
    sys.path.insert(0, str(PACKAGES))
    rows = []
    for name in names:
        print("Timing", name, file=sys.stderr)
        with workers(name, threads) as contenders:
            theirs, ours = in_turns(contenders, JOBS_OF_A_LIBRARY)
        later = seconds(theirs[CALLS_IN_A_BLOCK:]) / seconds(ours[CALLS_IN_A_BLOCK:])
        rows.append(
            [
                name,
                f"{seconds(theirs):.1f}",
                f"{seconds(ours):.1f}",
                f"{later:.2f}x",
                difference(theirs, ours),
            ]
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.applications", description=__doc__)
    names = [*STREAMS, *LIBRARIES, generation.NAME]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--threads", type=paired.positive, default=paired.Method.threads)
    arguments = parser.parse_args()
    # The workers' own caches are empty, but the models are to be downloaded once.
    os.environ.setdefault("HF_HOME", huggingface_hub.constants.HF_HOME)

    rows = []
    if streams := [name for name in arguments.only if name in STREAMS]:
        heads = ["Model", "First two calls s", "Later calls over ONNX Runtime", "Of exact code's speed"]
        rows += (found := time_streams(streams, arguments.threads))
        print_table("A new size in every call", [*heads, "MB at calls 16 and 30", "Difference"], found)
    if libraries := [name for name in arguments.only if name in LIBRARIES]:
        heads = ["Library", "ONNX Runtime s", "Loopwright s", "From the fifth job, over ONNX Runtime"]
        rows += (found := time_libraries(libraries, arguments.threads))
        print_table("Libraries", [*heads, "Difference"], found)
    if generation.NAME in arguments.only:
        rows += (found := generation.time_generation(arguments.threads))
        print_table("64 tokens of distilgpt2 through `torch.compile`", generation.HEADS, found)
    if any("WRONG" in row for row in rows):
        sys.exit("applications: some results differ")


if __name__ == "__main__":
    main()
