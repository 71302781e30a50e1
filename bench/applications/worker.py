"""One contender, in a process of its own. The benchmark calls the methods of its `Worker`."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import loopwright
from bench.applications.libraries import LIBRARIES, Job
from bench.applications.streams import STREAMS
from bench.common.paired import PAUSE_SECONDS

# A fourth call would get a shape its own code.
CALLS_BEFORE_EXACT_CODE = 3

Result = TypeVar("Result")


@dataclass(frozen=True)
class Outcome:
    seconds: float
    results: list[Any]
    megabytes: float


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


class Worker:
    def __init__(self, name: str, uses_loopwright: bool, threads: int) -> None:
        # Most of the libraries cannot be told how many threads to use.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
        if uses_loopwright:
            loopwright.replace_onnxruntime()
        self.name, self.threads = name, threads
        self.job: Job | None = None
        self.session: Any = None

    def new_session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        # Without VNNI, ONNX Runtime would otherwise saturate the sums of a quantised model.
        options.add_session_config_entry("session.x64quantprecision", "1")
        return onnxruntime.InferenceSession(STREAMS[self.name].find_model(), options)

    def run(self, number: int) -> Outcome:
        """The first call of a library includes its loading."""
        if self.name in STREAMS:
            self.session = self.session or self.new_session()
            return self.time_call(self.session, number)
        start = time.perf_counter()
        self.job = self.job or LIBRARIES[self.name](self.threads)
        results = self.job(number)
        return Outcome(time.perf_counter() - start, results, resident_megabytes())

    def time_call(self, session: Any, number: int) -> Outcome:
        feed = STREAMS[self.name].feed(number)
        start = time.perf_counter()
        results = session.run(None, feed)
        return Outcome(time.perf_counter() - start, results[:1], resident_megabytes())

    def open_over_exact(self, number: int) -> float:
        """The speed of the code for a range, as a share of that of the code for this one size."""
        exact = self.new_session()
        for _ in range(5):
            self.time_call(exact, number)
        exact.finish_compiling()

        def best_seconds(session: Any) -> float:
            # The other session's threads spin for a while.
            time.sleep(PAUSE_SECONDS)
            return min(self.time_call(session, number).seconds for _ in range(CALLS_BEFORE_EXACT_CODE))

        return best_seconds(exact) / best_seconds(self.session)


the_worker = cache(Worker)


def call_here(
    settings: tuple[str, bool, int], method: Callable[[Worker, int], Result], number: int
) -> Result:
    return method(the_worker(*settings), number)


@dataclass(frozen=True)
class Remote:
    process: Executor
    settings: tuple[str, bool, int]

    def call(self, method: Callable[[Worker, int], Result], number: int) -> Result:
        return self.process.submit(call_here, self.settings, method, number).result()
