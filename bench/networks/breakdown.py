"""Where Loopwright's time goes in a network: its kernels' times, summed by class."""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.common.node_classes import NodeClass
from bench.common.workload import Workload


@dataclass(frozen=True)
class Part:
    name: str
    latency_ms: float
    gflops: float


def sum_by_class(kernels: Sequence[Mapping[str, Any]], classes: Mapping[str, NodeClass]) -> list[Part]:
    """`kernels` are those of `loopwright bench --json`. The largest part comes first."""
    members: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for kernel in kernels:
        fused = {classes.get(node) for node in kernel["nodes"]}
        members[next((kind for kind in NodeClass if kind in fused), NodeClass.OTHER)].append(kernel)
    parts = []
    for name, group in members.items():
        latency_ms = sum(kernel["latency_ms"] for kernel in group)
        megaflops = sum(kernel["latency_ms"] * kernel["gflops"] for kernel in group)
        parts.append(Part(name, latency_ms, megaflops / latency_ms))
    return sorted(parts, key=lambda part: -part.latency_ms)


def measure(workload: Workload, db: str | None, threads: int, seconds: float) -> list[Part]:
    """Without `db` the network is untuned."""
    with tempfile.NamedTemporaryFile(suffix=".db") as empty:
        options = [f"--db={db or empty.name}", f"--threads={threads}", f"--time={seconds}s"]
        options += [f"--shape={name}={'x'.join(map(str, shape))}" for name, shape in workload.shapes.items()]
        command = [sys.executable, "-m", "loopwright", "bench", "--json", *options, "--", str(workload.model)]
        kernels = json.loads(subprocess.check_output(command))["kernels"]
    return sum_by_class(kernels, workload.classes)
