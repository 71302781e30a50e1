"""Python's costs and errors as native outcomes, and back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from . import _native
from ._axis import Plain, plain
from .tuning_data import Configuration, Cost, CostFunctionError


def objectives(cost: Any) -> list[float]:
    several = isinstance(cost, tuple | list) or getattr(cost, "ndim", 0) == 1
    numbers = list(cost) if several else [cost]
    if not numbers or not all(hasattr(type(number), "__float__") for number in numbers):
        raise TypeError(
            f"a cost must be a number or a tuple of numbers, not {cost!r}; "
            "raise CostFunctionError for a configuration that has none"
        )
    return [float(number) for number in numbers]


def cost_of(outcome: _native.Outcome) -> Cost | None:
    if outcome.failure is not None:
        return None
    return outcome.cost[0] if len(outcome.cost) == 1 else tuple(outcome.cost)


def failed(error: CostFunctionError) -> _native.Outcome:
    return _native.Outcome(error._failure, str(error).encode(errors="backslashreplace").decode())


def invalid(failure: _native.Failure, message: str) -> CostFunctionError:
    error = CostFunctionError(message)
    error._failure = failure
    return error


def describe(configuration: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value!r}" for name, value in configuration.items())


def plain_values(configuration: Mapping[str, Any]) -> dict[str, Plain]:
    """For a macro or an environment variable, any other object is its `str`."""
    return {
        name: simple if (simple := plain(value)) is not None and type(simple) is type(value) else str(value)
        for name, value in configuration.items()
    }


class ProcessCost(ABC):
    """A cost function that measures in another process, which it can kill."""

    def __call__(self, configuration: Configuration) -> Cost:
        return self._cost(configuration, None)

    def _cost(self, configuration: Configuration, tuner_timeout: timedelta | None) -> Cost:
        outcome = self._measure(configuration, tuner_timeout)
        if (cost := cost_of(outcome)) is not None:
            return cost
        raise invalid(outcome.failure or _native.Failure.RUN, outcome.message)

    @abstractmethod
    def _meaning(self) -> str:
        """What the costs are, so that a checkpoint does not mix two kinds."""

    @abstractmethod
    def _measure(self, configuration: Configuration, tuner_timeout: timedelta | None) -> _native.Outcome: ...
