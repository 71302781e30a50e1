"""What the examples share: their command line, the tuning of a checked kernel, and the report."""

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from loopwright.autotune import TP, Tuner
from loopwright.autotune.abort_conditions import Evaluations
from loopwright.autotune.cost_functions import opencl
from loopwright.autotune.result_check import absolute_difference
from loopwright.autotune.tuning_data import TuningData

FOLDER = Path(__file__).resolve().parent


@dataclass
class CaseStudy:
    parameters: list[TP]
    source: str
    kernel_name: str
    arguments: list[NDArray[Any]]
    # Of the last argument.
    expected: NDArray[Any]
    tolerance: float
    # For each of OpenCL's dimensions, a function that takes the parameters by name.
    global_size: list[Callable[..., int]]
    local_size: list[Callable[..., int]]


def source_of(*files: str, **macros: object) -> str:
    """Files of this folder, after the definitions of some macros."""
    definitions = [f"#define {name} {value}" for name, value in macros.items()]
    return "\n".join([*definitions, *((FOLDER / file).read_text() for file in files)])


def parse_options(description: str | None, *, device: bool = True) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--evaluations", type=int, default=25, help="how many configurations to measure")
    parser.add_argument("--seed", type=int, default=0, help="of the search")
    if device:
        parser.add_argument("--platform", type=int, default=0, help="the OpenCL platform")
        parser.add_argument("--device", type=int, default=0, help="the device of that platform")
    return parser.parse_args()


def cost_function(study: CaseStudy, platform: int = 0, device: int = 0) -> opencl.CostFunction:
    # PoCL 3.1 compiles groups of two work-items by another method, which fails on some barriers in loops.
    os.environ.setdefault("POCL_WORK_GROUP_METHOD", "loopvec")
    return (
        opencl.CostFunction(opencl.Kernel(study.source, study.kernel_name))
        .platform_id(platform)
        .device_id(device)
        .kernel_args(*study.arguments)
        .global_size(*study.global_size)
        .local_size(*study.local_size)
        .warmups(1)
        .evaluations(3)
        .check_result(len(study.arguments) - 1, study.expected, absolute_difference(study.tolerance))
        # A configuration may be too large for the device, but a wrong result is a bug in the kernel.
        .abort_on_invalid_results(True)
        .silent(False)
    )


def tune(study: CaseStudy, options: argparse.Namespace) -> None:
    tuner = Tuner().tuning_parameters(*study.parameters).seed(options.seed)
    cost = cost_function(study, options.platform, options.device)
    _, _, data = tuner.tune(cost, Evaluations(options.evaluations))
    report(data)


def report(data: TuningData) -> None:
    """Prints the first and the best valid evaluation, whose costs are in nanoseconds."""
    print(
        f"{data.number_of_evaluated_configurations} of {data.constrained_search_space_size:,} configurations",
        f"measured, {data.number_of_evaluated_invalid_configurations} failed",
    )
    improvements = list(data.improvement_history)
    if not improvements:
        raise SystemExit("no configuration ran")
    for label, entry in [("first", improvements[0]), ("best", improvements[-1])]:
        values = ", ".join(f"{name} = {value}" for name, value in entry.configuration.items())
        print(f"{label}: {entry.cost / 1e6:.3f} ms with {values}")
