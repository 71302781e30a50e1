"""The native techniques, for a user's technique that steps one itself."""

from random import getrandbits
from typing import Any

from .. import _native
from .._outcomes import objectives
from ..range import Interval
from ..search_space import SearchSpace
from ..tp import TP
from ..tuning_data import Coordinates
from ._adapter import Adapter, Native
from .search_technique import SearchTechnique

RESOLUTION = 2**16


class BuiltIn(Native, SearchTechnique):
    """A Tuner calls none of these methods. They know only the cube, so they search a fine grid in it."""

    def initialize(self, dimensionality: int) -> None:
        grid = SearchSpace(
            *(TP(f"x{i}", Interval(1, RESOLUTION)) for i in range(dimensionality)), verbosity=0
        )
        self._adapters: list[Adapter] = []
        self._stepped = _native.SteppedTechnique(
            self._make(grid, self._adapters), grid._native, getrandbits(64)
        )
        self._seen: set[Coordinates] = set()

    def get_next_coordinates(self) -> set[Coordinates]:
        return {tuple((position + 1) / RESOLUTION for position in self._stepped.propose())}

    def report_costs(self, costs: dict[Coordinates, Any]) -> None:
        for coordinates, cost in costs.items():
            point = [max(round(coordinate * RESOLUTION) - 1, 0) for coordinate in coordinates]
            outcome = (
                _native.Outcome(_native.Failure.RUN, "")
                if cost is None
                else _native.Outcome(objectives(cost))
            )
            self._stepped.report(point, outcome, coordinates not in self._seen)
            self._seen.add(coordinates)

    def finalize(self) -> None:
        for adapter in self._adapters:
            adapter.technique.finalize()
