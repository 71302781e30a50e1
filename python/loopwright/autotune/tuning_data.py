"""All that a tuning run has found."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, overload

from . import _native
from ._json import duration_text, jsonable

__all__ = ["Configuration", "Coordinates", "Cost", "CostFunctionError", "History", "Index", "TuningData"]

Configuration = dict[str, Any]
Cost = float | tuple[float, ...]
Coordinates = tuple[float, ...]
Index = int


class CostFunctionError(BaseException):
    """A cost function raises it to mark a configuration as invalid. Tuning goes on."""

    _failure = _native.Failure.RUN

    def __init__(self, message: object = "") -> None:
        super().__init__(message)
        self.message = message


class History:
    """Evaluations, oldest first."""

    @dataclass(frozen=True)
    class Entry:
        """The counts include this evaluation. `message` says why an invalid one is."""

        timestamp: datetime
        timedelta_since_tuning_start: timedelta
        evaluations: int
        valid_evaluations: int
        configuration: Configuration
        valid: bool
        cost: Any = None
        search_space_coordinates: Coordinates | None = None
        search_space_index: Index | None = None
        message: str | None = None

        def to_json(self) -> dict[str, Any]:
            return {
                key: jsonable(value)
                for key, value in vars(self).items()
                if value is not None or key == "cost"
            }

    def __init__(self) -> None:
        self._entries: list[History.Entry] = []

    def append(self, entry: Entry) -> None:
        self._entries.append(entry)

    def is_empty(self) -> bool:
        return not self._entries

    @overload
    def __getitem__(self, item: int) -> Entry: ...
    @overload
    def __getitem__(self, item: slice) -> list[Entry]: ...
    def __getitem__(self, item: int | slice) -> Entry | list[Entry]:
        return self._entries[item]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def to_json(self) -> list[dict[str, Any]]:
        return [entry.to_json() for entry in self]


class TuningData:
    """Whatever concerns the minimum is None while no configuration is valid."""

    def __init__(
        self,
        tuning_parameters: list[dict[str, Any]],
        constrained_search_space_size: int,
        unconstrained_search_space_size: int,
        search_space_generation_ns: int,
        search_technique: dict[str, Any],
        abort_condition: dict[str, Any] | None,
    ) -> None:
        self.tuning_parameters = tuning_parameters
        self.constrained_search_space_size = constrained_search_space_size
        self.unconstrained_search_space_size = unconstrained_search_space_size
        self.search_space_generation_ns = search_space_generation_ns
        self.search_technique = search_technique
        self.abort_condition = abort_condition
        self.tuning_start_timestamp = datetime.now()
        self.total_tuning_duration = timedelta()
        self.terminated_early = False
        self.history = History()
        self.improvement_history = History()
        self._native: _native.History | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_native": None}

    @property
    def number_of_evaluated_configurations(self) -> int:
        return len(self.history)

    @property
    def number_of_evaluated_valid_configurations(self) -> int:
        return self.history[-1].valid_evaluations if self.history else 0

    @property
    def number_of_evaluated_invalid_configurations(self) -> int:
        return len(self.history) - self.number_of_evaluated_valid_configurations

    def min_cost(self) -> Any:
        return self._best and self._best.cost

    def configuration_of_min_cost(self) -> Configuration | None:
        return dict(self._best.configuration) if self._best else None

    def search_space_coordinates_of_min_cost(self) -> Coordinates | None:
        return self._best.search_space_coordinates if self._best else None

    def search_space_index_of_min_cost(self) -> Index | None:
        return self._best.search_space_index if self._best else None

    def timestamp_of_min_cost(self) -> datetime | None:
        return self._best.timestamp if self._best else None

    def duration_to_min_cost(self) -> timedelta | None:
        return self._best.timedelta_since_tuning_start if self._best else None

    def evaluations_to_min_cost(self) -> int | None:
        return self._best.evaluations if self._best else None

    def valid_evaluations_to_min_cost(self) -> int | None:
        return self._best.valid_evaluations if self._best else None

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": 1,
            "tuning_parameters": jsonable(self.tuning_parameters),
            "constrained_search_space_size": self.constrained_search_space_size,
            "unconstrained_search_space_size": self.unconstrained_search_space_size,
            "search_space_generation_ns": self.search_space_generation_ns,
            "search_technique": jsonable(self.search_technique),
            "abort_condition": jsonable(self.abort_condition),
            "tuning_start_timestamp": jsonable(self.tuning_start_timestamp),
            "total_tuning_duration": duration_text(self.total_tuning_duration),
            "terminated_early": self.terminated_early,
            "history": self.history.to_json(),
            "improvement_history": self.improvement_history.to_json(),
            "number_of_evaluated_configurations": self.number_of_evaluated_configurations,
            "number_of_evaluated_valid_configurations": self.number_of_evaluated_valid_configurations,
            "number_of_evaluated_invalid_configurations": self.number_of_evaluated_invalid_configurations,
            "min_cost": jsonable(self.min_cost()),
            "configuration_of_min_cost": jsonable(self.configuration_of_min_cost()),
            "search_space_coordinates_of_min_cost": jsonable(self.search_space_coordinates_of_min_cost()),
            "search_space_index_of_min_cost": self.search_space_index_of_min_cost(),
            "timestamp_of_min_cost": jsonable(self.timestamp_of_min_cost()),
            "duration_to_min_cost": jsonable(self.duration_to_min_cost()),
            "evaluations_to_min_cost": self.evaluations_to_min_cost(),
            "valid_evaluations_to_min_cost": self.valid_evaluations_to_min_cost(),
        }

    @property
    def _best(self) -> History.Entry | None:
        return self.improvement_history[-1] if self.improvement_history else None
