"""How well the search does without the default schedule, and what each of its parts adds.

Every run has a scratch database. Results are kept in a file, so a second call does only the missing runs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from bench import BUILD
from bench.common.markdown import print_table
from bench.operators.cases import SEARCH_CASES
from bench.pipelines.cases import CASES, PIPELINES

# The files' default sizes are those of the cases.
KERNELS = {case.operator: case.file for case in SEARCH_CASES}

# The parts that each method does without.
FULL = ("suggestions",)
RANDOM = (*FULL, "evolution", "cost_model", "descent")
ABLATION = {
    "Whole search": FULL,
    "No pretraining": (*FULL, "pretraining"),
    "No evolution": (*FULL, "evolution"),
    "No crossover": (*FULL, "crossover"),
    "No cost model": (*FULL, "cost_model"),
    "No descent": (*FULL, "descent"),
    "Random samples": RANDOM,
}
SCHEDULERS = {"Gradient": (), "Round robin": ("task_scheduler",)}


@dataclass
class Runs:
    program: Path
    results: Path
    seeds: int

    def result(self, model: Path, trials: int, seed: int, without: tuple[str, ...]) -> Any:
        key = " ".join([model.name, str(trials), str(seed), *without])
        known = json.loads(self.results.read_text()) if self.results.exists() else {}
        if key not in known:
            with tempfile.TemporaryDirectory() as folder:
                command = [self.program, model, Path(folder, "records.db"), str(trials), str(seed), *without]
                done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=False)
            if done.returncode != 0:
                sys.exit(f"the run '{key}' failed")
            known[key] = json.loads(done.stdout)
            print(key, known[key]["speedup"], file=sys.stderr)
            draft = self.results.with_suffix(".new")
            draft.write_text(json.dumps(known))
            draft.replace(self.results)
        return known[key]

    def speedups(self, model: Path, trials: int, without: tuple[str, ...]) -> list[float]:
        return [self.result(model, trials, seed, without)["speedup"] for seed in range(1, self.seeds + 1)]

    def curves(self, model: Path, trials: int, without: tuple[str, ...]) -> list[list[float]]:
        return [self.result(model, trials, seed, without)["by_trial"] for seed in range(1, self.seeds + 1)]


def cell(speedups: list[float]) -> str:
    return f"{geometric_mean(speedups):.3f} ({min(speedups):.3f} to {max(speedups):.3f})"


def compare_with_sampling(runs: Runs, models: dict[str, Path], trials: int) -> None:
    rows, leads = [], []
    for name, model in models.items():
        search, sampling = (runs.speedups(model, trials, method) for method in (FULL, RANDOM))
        leads.append(geometric_mean(search) / geometric_mean(sampling))
        rows.append([name, cell(search), cell(sampling), f"{leads[-1]:.3f}"])
    if len(leads) > 1:
        rows.append(["Geometric mean", "", "", f"{geometric_mean(leads):.3f}"])
    heads = ["Case", "Search", "Random samples", "Search / samples"]
    print_table(f"{trials} trials with the default schedule withheld", heads, rows)


def ablate(runs: Runs, cases: list[str], trials: int) -> None:
    rows = []
    for method, without in ABLATION.items():
        by_case = [runs.speedups(KERNELS[name], trials, without) for name in cases]
        mean = geometric_mean(map(geometric_mean, by_case))
        rows.append([method, *map(cell, by_case), f"{mean:.3f}"])
    print_table(f"Ablation, {trials} trials with the default withheld", ["Method", *cases, "Mean"], rows)


def compare_schedulers(runs: Runs, network: Path, trials: int) -> None:
    rows = [[name, cell(runs.speedups(network, trials, without))] for name, without in SCHEDULERS.items()]
    print_table(f"{trials} trials from the default schedules", ["Task scheduler", network.stem], rows)


def trials_to(bar: float, curve: list[float]) -> str:
    return next(
        (str(trial) for trial, speedup in enumerate(curve, 1) if speedup >= bar), f"over {len(curve)}"
    )


def compare_with_cold(runs: Runs, networks: list[Path], trials: int, cold_trials: int) -> None:
    rows = []
    for network in networks:
        methods = {
            "Pretrained": runs.curves(network, trials, FULL),
            "Cold": runs.curves(network, cold_trials, (*FULL, "pretraining")),
        }
        # The default schedules are known too.
        best = max(1, *(curve[-1] for curves in methods.values() for curve in curves))
        for name, curves in methods.items():
            needs = [
                ", ".join(trials_to(best / slack, curve) for curve in curves) for slack in (1.2, 1.1, 1.05)
            ]
            rows.append([network.stem, name, *needs, cell([curve[-1] for curve in curves])])
    heads = ["Network", "Search", "Within 20%", "Within 10%", "Within 5%", "At the end"]
    print_table("Trials to come near the best known latency, by seed, with the default withheld", heads, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.search", description=__doc__)
    parser.add_argument("--cases", nargs="*", choices=KERNELS, default=list(KERNELS))
    parser.add_argument("--ablation-cases", nargs="*", choices=KERNELS, default=["GMM", "C2D"])
    parser.add_argument(
        "--pipelines",
        nargs="*",
        choices=CASES,
        help="compares with random samples on these kernels, or on all of them, and skips the operators",
    )
    parser.add_argument("--network", type=Path, help="an .onnx file, on which to compare the task schedulers")
    parser.add_argument(
        "--pretraining",
        nargs="+",
        type=Path,
        default=[],
        help=".onnx files, on which to compare with a cold search",
    )
    parser.add_argument("--cold-trials", type=int, default=3000)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--network-trials", type=int, default=600)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--program", type=Path, default=BUILD / "dev/bin/bench-search")
    parser.add_argument("--results", type=Path, default=BUILD / "search.json")
    arguments = parser.parse_args()
    if min(arguments.trials, arguments.network_trials, arguments.cold_trials, arguments.seeds) < 1:
        parser.error("the numbers of trials and seeds must be positive")
    if not arguments.program.exists():
        parser.error(f"{arguments.program} is missing: build the target bench-search")

    runs = Runs(arguments.program, arguments.results, arguments.seeds)
    print(f"Speed-up over the default schedule: the geometric mean of {runs.seeds} seeds, and their range.")
    if arguments.pipelines is not None:
        names = arguments.pipelines or [case.name for case in PIPELINES]
        files = {name: CASES[name].file for name in names}
        compare_with_sampling(runs, files, arguments.trials)
    else:
        if arguments.cases:
            compare_with_sampling(runs, {name: KERNELS[name] for name in arguments.cases}, arguments.trials)
        if arguments.ablation_cases:
            ablate(runs, arguments.ablation_cases, arguments.trials)
    if arguments.network:
        compare_schedulers(runs, arguments.network, arguments.network_trials)
    if arguments.pretraining:
        compare_with_cold(runs, arguments.pretraining, arguments.network_trials, arguments.cold_trials)


if __name__ == "__main__":
    main()
