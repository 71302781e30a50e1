"""Tunes Ansor's operators and subgraphs, and times them beside ONNX Runtime, PyTorch and TVM MetaSchedule.

Finished cases are kept, so an interrupted run goes on where it stopped.
"""

import argparse
import json
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import loopwright
from bench import BUILD
from bench.common import paired
from bench.operators import table
from bench.operators.cases import CASES, SEARCH_CASES, SHAPES, Case
from bench.operators.timing import OURS, TVM, Peers, Timing, compare


class Saved:
    """Each case's tuning and timings under one budget and thread count, and beside them its database."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.file = folder / "results.json"
        self.cases: dict[str, dict[str, Any]] = (
            json.loads(self.file.read_text()) if self.file.exists() else {}
        )

    def db(self, case: Case) -> Path:
        return self.file.with_name(f"{case.name}.db")

    def put(self, case: Case, entry: dict[str, Any]) -> None:
        self.cases[case.name] = entry
        draft = self.file.with_suffix(".part")
        draft.write_text(json.dumps(self.cases, indent=1))
        draft.replace(self.file)


def tune(case: Case, db: Path, seconds: float, threads: int) -> dict[str, float]:
    """From an empty database, so that the budget is all that the case ever gets."""
    for file in db.parent.glob(f"{db.name}*"):
        file.unlink()
    if seconds == 0:
        return {"trials": 0, "seconds": 0}
    print(f"Tuning {case.name}", file=sys.stderr)
    result = loopwright.tune(case.file, time=seconds, db=db, threads=threads, dims=case.dims, progress=False)
    return {"trials": result.trials, "seconds": result.seconds}


def tuned_by_tvm(case: Case, arguments: argparse.Namespace) -> Path | None:
    """The folder with MetaSchedule's winner, which is searched for only once."""
    if case not in SEARCH_CASES or arguments.tvm_trials == 0:
        return None
    folder: Path = arguments.folder / "tvm" / case.name
    summary = folder / "tuned.json"
    wanted = {"trials": arguments.tvm_trials, "threads": arguments.threads}
    if not summary.exists() or not wanted.items() <= json.loads(summary.read_text()).items():
        print(f"Tuning {case.name} with {TVM}, which takes minutes", file=sys.stderr)
        summary.unlink(missing_ok=True)
        options = [f"--{name}={value}" for name, value in wanted.items()]
        command = [sys.executable, "-m", "bench.operators.in_tvm", case.name, str(folder), *options]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return folder


def measure(
    case: Case, saved: Saved, peers: Peers, method: paired.Method, arguments: argparse.Namespace
) -> dict[str, Timing]:
    tvm_folder = tuned_by_tvm(case, arguments)
    if case.name not in saved.cases:
        saved.put(case, {"tuning": tune(case, saved.db(case), arguments.time, method.threads)})
    entry = saved.cases[case.name]
    settings = asdict(method) | {"tvm_trials": arguments.tvm_trials if tvm_folder else 0}
    if entry.get("settings") != settings:
        print(f"Timing {case.name}", file=sys.stderr)
        timings = compare(case, saved.db(case), tvm_folder, peers, method)
        timings[OURS].facts |= entry["tuning"]
        entry |= {"settings": settings, "timings": {name: asdict(timing) for name, timing in timings.items()}}
        saved.put(case, entry)
    return {name: Timing(**fields) for name, fields in entry["timings"].items()}


def forget(cases: list[Case], saved: Saved, step: str) -> None:
    for case in cases:
        if step == "tuning":
            saved.cases.pop(case.name, None)
        else:
            saved.cases.get(case.name, {}).pop("settings", None)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench.operators",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    names = [*SHAPES, *(case.name for case in CASES)]
    add(
        "--only",
        nargs="+",
        choices=names,
        metavar="NAME",
        help=f"operators ({', '.join(SHAPES)}), or cases as the table names them; None is all",
    )
    add(
        "--time", type=float, default=20, help="seconds of tuning for each case; 0 times the default schedule"
    )
    add("--tvm-trials", type=int, default=256, help="for MetaSchedule on its four cases; 0 leaves it out")
    add(
        "--again",
        choices=["tuning", "timing"],
        help="forget this step of the chosen cases, but not TVM's search",
    )
    add("--rounds", type=paired.positive, default=5, help="blocks timed for each contender")
    add("--block", type=float, default=0.12, help="seconds in a block")
    add("--threads", type=paired.positive, default=paired.Method.threads, help="for every contender")
    add("--folder", type=Path, default=BUILD / "bench-operators", help="for all that is kept")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    method = paired.Method(arguments.threads, arguments.rounds, arguments.block)
    cases = [case for case in CASES if not arguments.only or {case.operator, case.name} & set(arguments.only)]
    saved = Saved(arguments.folder / f"{arguments.time:g}s-{method.threads}threads")
    if arguments.again:
        forget(cases, saved, arguments.again)
    with ExitStack() as stack:
        peers = Peers(stack, method.threads)
        results = {case: measure(case, saved, peers, method, arguments) for case in cases}

    print(table.report(results, arguments.time, method))
    if not all(table.largest_error(timings) <= paired.TOLERANCE for timings in results.values()):
        sys.exit("operators: the outputs differ")


if __name__ == "__main__":
    try:
        main()
    except (loopwright.Error, paired.ContenderError, subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"operators: {error}")
    except KeyboardInterrupt:
        sys.exit("operators: interrupted")
