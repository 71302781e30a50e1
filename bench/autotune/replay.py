"""Compares the search techniques on recorded spaces: how near each gets to the optimum, over many seeds."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from shutil import which
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

TECHNIQUES = [
    "model-guided",
    "random",
    "exhaustive",
    "simulated-annealing",
    "differential-evolution",
    "pattern-search",
    "torczon",
    "nelder-mead",
    "round-robin",
    "auc-bandit",
]


class Recording:
    """A T1 problem, and a T4 file with a result for each of its configurations."""

    def __init__(self, command: str, problem: Path, results: Path) -> None:
        self.name = results.name.partition(".")[0].removesuffix("_T4")
        self._command = [command, "autotune", str(problem.resolve()), "--json"]
        self._results = results.resolve()
        self._optimum = self._best_cost("exhaustive", evaluations=self._run("--count")["size"], seed=0)

    def share_of_optimum(self, technique: str, evaluations: int, seed: int) -> float:
        return self._optimum / self._best_cost(technique, evaluations, seed)

    def _best_cost(self, technique: str, evaluations: int, seed: int) -> float:
        search = [f"--technique={technique}", f"--evaluations={evaluations}", f"--seed={seed}"]
        cost = self._run(f"--replay={self._results}", *search)["best_cost"]
        return float("inf") if cost is None else float(cost)

    def _run(self, *options: str) -> Any:
        # The problem's OutputFile must not replace anything of the user's.
        with TemporaryDirectory() as scratch:
            output = [] if "--count" in options else [f"--output={scratch}/results.json"]
            done = subprocess.run(
                [*self._command, *options, *output], capture_output=True, text=True, check=False
            )
        report = json.loads(done.stdout or "{}")
        if "size" not in report:
            sys.exit(done.stderr.strip())
        return report


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.autotune.replay", description=__doc__)
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="T1 T4", help="pairs of a problem and its results"
    )
    parser.add_argument("--technique", action="append", choices=TECHNIQUES, help="default: all")
    parser.add_argument("--evaluations", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=50, help="how many, from 0")
    parser.add_argument("--command", default="loopwright", help="the path of the loopwright command")
    arguments = parser.parse_args()
    if len(arguments.files) % 2 != 0:
        parser.error("each T1 file needs a T4 file after it")
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    if which(arguments.command) is None:
        parser.error(f"there is no command {arguments.command}; give its path with --command")

    pairs = zip(arguments.files[::2], arguments.files[1::2], strict=True)
    recordings = [Recording(arguments.command, problem, results) for problem, results in pairs]
    print("| Technique |", " | ".join(recording.name for recording in recordings), "|")
    print("|---" * (len(recordings) + 1) + "|")
    for technique in arguments.technique or TECHNIQUES:
        shares = [
            mean(
                recording.share_of_optimum(technique, arguments.evaluations, seed)
                for seed in range(arguments.seeds)
            )
            for recording in recordings
        ]
        print(f"| `{technique}` |", " | ".join(f"{share:.3f}" for share in shares), "|", flush=True)


if __name__ == "__main__":
    main()
