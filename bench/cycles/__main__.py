"""Times several ways to fuse and tile each task of some models, and fits the cycle model's constants."""

import argparse
import subprocess
import sys
from pathlib import Path

from bench import BUILD
from bench.common.paired import positive
from bench.models import catalog
from bench.pipelines.cases import CASES

PIPELINES = ["attention", "bilateral", "blur_u8", "fft", "harris"]
NETWORKS = ["resnet18", "mobilenet-v2", "bert-tiny", "densenet121"]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.cycles",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--samples", type=positive, default=10, help="the most that are timed for each task")
    add("--pipelines", nargs="*", choices=CASES, default=PIPELINES, metavar="NAME", help="of bench.pipelines")
    add(
        "--networks",
        nargs="*",
        choices=catalog.NETWORKS,
        default=NETWORKS,
        metavar="NAME",
        help="of bench.models",
    )
    add("--models", type=Path, default=BUILD / "models", help="where networks are exported")
    add("--program", type=Path, default=BUILD / "dev/bin/bench-cycles", help="times and fits")
    arguments = parser.parse_args()
    if not arguments.program.exists():
        parser.error(f"{arguments.program} is missing: build the target bench-cycles")

    if arguments.networks:
        catalog.export_apart(arguments.networks, arguments.models)
    files = [CASES[name].file for name in arguments.pipelines]
    files += [catalog.export(name, arguments.models) for name in arguments.networks]
    sys.exit(subprocess.call([arguments.program, str(arguments.samples), *files]))


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"cycles: {error}")
    except KeyboardInterrupt:
        sys.exit("cycles: interrupted")
