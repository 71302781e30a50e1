"""The line on standard error that shows how a tuning run is going."""

import sys
import threading
import time

from tqdm import tqdm


def clock_text(seconds: float) -> str:
    return tqdm.format_interval(max(seconds, 0))


class StatusLine(tqdm):  # type: ignore[type-arg]
    """Text that updates in place on a terminal. A log gets a whole line now and then."""

    # tqdm's watching thread would wake up in the middle of measurements.
    monitor_interval = 0

    def __init__(self, shown: bool = True) -> None:
        super().__init__(bar_format="{desc}", leave=False, disable=not (shown and sys.stderr.isatty()))
        self.text = ""
        self.shown_at = time.monotonic()

    def is_due(self) -> bool:
        return time.monotonic() >= self.shown_at + (5 if self.disable else 0.1)

    def show(self, text: str) -> None:
        self.text, self.shown_at = text, time.monotonic()
        if self.disable:
            self.write(text, file=sys.stderr)
        else:
            self.set_description_str(text)


# tqdm's own lock is one of multiprocessing's, and making that would fix the process's start method.
StatusLine.set_lock(threading.RLock())
