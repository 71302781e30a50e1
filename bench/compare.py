"""Exports the networks, tunes them, and compares Loopwright with ONNX Runtime. Prints a Markdown table."""

import argparse
import subprocess
import sys
from pathlib import Path

import loopwright
import networks
import paired
import table
import workload

BUILD = Path(__file__).parent.parent / "build"
DEFAULT_NETWORKS = ["resnet50", "mobilenet-v2", "bert-base", "matmul-1024", "matmul-1009"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add(
        "--networks",
        nargs="+",
        choices=networks.NETWORKS,
        default=DEFAULT_NETWORKS,
        metavar="NAME",
        help="any of %(choices)s",
    )
    add("--models", type=Path, default=BUILD / "models", help="the folder of exported networks")
    add("--db", type=Path, default=BUILD / "bench.db", help="the tuning database, which tuning adds to")
    add("--time", type=float, default=300, help="seconds of tuning a network; 0 uses the database as it is")
    add(
        "--rounds", type=paired.positive, default=paired.Method.rounds, help="blocks timed for each contender"
    )
    add("--block", type=float, default=paired.Method.block_seconds, help="seconds in a block")
    add(
        "--threads",
        type=paired.positive,
        default=paired.Method.threads,
        help="for every contender and the peak",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    method = paired.Method(arguments.threads, arguments.rounds, arguments.block)
    # In its own process, so that PyTorch's threads and memory are gone before anything is timed.
    export = [sys.executable, networks.__file__, arguments.models, "--networks", *arguments.networks]
    subprocess.run(export, stdout=sys.stderr, check=True)

    comparisons = []
    for name in arguments.networks:
        job = workload.prepare(networks.export(name, arguments.models), networks.NETWORKS[name].dims)
        if arguments.time > 0:
            print(f"Tuning {name}", file=sys.stderr)
            loopwright.tune(
                job.model, time=arguments.time, db=arguments.db, threads=method.threads, shapes=job.shapes
            )
        print(f"Timing {name}", file=sys.stderr)
        comparisons.append(paired.compare(job, arguments.db if arguments.db.exists() else None, method))
        print(table.rows(comparisons[-1]), file=sys.stderr)

    print(table.header(), *map(table.rows, comparisons), table.footer(comparisons, method), sep="\n")
    if not all(comparison.outputs_match for comparison in comparisons):
        sys.exit("compare: the outputs differ from ONNX Runtime's")


if __name__ == "__main__":
    try:
        main()
    except (loopwright.Error, paired.ContenderError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare: {error}")
    except KeyboardInterrupt:
        sys.exit("compare: interrupted; finished trials are in the database")
