"""Exports the benchmarks' networks into a folder."""

import argparse
from pathlib import Path

from bench.models.catalog import NETWORKS, TENSET, export


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.models", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=TENSET, metavar="NAME")
    arguments = parser.parse_args()
    for name in arguments.networks:
        export(name, arguments.folder)


if __name__ == "__main__":
    main()
