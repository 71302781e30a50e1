"""The base of all abort conditions, and their combinations."""

from abc import ABC, abstractmethod
from typing import Any

from .. import _native
from .._json import jsonable
from ..tuning_data import TuningData

__all__ = ["AbortCondition", "And", "Or"]


class AbortCondition(ABC):
    """Derive from it for a condition of your own."""

    @abstractmethod
    def stop(self, tuning_data: TuningData) -> bool:
        """Asked before each evaluation."""

    def progress(self, tuning_data: TuningData) -> float | None:
        """From 0 to 1, or None if there is no telling."""
        return None

    def to_json(self) -> dict[str, Any]:
        return {"kind": type(self).__name__}

    def __and__(self, other: "AbortCondition") -> "And":
        return And(self, other)

    def __or__(self, other: "AbortCondition") -> "Or":
        return Or(self, other)


def checked(condition: object) -> AbortCondition:
    if not isinstance(condition, AbortCondition):
        raise TypeError(f"expected an abort condition, such as Evaluations(100), not {condition!r}")
    return condition


class BuiltIn(AbortCondition):
    def __init__(self, until: _native.Until, **arguments: object) -> None:
        self._until = until
        self._arguments = arguments

    def stop(self, tuning_data: TuningData) -> bool:
        return self._until.met(self._history_of(tuning_data))

    def progress(self, tuning_data: TuningData) -> float | None:
        return self._until.progress(self._history_of(tuning_data))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {name: jsonable(value) for name, value in self._arguments.items()}

    def _history_of(self, tuning_data: TuningData) -> _native.History:
        if tuning_data._native is None:
            raise ValueError(f"{type(self).__name__} needs the tuning data of a Tuner, not a copy")
        return tuning_data._native


class Combination(AbortCondition):
    def __init__(self, *conditions: AbortCondition) -> None:
        if not conditions:
            raise ValueError(f"{type(self).__name__} needs at least one condition")
        self._conditions = [checked(condition) for condition in conditions]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"conditions": [condition.to_json() for condition in self._conditions]}

    def _shares(self, tuning_data: TuningData) -> list[float]:
        shares = (condition.progress(tuning_data) for condition in self._conditions)
        return [share for share in shares if share is not None]


class And(Combination):
    def stop(self, tuning_data: TuningData) -> bool:
        return all(condition.stop(tuning_data) for condition in self._conditions)

    def progress(self, tuning_data: TuningData) -> float | None:
        shares = self._shares(tuning_data)
        return min(shares) if len(shares) == len(self._conditions) else None


class Or(Combination):
    def stop(self, tuning_data: TuningData) -> bool:
        return any(condition.stop(tuning_data) for condition in self._conditions)

    def progress(self, tuning_data: TuningData) -> float | None:
        return max(self._shares(tuning_data), default=None)
