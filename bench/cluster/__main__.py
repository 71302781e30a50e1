"""How many workers one client keeps busy. They are real Dask processes, which sleep in place of measuring."""

import argparse
import logging
import os
import random
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import dask
from distributed import Client, LocalCluster

import loopwright as lw
from loopwright import _cluster

FASTER, NOT_FASTER = 0, 1
# Loading the model and timing the first incumbents are no part of the steady state.
WARM_UP_SHARE = 0.3
# Here all workers share the client's cores, where watching over themselves would take most of the time.
QUIET_WORKERS = {
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "10s",
}


def identify_apart(target: str, threads: int) -> _cluster.Identity:
    """Each worker passes for a machine of its own."""
    from loopwright._cluster import identify

    return replace(identify(target, threads), machine=str(os.getpid()))


def sleep_through(trial_seconds: float, job: _cluster.Message, trials: int) -> _cluster.Outcomes:
    time.sleep(trials * trial_seconds)
    ratios = [random.lognormvariate(0.3, 0.15) for _ in range(trials)]
    return [(FASTER if ratio < 0.98 else NOT_FASTER, ratio * 1e-3, 1e-3, "") for ratio in ratios]


def trials_a_second(client: Client, model: Path, seconds: float, trial_seconds: float) -> float:
    reports: list[lw.TuneProgress] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.multiple(_cluster, identify=identify_apart, measure=partial(sleep_through, trial_seconds)),
    ):
        lw.tune(model, time=seconds, db=Path(folder, "records.db"), client=client, progress=reports.append)
    first = next(report for report in reports if report.seconds >= WARM_UP_SHARE * seconds)
    return (reports[-1].trials - first.trials) / (reports[-1].seconds - first.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cluster", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--workers", nargs="+", type=int, default=[8, 16, 32, 64])
    parser.add_argument("--trial-ms", nargs="+", type=float, default=[40], help="what a trial takes a worker")
    parser.add_argument("--time", type=float, default=30, help="seconds of tuning for each row")
    arguments = parser.parse_args()
    print("| Workers | A trial, ms | Trials a second | Workers' time in use |\n|---|---|---|---|")
    with (
        dask.config.set(QUIET_WORKERS),
        LocalCluster(
            n_workers=0,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        for workers in sorted(arguments.workers):
            cluster.scale(workers)
            client.wait_for_workers(workers)
            client.run(_cluster.identify, "host", 0)  # which loads Loopwright
            for ms in arguments.trial_ms:
                rate = trials_a_second(client, arguments.model, arguments.time, ms / 1e3)
                print(f"| {workers} | {ms:g} | {rate:.0f} | {rate * ms / 1e3 / workers:.0%} |", flush=True)


if __name__ == "__main__":
    main()
