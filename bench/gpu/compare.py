"""Tunes a large product, ResNet-50 and the operator suite on an NVIDIA GPU, and compares with PyTorch.

It runs as gpu.py of the bundle that `make gpu-bundle` builds, whose folder is then ROOT.
The exit status is 1 if anything fails or differs.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import ROOT
from bench.gpu import in_torch, resnet
from bench.operators.cases import CASES, Case
from bench.operators.problems import Array, Forms, as_problem, restored

TOLERANCE = 1e-3
LARGE_PRODUCT = Case("GMM", (4096, 4096, 4096))
# Of the time for tuning.
SHARES = {"product": 0.15, "resnet": 0.35, "operators": 0.5}

# From the inputs: PyTorch's forms, and how to put its output in our order.
Rival = Callable[[dict[str, Array]], tuple[Forms, Callable[[Array], Array]]]


@dataclass(frozen=True)
class Row:
    name: str
    form: str
    # The larger of the untuned and the tuned output's, as a share of the largest value in PyTorch's.
    error: float
    # For each round, by contender.
    latencies_ms: dict[str, list[float]]

    def speed_ups(self, contender: str) -> list[float]:
        rounds = zip(self.latencies_ms["PyTorch"], self.latencies_ms[contender], strict=True)
        return [theirs / ours for theirs, ours in rounds]

    def __str__(self) -> str:
        theirs, ours = (1e3 * statistics.median(self.latencies_ms[name]) for name in ("PyTorch", "tuned"))
        untuned, tuned = statistics.median(self.speed_ups("untuned")), self.speed_ups("tuned")
        return (
            f"{self.name:30} {theirs:9.1f} {ours:9.1f} {untuned:8.2f} {statistics.median(tuned):6.2f} "
            f"({min(tuned):.2f}-{max(tuned):.2f}) {self.error:8.0e}  {self.form}"
        )


HEADING = f"{'':30} PyTorch us  ours us  untuned  tuned (range)        error  PyTorch's best form"


class Bench:
    """Talks to the program gpu-peer, which starts anew after a failure, and keeps its files in `folder`."""

    def __init__(self, stack: ExitStack, folder: Path, target: str) -> None:
        self.stack, self.folder, self.target = stack, folder, target
        self.peer: subprocess.Popen[str] | None = None
        self.databases = {"untuned": str(folder / "empty.db"), "tuned": str(folder / "tuned.db")}
        self.failures: list[str] = []

    def start_peer(self) -> subprocess.Popen[str]:
        folders = [ROOT / "bin", os.environ.get("LD_LIBRARY_PATH"), *in_torch.library_folders()]
        environment = os.environ | {"LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder)}
        command, pipe = [str(ROOT / "bin/gpu-peer"), self.target], subprocess.PIPE
        return self.stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)
        )

    def ask(self, job: str, **request: Any) -> Any:
        self.peer = self.peer or self.start_peer()
        assert self.peer.stdout
        print(json.dumps({"job": job, **request}), file=self.peer.stdin, flush=True)
        if answer := self.peer.stdout.readline():
            return json.loads(answer)
        self.peer = None
        raise RuntimeError(f"Loopwright's job '{job}' failed")

    @contextmanager
    def going_on_after(self, name: str) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            print(f"{name}: {error}")
            self.failures.append(name)

    def tune(self, models: list[Path], seconds: float) -> None:
        with self.going_on_after("tuning"):
            done = self.ask(
                "tune", models=list(map(str, models)), seconds=seconds, db=self.databases["tuned"]
            )
            print(
                f"{done['trials']} trials in {seconds:.0f} s, {done['failed']} failed",
                *done["warnings"],
                sep="; ",
            )

    def compare(self, name: str, model: Path, rival: Rival, rounds: int, seconds: float) -> Row:
        for session, db in self.databases.items():
            shapes = self.ask("open", session=session, model=str(model), db=db)
        random = np.random.default_rng(0)
        inputs = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
        for input_name, array in inputs.items():
            array.tofile(self.folder / input_name)
        forms, restore = rival(inputs)
        theirs = in_torch.fastest(forms)
        expected = restore(next(iter(forms.values()))().output())  # of its plainest form
        errors = []
        for session in self.databases:
            self.ask("run", session=session, folder=str(self.folder))
            errors.append(np.abs(np.fromfile(self.folder / "output", np.float32) - expected).max())

        latencies_ms: dict[str, list[float]] = {"PyTorch": [], "untuned": [], "tuned": []}
        for _ in range(rounds):
            latencies_ms["PyTorch"].append(theirs.latency_ms(seconds))
            for session in self.databases:
                latencies_ms[session].append(self.ask("time", session=session, seconds=seconds)["latency_ms"])
        row = Row(name, theirs.name, float(np.max(errors) / np.abs(expected).max()), latencies_ms)
        print(row)
        if not row.error <= TOLERANCE:
            self.failures.append(name)
        return row

    def file_of(self, case: Case) -> Path:
        """The case's file with its sizes filled in, so that all cases can be tuned in one call."""
        text = case.file.read_text()
        for name, size in case.dims.items():
            text = re.sub(rf"\b{name} = \d+", f"{name} = {size}", text, count=1)
        file = self.folder / f"{case.name}.lw"
        file.write_text(text)
        return file

    def operators(self, cases: list[Case], tuning_seconds: float, rounds: int, seconds: float) -> list[Row]:
        def rival_for(case: Case) -> Rival:
            def rival(inputs: dict[str, Array]) -> tuple[Forms, Callable[[Array], Array]]:
                problem = as_problem(case, inputs)
                return in_torch.operator_forms(problem), lambda output: restored(problem, output)

            return rival

        self.tune([self.file_of(case) for case in cases], tuning_seconds)
        rows = []
        for case in cases:
            with self.going_on_after(case.name):
                rows.append(self.compare(case.name, self.file_of(case), rival_for(case), rounds, seconds))
        return rows

    def resnet(self, tuning_seconds: float) -> None:
        model = Path(shutil.copy(ROOT / "resnet50.onnx", self.folder))
        weights = resnet.random_weights()
        model.with_suffix(".weights").write_bytes(b"".join(array.tobytes() for array in weights.values()))
        self.tune([model], tuning_seconds)
        with self.going_on_after("ResNet-50"):
            self.compare(
                "ResNet-50",
                model,
                lambda inputs: (in_torch.resnet_forms(inputs["x"], weights), np.ravel),
                7,
                0.2,
            )

    def suite(self, tuning_seconds: float) -> None:
        rows = self.operators(CASES, tuning_seconds, rounds=3, seconds=0.02)
        for contender in self.databases if rows else []:
            ratios = [statistics.median(row.speed_ups(contender)) for row in rows]
            print(
                f"The suite, {contender}: geometric mean {statistics.geometric_mean(ratios):.2f}, "
                f"ahead in {sum(ratio > 1 for ratio in ratios)} of {len(ratios)}"
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHARES, default=list(SHARES), help="the parts to run")
    parser.add_argument("--tuning-seconds", type=float, default=240, help="for all parts (default: 240)")
    parser.add_argument("--target", default="cuda", help="Loopwright's (default: cuda)")
    parser.add_argument("--folder", type=Path, help="keeps the models and the database (default: temporary)")
    arguments = parser.parse_args()

    start = time.monotonic()
    print(in_torch.start(), HEADING, sep="\n")
    with ExitStack() as stack:
        folder = arguments.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(stack, folder, arguments.target)
        parts: dict[str, Callable[[float], object]] = {
            "product": lambda seconds: bench.operators([LARGE_PRODUCT], seconds, rounds=7, seconds=0.2),
            "resnet": bench.resnet,
            "operators": bench.suite,
        }
        for part in arguments.only:
            parts[part](
                arguments.tuning_seconds * SHARES[part] / sum(SHARES[name] for name in arguments.only)
            )
    print(
        f"Failed or wrong: {', '.join(bench.failures)}" if bench.failures else "All outputs match", end="; "
    )
    print(f"{time.monotonic() - start:.0f} s in all")
    return 1 if bench.failures else 0
