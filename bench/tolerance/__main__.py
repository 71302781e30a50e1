"""Tunes pretrained networks within a tolerance, and compares their speed and error with fp32 and OpenVINO."""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import loopwright
from bench import BUILD
from bench.common import contender, lineup, paired, workload
from bench.common.markdown import print_table
from bench.common.table import ratio_text
from bench.models import catalog
from bench.tolerance import samples

NETWORKS: dict[str, Callable[[], samples.Feeds]] = {
    "resnet50-pretrained": partial(samples.images, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "minilm": samples.passages,
    "bert-base-pretrained": samples.passages,
    "vit-base": partial(samples.images, (0.5,) * 3, (0.5,) * 3),
}


def errors_of(
    entries: list[paired.Entry], shared: contender.Settings, feeds: list[samples.Feed]
) -> list[float]:
    """For each entry, the largest relative L2 error of any output against ONNX Runtime's."""

    def outputs_of(entry: paired.Entry) -> list[np.ndarray]:
        session = contender.LOADERS[entry.settings["runtime"]](shared | entry.settings)()
        return [output.copy() for feed in feeds for output in session.run(None, feed)]

    expected = outputs_of(lineup.ONNX_RUNTIME)
    return [
        max(
            float(np.linalg.norm(y - right) / np.linalg.norm(right))
            for y, right in zip(outputs_of(entry), expected, strict=True)
        )
        for entry in entries
    ]


def measure(name: str, arguments: argparse.Namespace, scratch: Path) -> tuple[list[str], list[float]]:
    """Returns its row, and its speed-ups over fp32 and over OpenVINO."""
    method = paired.Method(arguments.threads, arguments.rounds, block_seconds=0.25)
    work = workload.prepare(arguments.models / f"{name}.onnx", catalog.NETWORKS[name].dims)
    own, new = ([{key: feed[key] for key in work.inputs} for feed in feeds] for feeds in NETWORKS[name]())
    work = replace(work, inputs=new[0])

    db = scratch / "tuned.db"
    result = loopwright.tune(
        work.model,
        time=arguments.time,
        tolerance=arguments.tolerance,
        samples=own,
        db=db,
        threads=method.threads,
        progress=False,
    )
    assert result.precision
    tuned = paired.Entry(lineup.TUNED, lineup.tuned(db).settings | {"tolerance": arguments.tolerance})
    *peers, ours = paired.compare(work, [lineup.UNTUNED, lineup.OPENVINO_AS_IT_COMES, tuned], method).results
    ratios = [paired.speed_ups(ours, peer) for peer in peers]
    errors = errors_of(
        [tuned, lineup.OPENVINO_AS_IT_COMES], paired.shared_settings(scratch, work, method.threads), new
    )
    formats = Counter(layer.format for layer in result.precision.layers)
    row = [
        name,
        f"{median(ours.latencies_ms):.2f}",
        *map(ratio_text, ratios),
        *(f"{error:.1e}" for error in (result.precision.error, *errors)),
        "; ".join(f"{count} {format}" for format, count in formats.most_common()),
        f"{result.seconds:.0f}",
    ]
    return row, [median(each) for each in ratios]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.tolerance", description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--tolerance", type=float, default=2e-2)
    parser.add_argument("--time", type=float, default=60, help="seconds of tuning for each network")
    parser.add_argument("--models", type=Path, default=BUILD / "models")
    parser.add_argument("--threads", type=paired.positive, default=paired.Method.threads)
    parser.add_argument("--rounds", type=paired.positive, default=5)
    arguments = parser.parse_args()
    catalog.export_apart(arguments.networks, arguments.models)

    rows, speed_ups = [], []
    for name in arguments.networks:
        print("Tuning", name, file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            row, ratios = measure(name, arguments, Path(scratch))
        rows.append(row)
        speed_ups.append(ratios)
    means = [f"{geometric_mean(column):.2f}x" for column in zip(*speed_ups, strict=True)]
    rows.append(["Geometric mean", "", *means, "", "", "", "", ""])
    heads = [
        "Network",
        "Tuned ms",
        "Over untuned fp32",
        f"Over {lineup.OPENVINO_AS_IT_COMES.name}",
        "Error, samples",
    ]
    heads += ["Error, new inputs", "OpenVINO's error", "Layers", "Tuning s"]
    print_table(f"A tolerance of {arguments.tolerance:g}", heads, rows)


if __name__ == "__main__":
    main()
