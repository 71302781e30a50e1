"""What tuning improves, when it shares its time between models."""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import Literal

from . import _core
from ._options import integer, require

Objective = Literal["latency", "speedup"] | Callable[[list[float]], float]


def number(name: str, value: float) -> float:
    require(name, value, isinstance(value, Real), "a number")
    return float(value)


def make_goal(objective: Objective, required_ms: Iterable[float] | None, patience: int | None) -> _core.Goal:
    goal = _core.Goal()
    if callable(objective):
        goal.objective = lambda latencies_ms: number("the objective's result", objective(latencies_ms))
    else:
        require("objective", objective, isinstance(objective, str), "a str or a function")
        if objective not in _core.Objective.__members__:
            raise ValueError(f"objective must be 'latency', 'speedup' or a function, not {objective!r}")
        goal.objective = _core.Objective[objective]
    if required_ms is not None:
        listed = isinstance(required_ms, Iterable) and not isinstance(required_ms, str | bytes | dict)
        require("required_ms", required_ms, listed, "a list with a number for each model")
        goal.required_ms = [number("each of required_ms", latency) for latency in required_ms]
    if patience is not None:
        goal.patience = integer("patience", patience)
    return goal
