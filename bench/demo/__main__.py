"""Tunes a network for a short while, checks it, and times it before, after and beside ONNX Runtime."""

import argparse
import sys
import tempfile
from pathlib import Path

import loopwright
from bench.common import lineup, paired, table, workload
from bench.models import generated


def dimension(text: str) -> tuple[str, int]:
    name, size = text.rsplit("=", 1)
    return name, int(size)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.demo", description=__doc__)
    add = parser.add_argument
    add("model", type=Path, nargs="?", help="an ONNX file (default: a ResNet-18 with seeded weights)")
    add("--time", type=float, default=30, help="seconds of tuning (default: %(default)s)")
    add("--rounds", type=paired.positive, default=5, help="blocks timed for each contender (default: 5)")
    add("--dim", type=dimension, action="append", default=[], metavar="NAME=SIZE", help="open ones are 1")
    return parser.parse_args()


def demonstrate(model: Path, dims: dict[str, int], seconds: float, method: paired.Method, db: Path) -> None:
    # Loopwright reads the model first, so that a bad file or dimension gets its one-line error.
    loopwright.InferenceSession(model, db=db, dims=dims)
    job = workload.prepare(model, dims)
    shapes = ", ".join(f"{name} {list(shape)}" for name, shape in job.shapes.items())
    print(f"Tuning {model.name} ({shapes}) for {seconds:g} s", file=sys.stderr)
    tuning = loopwright.tune(model, time=seconds, db=db, threads=method.threads, shapes=job.shapes)
    print(f"Measured {tuning.trials} schedules. Timing the network beside ONNX Runtime\n", file=sys.stderr)
    comparison = paired.compare(job, [lineup.ONNX_RUNTIME, lineup.UNTUNED, lineup.tuned(db)], method)
    print(table.header(), table.rows(comparison), table.footer([comparison], method), sep="\n")
    if not comparison.outputs_match:
        sys.exit("demo: the outputs differ from ONNX Runtime's")
    print("The outputs match.")


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        model = arguments.model
        if model is None:
            model = Path(scratch, "resnet18.onnx")
            generated.write_resnet18(model)
        method = paired.Method(rounds=arguments.rounds)
        demonstrate(model, dict(arguments.dim), arguments.time, method, Path(scratch, "demo.db"))


if __name__ == "__main__":
    try:
        main()
    except (loopwright.Error, workload.ModelError, paired.ContenderError) as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit("demo: interrupted")
