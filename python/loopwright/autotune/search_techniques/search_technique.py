from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from ..tuning_data import Coordinates


class SearchTechnique(ABC):
    """Derive from it to search the space as a cube, with a coordinate in (0, 1] for each parameter."""

    @abstractmethod
    def initialize(self, dimensionality: int) -> None: ...

    @abstractmethod
    def get_next_coordinates(self) -> Iterable[Coordinates]:
        """One or more points to measure."""

    @abstractmethod
    def report_costs(self, costs: dict[Coordinates, Any]) -> None:
        """Follows when all of those have a cost, which is None for an invalid one."""

    def finalize(self) -> None:
        """Called when `tune` ends."""
        return

    def to_json(self) -> dict[str, Any]:
        return {"kind": type(self).__name__}
