"""Interrupts Python code that runs too long."""

import signal
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from .._core import Error
from ._native import Failure, Watchdog
from ._outcomes import invalid

Result = TypeVar("Result")

# For code that catches the first interruption and carries on.
REPEAT_SECONDS = 0.25
# How long an interruption may take to arrive before the user is told.
GRACE = timedelta(seconds=1)


class Overrun(BaseException):
    pass


def call_within(limit: timedelta, function: Callable[[], Result], subject: str) -> Result:
    """Raises CostFunctionError if the time runs out, whatever `function` then makes of that."""
    if threading.current_thread() is not threading.main_thread():
        raise Error("timeout() needs the tuner on the main thread, the only one that Python can interrupt")
    running, overran = True, False

    def interrupt(*_: object) -> None:
        nonlocal overran
        if running:
            overran = True
            raise Overrun

    warning = (
        f"the cost function is past its limit of {limit.total_seconds():g} s for {subject}, in a call that "
        "cannot be stopped; if it never returns, kill this process and run that code as a program\n"
    )
    watchdog = Watchdog(limit + GRACE, warning.encode(errors="backslashreplace"))
    started = time.monotonic()
    outer_handler = signal.signal(signal.SIGALRM, interrupt)
    outer_delay = outer_interval = 0.0
    try:
        try:
            outer_delay, outer_interval = signal.setitimer(
                signal.ITIMER_REAL, limit.total_seconds(), REPEAT_SECONDS
            )
            result = function()
        finally:
            running = False
    except (Overrun, Exception):
        if not overran:
            raise
    finally:
        watchdog.cancel()
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, outer_handler)
        if outer_delay:
            left = max(outer_delay - (time.monotonic() - started), 1e-6)
            signal.setitimer(signal.ITIMER_REAL, left, outer_interval)
    if overran:
        took, allowed = time.monotonic() - started, limit.total_seconds()
        raise invalid(
            Failure.TIMEOUT,
            f"the cost function timed out: it ran for {took:.3f} s, and the limit is {allowed:g} s",
        )
    return result
