"""Runs the steps of docs/guides/schedule-by-hand.md, and prints the speed of each."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import loopwright
from bench.common.contender import median_milliseconds
from bench.tutorial.steps import is_template, read_steps


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.tutorial",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--size", type=int, default=1024, help="rows and columns of each matrix")
    parser.add_argument("--time", type=float, default=20, help="seconds of tuning the template")
    parser.add_argument("--block", type=float, default=1, help="seconds of timing each step")
    arguments = parser.parse_args()

    size = arguments.size
    text, steps = read_steps()
    a, b = np.random.default_rng(0).standard_normal((2, size, size), np.float32)
    expected = a @ b
    for title, schedule in [*steps.items(), ("With no schedule given", None)]:
        with tempfile.TemporaryDirectory() as scratch:
            dims = dict.fromkeys("MNK", size)
            product = loopwright.kernel(text, schedule=schedule, dims=dims, db=Path(scratch, "tutorial.db"))
            if schedule and is_template(schedule):
                product.tune(time=arguments.time, progress=False)
            np.testing.assert_allclose(product(a, b), expected, atol=1e-4 * np.abs(expected).max())
            ms = median_milliseconds(partial(product, a, b), arguments.block)
        print(f"{title:26}{ms:10.2f} ms{2 * size**3 / ms / 1e6:8.1f} GFLOP/s", flush=True)


if __name__ == "__main__":
    main()
