"""Measures guided and plain saturation on the examples, and the speed of the code that they lead to."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import loopwright
from bench import ROOT
from bench.common import paired
from bench.common.markdown import Row, markdown
from bench.common.table import ratio_text
from bench.common.workload import Workload
from loopwright.rewrite import Limits, Program

EXAMPLES = ROOT / "examples" / "rewrite"
GOALS = ["baseline", "blocking", "vectorization", "loop-perm", "array-packing", "cache-blocks", "parallel"]
CHARTED = ["blocking", "parallel"]
SEARCHES = 5


def example(goal: str) -> Path:
    return EXAMPLES / f"matmul-{goal}.rise"


def search(file: Path, *options: str) -> dict[str, Any]:
    """The command's report, with the peak memory of its whole process."""
    command = [
        str(Path(loopwright.__file__).with_name("loopwright")),
        "rewrite",
        str(file),
        "--json",
        *options,
    ]
    with tempfile.NamedTemporaryFile("r") as usage:
        # A child of this process would inherit its peak.
        done = subprocess.run(["time", "-qf%M", "-o", usage.name, *command], capture_output=True, check=False)
        return {**json.loads(done.stdout), "megabytes": int(usage.read()) / 1024}


def search_text(runs: list[dict[str, Any]]) -> str:
    steps = runs[0]["steps"]
    nodes = max(step["growth"][-1]["nodes"] for step in steps)
    outcome = "" if runs[0]["found"] else f"**{steps[-1]['stop']}**: "
    milliseconds = median(run["seconds"] for run in runs) * 1e3
    return f"{outcome}{milliseconds:,.0f} ms, {runs[0]['megabytes']:.0f} MB, {nodes:,} nodes"


def searches(arguments: argparse.Namespace, folder: Path) -> Iterator[Row]:
    charted = {}
    for goal in GOALS:
        bare = folder / "bare.rise"
        bare.write_text(re.sub(r"^guide:.*\n( .*\n)*", "", example(goal).read_text(), flags=re.MULTILINE))
        guided = [search(example(goal)) for _ in range(SEARCHES)]
        plain = search(example(goal), "--no-guides", "--time", "60s", "--max-nodes", str(arguments.max_nodes))
        alone = Program.open(example(goal)).reach(guided[0]["steps"][-1]["sketch"], limits=Limits(seconds=60))
        charted[goal] = guided[0], plain
        yield {
            "Goal": goal,
            "The slides' guides": search_text(guided),
            "Derived guides": search_text([search(bare) for _ in range(SEARCHES)]),
            "The goal as its own guide": f"{alone.stop}, {alone.growth[-1].nodes:,} nodes",
            "Plain saturation": search_text([plain]),
        }
    if arguments.chart:
        draw({goal: charted[goal] for goal in CHARTED}, arguments.chart)


def draw(reports: dict[str, tuple[dict[str, Any], dict[str, Any]]], file: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "loopwright"})
    figure, panels = pyplot.subplots(1, len(reports), figsize=(9, 3.4), sharey=True, layout="constrained")
    for panel, (goal, (guided, plain)) in zip(panels, reports.items(), strict=True):
        for name, report, colour in (("guided", guided, "tab:blue"), ("plain", plain, "tab:orange")):
            start = 0
            for step in report["steps"]:
                nodes = [size["nodes"] for size in step["growth"]]
                label = f"{name}: {report['steps'][-1]['stop']}" if start == 0 else None
                panel.plot(range(start, start + len(nodes)), nodes, ".-", color=colour, label=label)
                start += len(nodes) - 1
        panel.set(title=goal, xlabel="iteration", yscale="log")
        panel.xaxis.get_major_locator().set_params(integer=True)
        panel.legend()
    panels[0].set_ylabel("nodes in the e-graph")
    figure.savefig(file, metadata={"Date": None})


def timed(files: dict[str, Path], arguments: argparse.Namespace, folder: Path) -> Iterator[Row]:
    """Each is tuned if it has anything to tune, and compared with the first and the last."""
    settings = {"runtime": "loopwright", "db": str(folder / "tuned.db")}
    for file in files.values():
        text = file.read_text()
        if "hole " in text or "autoschedule" in text or "goal:" not in text:
            loopwright.tune(
                file, time=arguments.time, db=settings["db"], threads=arguments.threads, progress=False
            )
    first = next(iter(files.values()))
    random = np.random.default_rng(0)
    declared = loopwright.InferenceSession(first).get_inputs()
    inputs = {x.name: random.standard_normal(x.shape, np.float32) for x in declared}  # type: ignore[arg-type]
    entries = [paired.Entry(name, settings | {"model": str(file)}) for name, file in files.items()]
    method = paired.Method(arguments.threads, arguments.rounds, block_seconds=0.3)
    results = paired.compare(Workload(first, {}, inputs, flops=0, classes={}), entries, method).results
    for result in results:
        yield {
            "Program": result.name,
            "ms": f"{median(result.latencies_ms):.4g}",
            f"Over {results[0].name}": ratio_text(paired.speed_ups(result, results[0])),
            f"Over {results[-1].name}": ratio_text(paired.speed_ups(result, results[-1])),
            "Error": f"{result.error:.0e}" + " WRONG" * (result.error > paired.TOLERANCE),
        }


def as_written(file: Path, folder: Path, ending: str = "") -> Path:
    copy = folder / f"{len(ending)}-{file.name}"
    copy.write_text(
        re.split(r"^(?:hole|sketch|guide|goal)\b", file.read_text(), flags=re.MULTILINE)[0] + ending
    )
    return copy


def products(arguments: argparse.Namespace, folder: Path) -> Iterator[Row]:
    files = {goal: example(goal) for goal in [*GOALS, "tuned"]}
    return timed(files | {"auto-scheduled": as_written(example("tuned"), folder)}, arguments, folder)


def others(arguments: argparse.Namespace, folder: Path) -> Iterator[Row]:
    for name in ("batched-matmul", "convolution", "binomial"):
        file = EXAMPLES / f"{name}.rise"
        files = {
            "naive": as_written(file, folder, "goal: ?"),
            name: file,
            "auto-scheduled": as_written(file, folder),
        }
        yield from timed(files, arguments, folder)


PARTS: dict[str, Callable[[argparse.Namespace, Path], Iterator[Row]]] = {
    "search": searches,
    "products": products,
    "others": others,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.rewriting", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--time", type=float, default=60, help="seconds of tuning for each program")
    parser.add_argument("--max-nodes", type=paired.positive, default=2_000_000, help="of plain saturation")
    parser.add_argument("--rounds", type=paired.positive, default=5)
    parser.add_argument("--threads", type=paired.positive, default=paired.Method.threads)
    parser.add_argument("--chart", type=Path, help="draws the e-graphs' growth as SVG")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        tables = [markdown(list(PARTS[name](arguments, Path(folder)))) for name in arguments.parts]
    print(*tables, sep="\n\n")
    if any("WRONG" in table for table in tables):
        sys.exit("rewriting: some outputs differ")


if __name__ == "__main__":
    main()
