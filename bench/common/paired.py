"""Times contenders in alternating blocks, each in its own process, and compares their outputs."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common.workload import Workload

FMA_PEAK_SOURCE = Path(__file__).with_name("fma_peak.c")
TOLERANCE = 1e-3
# Long enough for the last contender's idle threads to stop spinning.
PAUSE_SECONDS = 0.2
PEAK_SECONDS = 0.2


class ContenderError(Exception):
    """A contender's process ended early."""


@dataclass(frozen=True)
class Method:
    # Few, since a container may see many more cores than its quota lets it use.
    threads: int = min(2, len(os.sched_getaffinity(0)))
    rounds: int = 9
    block_seconds: float = 0.5


def positive(text: str) -> int:
    """Parses a count of threads or rounds."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


@dataclass(frozen=True)
class Entry:
    """One contender. `settings` name its runtime, and may override those that all share."""

    name: str
    settings: dict[str, Any]
    # Whether its blocks are timed beside a process that keeps a core busy.
    disturbed: bool = False


@dataclass
class Result:
    name: str
    load_seconds: float
    # The largest error of any output, as a share of the largest value in the reference.
    error: float
    peak_megabytes: float = 0
    latencies_ms: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    name: str
    flops: int
    # ONNX Runtime comes first. Like the latencies, the peaks have one entry a round.
    results: list[Result]
    peaks_gflops: list[float]

    @property
    def by_name(self) -> dict[str, Result]:
        return {result.name: result for result in self.results}

    @property
    def outputs_match(self) -> bool:
        return all(result.error <= TOLERANCE for result in self.results)


def speed_ups(result: Result, over: Result) -> list[float]:
    """One for each round."""
    return [theirs / ours for ours, theirs in zip(result.latencies_ms, over.latencies_ms, strict=True)]


def shares_of_peak(comparison: Comparison, result: Result) -> list[float]:
    rounds = zip(result.latencies_ms, comparison.peaks_gflops, strict=True)
    return [comparison.flops / ms / 1e6 / peak for ms, peak in rounds]


class Contender:
    """A process of contender.py, which ends with `stack`."""

    def __init__(self, stack: ExitStack, name: str, settings: dict[str, Any]) -> None:
        self.name = name
        command = [sys.executable, "-m", "bench.common.contender", json.dumps(settings)]
        self.process = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        )
        self.load_seconds = self.read()["load_seconds"]
        with np.load(settings["outputs"]) as outputs:
            self.outputs = list(outputs.values())

    def read(self) -> dict[str, float]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise ContenderError(f"{self.name} ended with status {self.process.wait()}")
        return dict(json.loads(line))

    def time_block(self, seconds: float) -> dict[str, float]:
        print(seconds, file=self.process.stdin)
        return self.read()


def output_error(output: NDArray[Any], reference: NDArray[Any]) -> float:
    """Equal infinities agree, as do two NaNs. The scale is the reference's largest finite value."""
    actual, expected = output.astype(np.float64), reference.astype(np.float64)
    differ = (actual != expected) & ~(np.isnan(actual) & np.isnan(expected))
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=np.finfo(np.float32).tiny)
    return float(np.abs(actual[differ] - expected[differ]).max(initial=0) / scale)


def relative_error(outputs: Sequence[NDArray[Any]], reference: Sequence[NDArray[Any]]) -> float:
    if [(y.shape, y.dtype) for y in outputs] != [(y.shape, y.dtype) for y in reference]:
        return np.inf
    errors = [output_error(y, expected) for y, expected in zip(outputs, reference, strict=True)]
    return float(np.max(errors))  # unlike the built-in max, this keeps a NaN


def check_outputs(contenders: Sequence[Contender], expected: Sequence[NDArray[Any]] = ()) -> list[Result]:
    """Compares with `expected`, or else with the first contender's outputs."""
    reference = expected or contenders[0].outputs
    return [Result(c.name, c.load_seconds, relative_error(c.outputs, reference)) for c in contenders]


def time_round(
    contenders: Sequence[Contender],
    results: Sequence[Result],
    block_seconds: float,
    pause_seconds: float = PAUSE_SECONDS,
) -> None:
    for contender, result in zip(contenders, results, strict=True):
        time.sleep(pause_seconds)
        block = contender.time_block(block_seconds)
        result.latencies_ms.append(block["latency_ms"])
        result.peak_megabytes = block["peak_megabytes"]


def processor_name() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return name[1] if name else platform.machine()


def build_fma_peak(folder: Path) -> Path:
    program = folder / "fma_peak"
    flags = ["-O2", "-march=native", "-ffp-contract=fast", "-pthread"]
    subprocess.run(["cc", *flags, FMA_PEAK_SOURCE, "-o", program], check=True)
    return program


@contextmanager
def busy_process(core: int | None = None) -> Iterator[None]:
    """Keeps `core` busy, or any one, and ends with this process at the latest."""
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"
    with subprocess.Popen([sys.executable, "-c", spin]) as process:
        try:
            if core is not None:
                os.sched_setaffinity(process.pid, {core})
            yield
        finally:
            process.kill()


def shared_settings(scratch: Path, workload: Workload, threads: int) -> dict[str, Any]:
    inputs = {name: str(scratch / f"input{index}.npy") for index, name in enumerate(workload.inputs)}
    for name, file in inputs.items():
        np.save(file, workload.inputs[name])
    return {
        "model": str(workload.model),
        "dims": workload.dims,
        "shapes": workload.shapes,
        "threads": threads,
        "db": str(scratch / "empty.db"),
        "inputs": inputs,
        "outputs": str(scratch / "outputs.npz"),
    }


def compare(workload: Workload, entries: Sequence[Entry], method: Method) -> Comparison:
    """The first entry's outputs are the reference. Entries with the same settings share a process."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        fma_peak = [str(build_fma_peak(scratch)), str(method.threads), str(PEAK_SECONDS)]
        shared = shared_settings(scratch, workload, method.threads)
        cores = sorted(os.sched_getaffinity(0))[: method.threads]
        if any(entry.disturbed for entry in entries):
            shared["cores"] = cores  # or a spare core would hide the busy process

        started: dict[str, Contender] = {}
        for entry in entries:
            if repr(entry.settings) not in started:
                started[repr(entry.settings)] = Contender(stack, entry.name, shared | entry.settings)
        contenders = [started[repr(entry.settings)] for entry in entries]
        results = check_outputs(contenders)
        for entry, result in zip(entries, results, strict=True):
            result.name = entry.name

        peaks = []
        for _ in range(method.rounds):
            for entry, contender, result in zip(entries, contenders, results, strict=True):
                with busy_process(cores[-1]) if entry.disturbed else nullcontext():
                    time_round([contender], [result], method.block_seconds)
            time.sleep(PAUSE_SECONDS)
            peaks.append(float(subprocess.check_output(fma_peak)))
    return Comparison(workload.model.stem, workload.flops, results, peaks)
