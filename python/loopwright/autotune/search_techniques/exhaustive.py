from typing import Any

from ..tuning_data import Index
from ._adapter import Native
from .search_technique_1d import SearchTechnique1D


class Exhaustive(Native, SearchTechnique1D):
    """Every configuration, in the order of the indices."""

    _name = "exhaustive"

    def initialize(self, search_space_size: int) -> None:
        self._size, self._last = search_space_size, -1

    def get_next_indices(self) -> set[Index]:
        self._last = (self._last + 1) % self._size
        return {self._last}

    def report_costs(self, costs: dict[Index, Any]) -> None:
        pass
