"""Draws each contender's speed beside ONNX Runtime's, with a row for each network."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

from bench.common import lineup
from bench.common.paired import Comparison, speed_ups

STYLES: dict[str, dict[str, Any]] = {
    lineup.OPENVINO.name: {"marker": "s", "color": "#7f7f7f"},
    lineup.TORCH_COMPILE: {"marker": "^", "color": "#e69f00"},
    lineup.UNTUNED.name: {"marker": "o", "edgecolors": "#0072b2", "facecolors": "white", "s": 70},
    lineup.TUNED: {"marker": "o", "color": "#0072b2"},
}


def draw(comparisons: Sequence[Comparison], path: Path) -> None:
    import matplotlib  # takes a second
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.3 + 0.3 * len(comparisons)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="black", linewidth=1, label=lineup.ONNX_RUNTIME.name)
    for name, style in STYLES.items():
        points = [
            (median(speed_ups(comparison.by_name[name], comparison.results[0])), row)
            for row, comparison in enumerate(comparisons)
            if name in comparison.by_name
        ]
        if points:
            axes.scatter(*zip(*points, strict=True), label=name, zorder=2, **style)
    axes.set_yticks(range(len(comparisons)), [comparison.name for comparison in comparisons])
    axes.set_ylim(len(comparisons) - 0.5, -0.5)
    axes.set_xlim(left=0)
    axes.set_xlabel(f"Speed, as a multiple of {lineup.ONNX_RUNTIME.name}'s (further right is faster)")
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(STYLES) + 1, frameon=False, columnspacing=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "loopwright"}):
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
