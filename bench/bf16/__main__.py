"""Times networks at the precision bf16, untuned, beside fp32 and beside OpenVINO as it comes."""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean, median

from bench import BUILD
from bench.common import lineup, paired, workload
from bench.common.markdown import print_table
from bench.common.table import ratio_text
from bench.models import catalog

BF16 = paired.Entry("Loopwright, bf16", lineup.UNTUNED.settings | {"precision": "bf16"})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.bf16", description=__doc__)
    default = catalog.TENSET + catalog.PRETRAINED
    parser.add_argument("--networks", nargs="+", choices=catalog.NETWORKS, default=default, metavar="NAME")
    parser.add_argument("--models", type=Path, default=BUILD / "models")
    parser.add_argument("--threads", type=paired.positive, default=paired.Method.threads)
    parser.add_argument("--rounds", type=paired.positive, default=5)
    arguments = parser.parse_args()
    method = paired.Method(arguments.threads, arguments.rounds, block_seconds=0.2)
    catalog.export_apart(arguments.networks, arguments.models)

    rows, medians = [], []
    for name in arguments.networks:
        print("Timing", name, file=sys.stderr)
        network = catalog.NETWORKS[name]
        work = workload.prepare(arguments.models / f"{name}.onnx", network.dims, network.vocabulary)
        entries = [lineup.UNTUNED, lineup.OPENVINO_AS_IT_COMES, BF16]
        fp32, openvino, ours = paired.compare(work, entries, method).results
        ratios = [paired.speed_ups(ours, peer) for peer in (fp32, openvino)]
        medians.append([median(each) for each in ratios])
        errors = [f"{result.error:.1e}" for result in (ours, openvino)]
        rows.append([name, f"{median(ours.latencies_ms):.2f}", *map(ratio_text, ratios), *errors])
    means = [f"{geometric_mean(column):.2f}x" for column in zip(*medians, strict=True)]
    rows.append(["Geometric mean", "", *means, "", ""])
    heads = ["Network", "bf16 ms", "Over fp32", f"Over {lineup.OPENVINO_AS_IT_COMES.name}"]
    print_table("Networks in bf16", [*heads, "Error", "OpenVINO's error"], rows)


if __name__ == "__main__":
    main()
