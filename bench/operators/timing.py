"""Times one case in Loopwright and its peers, in alternating blocks."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import loopwright
from bench.common import paired
from bench.operators.cases import Case
from bench.operators.problems import Array

OURS = "Loopwright"
LIBRARIES = ["ONNX Runtime", "PyTorch"]
TVM = "MetaSchedule"


@dataclass
class Timing:
    # The largest error, as a share of the largest value in ONNX Runtime's output.
    error: float
    # What the contender says of itself: its version, its fastest form, its tuning.
    facts: dict[str, Any]
    latencies_ms: list[float] = field(default_factory=list)


class Peers:
    """Processes of peer.py, which start on first use and end with `stack`."""

    def __init__(self, stack: ExitStack, threads: int) -> None:
        self.stack, self.threads = stack, threads
        self.processes: dict[str, subprocess.Popen[str]] = {}

    def start(self, name: str) -> subprocess.Popen[str]:
        environment = dict.fromkeys(
            ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "TVM_NUM_THREADS"], str(self.threads)
        )
        # PyTorch allocates its outputs on every call. With these, it gets back pages that it has touched.
        environment |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}
        command = [sys.executable, "-m", "bench.operators.peer", name, str(self.threads)]
        pipe = subprocess.PIPE
        return self.stack.enter_context(
            subprocess.Popen(
                command, stdin=pipe, stdout=pipe, text=True, bufsize=1, env=os.environ | environment
            )
        )

    def ask(self, name: str, **request: Any) -> dict[str, Any]:
        if name not in self.processes:
            self.processes[name] = self.start(name)
        process = self.processes[name]
        assert process.stdout
        print(json.dumps(request), file=process.stdin)
        line = process.stdout.readline()
        if not line:
            raise paired.ContenderError(f"{name} ended with status {process.wait()}")
        return dict(json.loads(line))


def run_on_random_inputs(case: Case, db: Path | None, threads: int) -> tuple[dict[str, Array], Array]:
    """Returns the inputs, and our output's elements."""
    session = loopwright.InferenceSession(case.file, dims=case.dims, db=db, threads=threads)
    random = np.random.default_rng(0)
    inputs = {x.name: random.standard_normal(np.array(x.shape), np.float32) for x in session.get_inputs()}
    return inputs, session.run(None, inputs)[0].ravel()


def our_milliseconds(case: Case, files: dict[str, str], db: Path, method: paired.Method) -> float:
    """By the `bench` verb, since only that packs a kernel's constants outside the timing."""
    command = [
        *(str(Path(loopwright.__file__).with_name("loopwright")), "bench", str(case.file), "--json"),
        *(f"--db={db}", f"--threads={method.threads}", f"--time={method.block_seconds}"),
        *(f"--dim={name}={size}" for name, size in case.dims.items()),
        *(f"--input={name}={file}" for name, file in files.items()),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise paired.ContenderError(f"{case.name}: {done.stderr.strip()}")
    return float(json.loads(done.stdout)["latency_ms"])


def compare(
    case: Case, db: Path, tvm_folder: Path | None, peers: Peers, method: paired.Method
) -> dict[str, Timing]:
    names = [*LIBRARIES, TVM] if tvm_folder else LIBRARIES
    inputs, ours = run_on_random_inputs(case, db, method.threads)
    with tempfile.TemporaryDirectory() as scratch:
        files = {name: f"{scratch}/{name}.npy" for name in inputs}
        for name, file in files.items():
            np.save(file, inputs[name])
        output = f"{scratch}/output.npy"

        facts: dict[str, dict[str, Any]] = {OURS: {}}
        outputs = {OURS: ours}
        for name in names:
            facts[name] = peers.ask(
                name, case=case.name, inputs=files, output=output, tvm_folder=str(tvm_folder)
            )
            outputs[name] = np.load(output)
        timings = {
            name: Timing(paired.relative_error([outputs[name]], [outputs[names[0]]]), facts[name])
            for name in outputs
        }

        # A peer answers once its threads have stopped spinning, which is the pause between blocks.
        for _ in range(method.rounds):
            for name in names:
                latency_ms = peers.ask(name, seconds=method.block_seconds)["latency_ms"]
                timings[name].latencies_ms.append(latency_ms - facts[name]["call_ms"])
            timings[OURS].latencies_ms.append(our_milliseconds(case, files, db, method))
    return timings
