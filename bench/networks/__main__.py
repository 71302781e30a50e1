"""Exports the networks, tunes them, and compares Loopwright with other runtimes. Prints Markdown tables.

Tuning and results are kept as they finish, so the same command takes up an interrupted pass.
"""

import argparse
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import loopwright
from bench import BUILD
from bench.common import lineup, paired, table, workload
from bench.models import catalog
from bench.networks import breakdown, chart, summary
from bench.networks.progress import Measurement, Progress, ProgressError
from bench.networks.scenarios import SCENARIOS, STANDARD, Scenario

CONTENDERS = ["onnxruntime", "openvino", "torch.compile", "untuned", "control", "tuned"]
FAILURES = (loopwright.Error, workload.ModelError, paired.ContenderError, subprocess.CalledProcessError)
BREAKDOWN_BLOCKS = 3


@dataclass(frozen=True)
class Job:
    scenario: Scenario
    network: str


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.networks", description=__doc__)

    def add(flag: str, text: str, **options: object) -> None:
        default = " (default: %(default)s)" if "default" in options else ""
        parser.add_argument(flag, help=text + default, **options)  # type: ignore[arg-type]

    names = {"nargs": "+", "metavar": "NAME"}
    add("--networks", "any of %(choices)s (default: each scenario's)", choices=catalog.NETWORKS, **names)
    add(
        "--scenarios",
        "any of %(choices)s (default: all; with --networks, the first)",
        choices=SCENARIOS,
        **names,
    )
    add("--contenders", "onnxruntime always runs", choices=CONTENDERS, default=CONTENDERS, **names)
    add("--time", "seconds of tuning a network; 0 uses the database as it is", type=float, default=300)
    add("--again", "repeats this for the chosen networks, although it is done", choices=["timing", "tuning"])
    add("--rounds", "blocks timed for each contender", type=paired.positive, default=paired.Method.rounds)
    add("--block", "seconds in a block", type=float, default=paired.Method.block_seconds)
    add("--threads", "for every contender and the peak", type=paired.positive, default=paired.Method.threads)
    add("--models", "the folder of exported networks", type=Path, default=BUILD / "models")
    add("--db", "the tuning database, which tuning adds to", type=Path, default=BUILD / "bench.db")
    add("--results", "the folder of finished results", type=Path, default=BUILD / "bench-networks")
    add("--torch-cache", "the folder of torch.compile's code", type=Path, default=BUILD / "torch-cache")
    add("--chart", "an SVG file to draw the standard scenario in", type=Path)
    arguments = parser.parse_args()
    for job in plan_jobs(arguments):
        if job.network not in catalog.NETWORKS:
            parser.error(f"there is no network {job.network} for the scenario {job.scenario.name}")
    return arguments


def plan_jobs(arguments: argparse.Namespace) -> list[Job]:
    chosen = arguments.scenarios or ([STANDARD.name] if arguments.networks else SCENARIOS)
    return [
        Job(scenario, network + scenario.suffix)
        for scenario in SCENARIOS.values()
        if scenario.name in chosen
        for network in dict.fromkeys(arguments.networks or scenario.default_networks)
    ]


class Pass:
    """Does whatever is not yet done of each job."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.method = paired.Method(arguments.threads, arguments.rounds, arguments.block)
        conditions = {"block": arguments.block, "processor": paired.processor_name(), **summary.versions()}
        self.progress = Progress(arguments.results / f"{arguments.threads}-threads", arguments.db, conditions)

    def forget(self, job: Job) -> None:
        self.progress.forget(job.scenario.name, job.network)
        if self.arguments.again == "tuning" and job.scenario is STANDARD:
            self.progress.save_tuning(job.network, 0)

    def entries(self, job: Job) -> list[paired.Entry]:
        chosen, definition = self.arguments.contenders, catalog.NETWORKS[job.network].definition
        entries = [lineup.ONNX_RUNTIME]
        if "openvino" in chosen:
            entries.append(lineup.OPENVINO)
        if "torch.compile" in chosen and definition:
            entries.append(lineup.torch_compile(definition, self.arguments.torch_cache))
        is_tuned = "tuned" in chosen and self.arguments.db.exists()
        if "untuned" in chosen or not is_tuned:
            entries.append(lineup.UNTUNED)
        if is_tuned and "untuned" in chosen and "control" in chosen:
            entries.append(lineup.CONTROL)
        if is_tuned:
            entries.append(lineup.tuned(self.arguments.db))
        return job.scenario.entries(entries)

    def tuning_left(self, job: Job) -> float:
        if job.scenario is not STANDARD or "tuned" not in self.arguments.contenders:
            return 0
        return max(float(self.arguments.time) - self.progress.tuning_seconds(job.network), 0)

    def finished(self, job: Job) -> Measurement | None:
        """What is stored, if it has all the tuning, contenders and rounds that are asked for."""
        stored = self.progress.measurement(job.scenario.name, job.network)
        if stored is None or self.tuning_left(job) > 0:
            return None
        has_all = all(entry.name in stored.comparison.by_name for entry in self.entries(job))
        has_rounds = not job.scenario.timed or len(stored.comparison.peaks_gflops) >= self.method.rounds
        return stored if has_all and has_rounds else None

    def tune(self, job: Job, work: workload.Workload) -> None:
        before, left = self.progress.tuning_seconds(job.network), self.tuning_left(job)
        print(f"Tuning {job.network} for {left:.0f} s", file=sys.stderr)
        self.progress.forget(job.scenario.name, job.network)
        db, start = self.arguments.db, time.monotonic()
        try:
            loopwright.tune(work.model, time=left, db=db, threads=self.method.threads, shapes=work.shapes)
        except KeyboardInterrupt:
            self.progress.save_tuning(job.network, before + min(time.monotonic() - start, left))
            raise
        self.progress.save_tuning(job.network, self.arguments.time)

    def measure(self, job: Job) -> Measurement:
        network = catalog.NETWORKS[job.network]
        model = catalog.export(job.network, self.arguments.models)
        work = workload.prepare(model, network.dims, network.vocabulary)
        if self.tuning_left(job) > 0:
            self.tune(job, work)

        print(f"Measuring {job.network}: {job.scenario.name}", file=sys.stderr)
        entries = self.entries(job)
        method = self.method if job.scenario.timed else replace(self.method, rounds=0)
        measurement = Measurement(paired.compare(work, entries, method), 0, [])
        if job.scenario is STANDARD:
            db = entries[-1].settings.get("db")
            parts = breakdown.measure(work, db, method.threads, BREAKDOWN_BLOCKS * method.block_seconds)
            tuning_seconds = self.progress.tuning_seconds(job.network) if db else 0
            measurement = replace(measurement, tuning_seconds=tuning_seconds, parts=parts)
        self.progress.save(job.scenario.name, job.network, measurement)
        if job.scenario.timed:
            print(table.rows(measurement.comparison), file=sys.stderr)
        return measurement


def main() -> None:
    arguments = parse_arguments()
    jobs, work = plan_jobs(arguments), Pass(arguments)
    if arguments.again:
        for job in jobs:
            work.forget(job)
    finished = [work.finished(job) for job in jobs]
    if left := [job.network for job, stored in zip(jobs, finished, strict=True) if not stored]:
        catalog.export_apart(left, arguments.models)
    if len(left) < len(jobs):
        print(f"Using {len(jobs) - len(left)} stored results; --again timing measures anew", file=sys.stderr)

    found: dict[str, list[Measurement]] = defaultdict(list)
    faults = []
    for job, stored in zip(jobs, finished, strict=True):
        # One network's failure must not cost the hours that the others take.
        try:
            measurement = stored or work.measure(job)
        except FAILURES as error:
            faults.append(f"compare: {job.network}, {job.scenario.name}: {error}")
            print(faults[-1], file=sys.stderr)
            continue
        found[job.scenario.name].append(measurement)
        wrong = [r.name for r in measurement.comparison.results if not r.error <= paired.TOLERANCE]
        faults += [
            f"compare: {job.network}: {name}: the outputs differ from ONNX Runtime's" for name in wrong
        ]

    if standard := [measurement.comparison for measurement in found.get(STANDARD.name, [])]:
        details = "\n".join([table.header(), *map(table.rows, standard)])
        (work.progress.folder / "details.md").write_text(details + "\n")
    print(summary.report(found, arguments.threads))
    if arguments.chart and (right := [comparison for comparison in standard if comparison.outputs_match]):
        chart.draw(right, arguments.chart)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    try:
        main()
    except (*FAILURES, ProgressError, OSError) as error:
        sys.exit(f"compare: {error}")
    except KeyboardInterrupt:
        sys.exit("compare: interrupted; the same command goes on from here")
