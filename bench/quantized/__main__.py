"""Times quantised networks, untuned, beside ONNX Runtime and OpenVINO."""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean, median

from bench import BUILD
from bench.common import lineup, paired
from bench.common.markdown import print_table
from bench.common.table import ratio_text
from bench.quantized import models

# The first is the reference. As it comes, ONNX Runtime saturates its sums on a processor without VNNI.
PEERS = [
    paired.Entry(
        "ONNX Runtime, exact", {"runtime": "onnxruntime", "config": {"session.x64quantprecision": "1"}}
    ),
    lineup.ONNX_RUNTIME,
    lineup.OPENVINO,
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.quantized", description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=models.RECIPES, default=list(models.RECIPES))
    parser.add_argument("--models", type=Path, default=BUILD / "models")
    parser.add_argument("--threads", type=paired.positive, default=paired.Method.threads)
    parser.add_argument("--rounds", type=paired.positive, default=5)
    arguments = parser.parse_args()
    method = paired.Method(arguments.threads, arguments.rounds, block_seconds=0.25)

    rows = []
    medians: dict[str, list[float]] = {peer.name: [] for peer in PEERS}
    for name in arguments.networks:
        print("Timing", name, file=sys.stderr)
        willing = PEERS if models.RECIPES[name].opens_in_openvino else PEERS[:-1]
        *peers, ours = paired.compare(
            models.prepare(name, arguments.models), [*willing, lineup.UNTUNED], method
        ).results
        cells = dict.fromkeys(medians, "refused")
        for peer in peers:
            ratios = paired.speed_ups(ours, peer)
            medians[peer.name].append(median(ratios))
            cells[peer.name] = ratio_text(ratios)
        differences = ", ".join(f"{result.error:.0e}" for result in (ours, *peers[1:]))
        rows.append([name, f"{median(ours.latencies_ms):.2f}", *cells.values(), differences])
    means = (f"{geometric_mean(column):.2f}x" if column else "" for column in medians.values())
    rows.append(["Geometric mean", "", *means, ""])
    heads = ["Network", "Loopwright ms", *(f"Over {peer.name}" for peer in PEERS), "Differences"]
    print_table("Quantised networks", heads, rows)


if __name__ == "__main__":
    main()
