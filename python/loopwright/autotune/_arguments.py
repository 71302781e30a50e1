"""Checks of what the user passes."""

import math
from datetime import timedelta
from numbers import Real
from typing import Any

Time = timedelta | float


def as_duration(role: str, time: Any) -> timedelta:
    if isinstance(time, Real) and math.isfinite(time):
        time = timedelta(seconds=float(time))
    if not isinstance(time, timedelta):
        raise TypeError(f"{role} must be a timedelta or a finite number of seconds, not {time!r}")
    if time < timedelta():
        raise ValueError(f"{role} must not be negative")
    return time


def as_timeout(time: Time) -> timedelta:
    if limit := as_duration("a timeout", time):
        return limit
    raise ValueError("a timeout must be longer than 0")


def as_count(role: str, count: Any, least: int = 0, most: int = 2**63) -> int:
    """A count with a fraction is reached with the next whole one, and one past `most` never is."""
    if not hasattr(count, "__float__"):
        raise TypeError(f"{role} must be a number, not {count!r}")
    if not least <= count:
        raise ValueError(f"{role} must be at least {least}, not {count}")
    whole: int = math.ceil(min(count, most))
    return whole
