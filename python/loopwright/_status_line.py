"""The line on standard error that shows how a tuning run is going."""

import sys
import time

from tqdm import tqdm


def clock_text(seconds: float) -> str:
    return tqdm.format_interval(max(seconds, 0))


class StatusLine(tqdm):  # type: ignore[type-arg]
    """Text that updates in place: several times a second on a terminal, and seldom in a log."""

    # tqdm's watching thread would wake up in the middle of measurements.
    monitor_interval = 0

    def __init__(self, shown: bool) -> None:
        interval = 0.1 if sys.stderr.isatty() else 5
        super().__init__(bar_format="{desc}", leave=False, mininterval=interval, disable=not shown)

    def is_due(self) -> bool:
        return bool(time.time() >= self.last_print_t + self.mininterval)

    def show(self, text: str) -> None:
        self.set_description_str(text)
        self.last_print_t = time.time()
