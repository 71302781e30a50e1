"""What a run says on standard error."""

import shutil
import sys
import time
from collections.abc import Callable

from .._tuning import clock_text
from ._outcomes import describe
from .tuning_data import History, TuningData


def cost_text(cost: object) -> str:
    if isinstance(cost, tuple):
        return f"({', '.join(map(cost_text, cost))})"
    return f"{cost:.6g}" if isinstance(cost, float) else str(cost)


def standing(data: TuningData) -> str:
    best = "none" if data.min_cost() is None else cost_text(data.min_cost())
    return (
        f"{len(data.history):,} evaluations ({data.number_of_evaluated_invalid_configurations:,} invalid) "
        f"in {clock_text(data.total_tuning_duration.total_seconds())}, lowest cost {best}"
    )


class Progress:
    """Verbosity 1 gives time-outs and the result, 2 adds a status line, and 3 a line for each evaluation."""

    def __init__(self, verbosity: int) -> None:
        self.verbosity = verbosity
        self.terminal = verbosity > 0 and sys.stderr.isatty()
        self.period = 0.1 if self.terminal else 10
        self.shown = time.monotonic()

    def say(self, text: str, end: str = "\n") -> None:
        if self.verbosity > 0:
            print(("\r\x1b[K" if self.terminal else "") + text, end=end, file=sys.stderr, flush=True)

    def evaluated(self, entry: History.Entry, timed_out: bool) -> None:
        if self.verbosity >= 3 or timed_out:
            result = cost_text(entry.cost) if entry.valid else f"invalid: {entry.message}"
            self.say(f"{entry.evaluations}: {describe(entry.configuration)}: {result}")

    def update(self, data: TuningData, share_done: Callable[[], float | None]) -> None:
        if self.verbosity != 2 or time.monotonic() - self.shown < self.period:
            return
        self.shown = time.monotonic()
        share = share_done()
        line = ("tuning: " if share is None else f"tuning, {share:.0%}: ") + standing(data)
        if self.terminal:
            self.say(line[: shutil.get_terminal_size().columns - 1], end="")
        else:
            self.say(line)

    def finish(self, data: TuningData) -> None:
        self.say(f"{'stopped early' if data.terminated_early else 'tuned'}: {standing(data)}")
        if (best := data.configuration_of_min_cost()) is not None:
            self.say(f"best: {describe(best)}")
        elif data.history:
            self.say(f"no configuration was valid; the last one: {data.history[-1].message}")
