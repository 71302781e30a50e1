"""Checks pretrained transformers, changing shapes, start-up and an exported library."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import loopwright
from bench import BUILD
from bench.common import contender, lineup, paired, workload
from bench.common.markdown import Row, markdown
from bench.common.table import error_text, ratio_text
from bench.models import catalog
from bench.networks import summary
from bench.pretrained import exported

RUNS_OF_LIBRARY = 100


def work_of(name: str, models: Path, **dims: int) -> workload.Workload:
    network = catalog.NETWORKS[name]
    return workload.prepare(catalog.export(name, models), network.dims | dims, network.vocabulary)


def speeds(models: Path, method: paired.Method) -> Iterator[Row]:
    def row(title: str, work: workload.Workload, **settings: object) -> Row:
        entries = [
            replace(entry, settings=entry.settings | settings)
            for entry in (lineup.ONNX_RUNTIME, lineup.UNTUNED)
        ]
        comparison = paired.compare(work, entries, method)
        return {
            "Model": title,
            **summary.pair_cells(*comparison.results),
            "Error": summary.largest_error(comparison),
        }

    def stream(title: str, name: str, calls: str) -> Row:
        return row(title, work_of(name, models), stream=calls, dims={}, shapes={})

    for batch, length in ((1, 16), (1, 128), (8, 32)):
        yield row(
            f"MiniLM, {batch} x {length}", work_of("minilm", models, batch_size=batch, sequence_length=length)
        )
    yield stream("MiniLM, 24 calls of 1 x 4-128", "minilm", "lengths")
    yield stream("MiniLM, 24 calls of 1-4 x 4-128", "minilm", "batches and lengths")
    yield row("ViT-base", work_of("vit-base", models))
    yield row("Whisper-tiny's encoder", work_of("whisper-tiny-encoder", models))
    yield row("distilgpt2, 64 tokens at once", work_of("distilgpt2", models))
    yield stream("distilgpt2, 64 tokens in turn", "distilgpt2", "decode")


def start_up(models: Path, method: paired.Method) -> Iterator[Row]:
    """Each starts from an empty cache, unless it repeats the one before."""
    for name, measurement, times in [
        ("minilm", "lengths, once each", 1),
        ("minilm", "lengths, twice each", 1),
        ("distilgpt2", "decoding", 1),
        ("resnet50", "load", 2),
    ]:
        with tempfile.TemporaryDirectory() as cache:
            command = [
                sys.executable,
                "-m",
                "bench.pretrained.startup",
                measurement,
                str(catalog.export(name, models)),
            ]
            for turn in range(times):
                text = subprocess.check_output(
                    [*command, str(method.threads)], env=os.environ | {"XDG_CACHE_HOME": cache}
                )
                found = "; ".join(f"{what}: {value:.3g}" for what, value in json.loads(text).items())
                yield {"Model": name, "Case": measurement + " again" * turn, "Found": found}


def library(models: Path, method: paired.Method) -> Iterator[Row]:
    work = work_of("mobilenet-v2", models)
    run = partial(loopwright.InferenceSession(work.model, threads=method.threads).run, None, work.inputs)
    expected = run()
    for target in ("host", "neon"):
        with tempfile.TemporaryDirectory() as folder:
            program = exported.Program(
                work.model, Path(folder), "--target", target, "--threads", str(method.threads)
            )
            row = {
                "Target": target,
                "Error": error_text(paired.relative_error(program.run(work.inputs, expected)[0], expected)),
            }
            ratios = []
            for _ in range(3 * method.rounds if target == "host" else 0):
                in_session = contender.median_milliseconds(run, method.block_seconds)
                time.sleep(paired.PAUSE_SECONDS)
                ratios.append(in_session / median(program.run(work.inputs, expected, RUNS_OF_LIBRARY)[1]))
            yield row | {"Speed over the session's": ratio_text(ratios) if ratios else "emulated"}


PARTS: dict[str, tuple[Callable[[Path, paired.Method], Iterator[Row]], list[str]]] = {
    "speed": (speeds, ["minilm", "vit-base", "whisper-tiny-encoder", "distilgpt2"]),
    "start-up": (start_up, ["minilm", "distilgpt2", "resnet50"]),
    "library": (library, ["mobilenet-v2"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.pretrained", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=paired.positive, default=5)
    parser.add_argument("--threads", type=paired.positive, default=paired.Method.threads)
    parser.add_argument("--models", type=Path, default=BUILD / "models")
    arguments = parser.parse_args()
    method = paired.Method(arguments.threads, arguments.rounds, block_seconds=0.3)
    tables = []
    for name in arguments.parts:
        measure, needed = PARTS[name]
        catalog.export_apart(needed, arguments.models)
        tables.append(markdown(list(measure(arguments.models, method))))
        print(f"## {name}\n\n{tables[-1]}\n", flush=True)
    if any("WRONG" in table for table in tables):
        sys.exit("pretrained: some outputs differ")


if __name__ == "__main__":
    main()
