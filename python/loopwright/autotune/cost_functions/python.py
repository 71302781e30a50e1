"""The cost of Python code."""

import time
from collections.abc import Callable
from typing import Any

from ..tuning_data import Configuration

__all__ = ["CostFunction"]


class CostFunction:
    """`CostFunction(Type)(*args)` times `Type(configuration)(*args)` in nanoseconds: the call alone."""

    def __init__(self, type_to_tune: Callable[[Configuration], Callable[..., object]]) -> None:
        self._type = type_to_tune

    def __call__(self, *args: Any, **kwargs: Any) -> Callable[[Configuration], int]:
        def cost(configuration: Configuration) -> int:
            instance = self._type(configuration)
            started = time.perf_counter_ns()
            instance(*args, **kwargs)
            return time.perf_counter_ns() - started

        return cost
