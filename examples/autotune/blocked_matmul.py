"""Tunes a plain C program through the commands that compile and run it."""

import contextlib
import tempfile
from pathlib import Path

from harness import parse_options, report, source_of
from loopwright.autotune import TP, Interval, Set, Tuner
from loopwright.autotune.abort_conditions import Evaluations
from loopwright.autotune.cost_functions import generic

options = parse_options(__doc__, device=False)

parameters = [
    TP("ROWS", Interval(1, 256), "256 % ROWS == 0"),
    TP("DEPTH", Interval(1, 256), "256 % DEPTH == 0"),
    # A block of the product takes at most 16 KB.
    TP("COLUMNS", Interval(1, 256), ["256 % COLUMNS == 0", "ROWS * COLUMNS <= 4096"]),
    TP("OPTIMISE", Set("-O2", "-O3")),
]

# The shell finds each parameter in its environment.
cost = (
    generic.CostFunction("./matmul > cost.txt")
    .compile_command("cc $OPTIMISE -DROWS=$ROWS -DCOLUMNS=$COLUMNS -DDEPTH=$DEPTH matmul.c -o matmul")
    .cost_file("cost.txt")
)

tuner = Tuner().tuning_parameters(*parameters).seed(options.seed)
source = source_of("blocked_matmul.c")
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    Path("matmul.c").write_text(source)
    _, _, data = tuner.tune(cost, Evaluations(options.evaluations))
report(data)
