"""Tunes a network with three seeds, and once beside a busy process, and times the results in alternation.

Each tuning has a fresh database. Finished ones are kept, so that a second call goes on where the first ended.
"""

import argparse
import json
import statistics
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import loopwright
from bench import BUILD
from bench.common import lineup, paired, workload
from bench.models import catalog


@dataclass(frozen=True)
class Run:
    seed: int
    busy: bool = False

    @property
    def name(self) -> str:
        return f"Seed {self.seed}" + (", beside a busy process" if self.busy else "")


RUNS = [Run(1), Run(2), Run(3), Run(4, busy=True)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench.search.steadiness",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("model", type=Path, nargs="?", help="an ONNX file; without one, MobileNet-V2 is exported")
    add("--time", type=float, default=120, help="seconds for each of the four tunings")
    add(
        "--folder", type=Path, default=BUILD / "steadiness", help="for the databases; empty it to start again"
    )
    add("--rounds", type=paired.positive, default=15, help="blocks timed for each contender")
    add("--block", type=float, default=0.3, help="seconds in a block")
    add("--threads", type=paired.positive, default=paired.Method.threads, help="for tuning and timing")
    return parser.parse_args()


def export_mobilenet() -> Path:
    catalog.export_apart(["mobilenet-v2"], BUILD / "models")
    return catalog.export("mobilenet-v2", BUILD / "models")


def tune_once(job: workload.Workload, run: Run, db: Path, seconds: float, threads: int) -> int:
    """Returns the number of trials."""
    finished = db.with_suffix(".json")
    if not (finished.exists() and db.exists()):
        print(f"Tuning: {run.name}", file=sys.stderr)
        finished.unlink(missing_ok=True)
        db.unlink(missing_ok=True)
        with paired.busy_process() if run.busy else nullcontext():
            result = loopwright.tune(
                job.model, time=seconds, seed=run.seed, db=db, threads=threads, shapes=job.shapes
            )
        finished.write_text(json.dumps({"trials": result.trials}))
    return int(json.loads(finished.read_text())["trials"])


def time_all(job: workload.Workload, dbs: dict[str, Path], method: paired.Method) -> list[paired.Result]:
    """The untuned network comes first."""
    tuned = [replace(lineup.tuned(db), name=name) for name, db in dbs.items()]
    return paired.compare(job, [replace(lineup.UNTUNED, name="Untuned"), *tuned], method).results


def table(results: list[paired.Result], trials: list[int]) -> str:
    untuned, *tuned = results
    lines = ["| Tuning | Trials | ms | Speed-up over untuned (range) |", "|---|--:|--:|--:|"]
    for result, count in zip(results, [0, *trials], strict=True):
        gains = paired.speed_ups(result, untuned)
        lines.append(
            f"| {result.name} | {count} | {statistics.median(result.latencies_ms):.2f} "
            f"| {statistics.median(gains):.3f} ({min(gains):.2f} to {max(gains):.2f}) |"
        )
    quiet = [result for result, run in zip(tuned, RUNS, strict=True) if not run.busy]
    spread = max(statistics.median(paired.speed_ups(one, other)) for one in quiet for other in quiet) - 1
    return "\n".join([*lines, "", f"The slowest undisturbed tuning is {spread:.1%} behind the fastest."])


def main() -> None:
    arguments = parse_arguments()
    method = paired.Method(arguments.threads, arguments.rounds, arguments.block)
    model = arguments.model or export_mobilenet()
    # Loopwright reads the model first, so that a bad file gets its one-line error.
    loopwright.InferenceSession(model, db=arguments.folder / "untuned.db")
    job = workload.prepare(model, {})
    stem = f"{model.stem}-{arguments.time:g}s-{method.threads}-threads"
    dbs = {run.name: arguments.folder / f"{stem}-seed-{run.seed}.db" for run in RUNS}
    trials = [tune_once(job, run, dbs[run.name], arguments.time, method.threads) for run in RUNS]
    results = time_all(job, dbs, method)
    print(table(results, trials))
    print(
        f"{model.stem} on {paired.processor_name()}, {method.threads} threads: {arguments.time:g} s for each "
        f"tuning, then {method.rounds} paired rounds."
    )
    if not all(result.error <= paired.TOLERANCE for result in results):
        sys.exit("steadiness: a tuned network's outputs differ from the untuned one's")


if __name__ == "__main__":
    try:
        main()
    except (loopwright.Error, paired.ContenderError, subprocess.CalledProcessError) as error:
        sys.exit(f"steadiness: {error}")
    except KeyboardInterrupt:
        sys.exit("steadiness: interrupted; finished tunings are kept")
