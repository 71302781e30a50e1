"""Times the generation of search spaces beside pyATF and Kernel Tuner, each in a process of its own."""

import argparse
import ast
import json
import math
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

from bench import ROOT
from bench.common.memory import peak_megabytes

EXAMPLES = ROOT / "examples" / "autotune"
CASE_STUDIES = {"CCSD(T)": "ccsd_t_space", "CONV": "conv_space", "PRL": "prl_space", "GEMM": "gemm_space"}
CONTENDERS = {
    "strings": "From strings",
    "lambdas": "From lambdas",
    "calls": "From calls",
    "pyatf": "pyATF",
    "kernel_tuner": "Kernel Tuner",
}
SAXPY_SIZE = 2**20
ROUNDS = 5
# A contender gets no further round once it has used this much.
ENOUGH_SECONDS = 2

# Each parameter's name, its values, and the conditions of which it is the last parameter.
Problem = list[tuple[str, range | list[Any], list[str]]]


def names_in(expression: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(expression)) if isinstance(node, ast.Name)}


def read_problem(space: str) -> Problem:
    if space == "SAXPY":
        values = range(1, SAXPY_SIZE + 1)
        return [
            ("WPT", values, [f"{SAXPY_SIZE} % WPT == 0"]),
            ("LS", values, [f"({SAXPY_SIZE} / WPT) % LS == 0"]),
        ]
    t1 = json.loads(Path(space).read_text())["ConfigurationSpace"]
    problem: Problem = [(given["Name"], list(eval(given["Values"])), []) for given in t1["TuningParameters"]]
    for condition in t1.get("Conditions", []):
        used = names_in(condition["Expression"])
        next(own for name, _, own in reversed(problem) if name in used).append(condition["Expression"])
    return problem


def as_lambda(conditions: list[str], problem: Problem) -> Any:
    body = " and ".join(f"({condition})" for condition in conditions)
    used = names_in(body)
    return eval(f"lambda {', '.join(name for name, _, _ in problem if name in used)}: {body}")


def builder(space: str, contender: str) -> Callable[[], int]:
    """Imports and reads what is needed. The result declares, generates and counts the space."""
    if contender == "kernel_tuner":
        searchspace = import_module("kernel_tuner.searchspace").Searchspace
        problem = read_problem(space)
        ranges = {name: list(values) for name, values, _ in problem}
        restrictions = [condition for _, _, conditions in problem for condition in conditions]
        return lambda: searchspace(ranges, restrictions, sys.maxsize).size

    package = "pyatf" if contender == "pyatf" else "loopwright.autotune"
    atf, search_space = import_module(package), import_module(f"{package}.search_space").SearchSpace
    if contender == "calls":
        vars(import_module(f"{package}._generation"))["FEWEST_CALLS_TO_LIFT"] = math.inf
    if space in CASE_STUDIES:
        sys.path.append(str(EXAMPLES))
        parameters = getattr(import_module("case_study_spaces"), CASE_STUDIES[space])
        return lambda: search_space(*parameters(), verbosity=0).constrained_size

    problem = read_problem(space)
    written = [
        (name, values, own if contender == "strings" or not own else as_lambda(own, problem))
        for name, values, own in problem
    ]

    def domain(values: range | list[Any]) -> Any:
        return atf.Interval(values[0], values[-1]) if isinstance(values, range) else atf.Set(*values)

    def build() -> Any:
        tps = [atf.TP(name, domain(values), constraint or None) for name, values, constraint in written]
        return search_space(*tps, verbosity=0).constrained_size

    return build


def measure_here(space: str, contender: str) -> None:
    build = builder(space, contender)
    before = peak_megabytes()
    started = time.perf_counter()
    size = build()
    seconds = time.perf_counter() - started
    peak = peak_megabytes()
    print(json.dumps([size, seconds, peak - before, peak]))


def measure(space: str, contender: str, rounds: int) -> tuple[int, float, float, float]:
    """The size, and the medians of the seconds, of the megabytes added and of the process's peak."""
    runs: list[Any] = []
    started = time.monotonic()
    while len(runs) < rounds and time.monotonic() - started < ENOUGH_SECONDS:
        command = [sys.executable, "-m", "bench.autotune.spaces", "--child", space, contender]
        runs.append(json.loads(subprocess.check_output(command).splitlines()[-1]))
    sizes, seconds, added, peak = zip(*runs, strict=True)
    return sizes[0], median(seconds), median(added), median(peak)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*("---" for _ in cells))


def compare(space: str, rounds: int) -> None:
    # Kernel Tuner has no intervals, and SAXPY's are a million values long.
    results = [
        measure(space, name, rounds) for name in CONTENDERS if (space, name) != ("SAXPY", "kernel_tuner")
    ]
    size = results[0][0]
    cells = [
        f"{seconds * 1e3:,.2f}" + ("" if found == size else f" (counts {found:,})")
        for found, seconds, _, _ in results
    ]
    row(Path(space).stem, f"{size:,}", *cells, *[""] * (len(CONTENDERS) - len(cells)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.autotune.spaces", description=__doc__)
    parser.add_argument(
        "t1",
        nargs="?",
        type=Path,
        help="a folder of T1 files that you trust: the peers need their expressions run as Python",
    )
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="the most processes for each figure")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        return measure_here(*arguments.child)
    files = sorted(map(str, arguments.t1.glob("*.json"))) if arguments.t1 else []
    if arguments.t1 and not files:
        parser.error(f"{arguments.t1} has no .json files")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    header("Case study", "Configurations", "ms", "MB added", "Process MB")
    for space in CASE_STUDIES:
        size, seconds, added, peak = measure(space, "strings", arguments.rounds)
        row(space, f"{size:,}", f"{seconds * 1e3:.1f}", f"{added:.1f}", f"{peak:.0f}")
    header("Space", "Configurations", *(f"{title}, ms" for title in CONTENDERS.values()))
    for space in "SAXPY", *files:
        compare(space, arguments.rounds)


if __name__ == "__main__":
    main()
