from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from ..tuning_data import Index


class SearchTechnique1D(ABC):
    """Derive from it to search the space by index."""

    @abstractmethod
    def initialize(self, search_space_size: int) -> None: ...

    @abstractmethod
    def get_next_indices(self) -> Iterable[Index]:
        """One or more configurations to measure."""

    @abstractmethod
    def report_costs(self, costs: dict[Index, Any]) -> None:
        """Follows when all of those have a cost, which is None for an invalid one."""

    def finalize(self) -> None:
        """Called when `tune` ends."""
        return

    def to_json(self) -> dict[str, Any]:
        return {"kind": type(self).__name__}
