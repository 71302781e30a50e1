"""What a run says on standard error."""

import sys
from collections.abc import Callable

from .._status_line import StatusLine, clock_text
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
        self.line: StatusLine | None = None

    def say(self, text: str) -> None:
        if self.verbosity > 0:
            StatusLine.write(text, file=sys.stderr)

    def evaluated(self, entry: History.Entry, timed_out: bool) -> None:
        if self.verbosity >= 3 or timed_out:
            result = cost_text(entry.cost) if entry.valid else f"invalid: {entry.message}"
            self.say(f"{entry.evaluations}: {describe(entry.configuration)}: {result}")

    def update(self, data: TuningData, share_done: Callable[[], float | None]) -> None:
        if self.verbosity != 2:
            return
        if self.line is None:
            self.line = StatusLine()
        if self.line.is_due():
            share = share_done()
            self.line.show(("tuning: " if share is None else f"tuning, {share:.0%}: ") + standing(data))

    def finish(self, data: TuningData) -> None:
        if self.line is not None:
            self.line.close()
            self.line = None
        self.say(f"{'stopped early' if data.terminated_early else 'tuned'}: {standing(data)}")
        if (best := data.configuration_of_min_cost()) is not None:
            self.say(f"best: {describe(best)}")
        elif data.history:
            self.say(f"no configuration was valid; the last one: {data.history[-1].message}")
