"""Every configuration that meets the constraints."""

import operator
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from random import Random, randrange
from typing import Any

from ._errors import SearchSpaceError
from ._generation import axis_of, dependencies_first, native_space
from .tp import TP
from .tuning_data import Configuration, Coordinates, Index

__all__ = ["SearchSpace", "SearchSpaceError"]


class SearchSpace:
    """Indices always work, whatever `enable_1d_access` says."""

    def __init__(self, *tps: TP, enable_1d_access: bool = False, verbosity: int = 2) -> None:
        started = time.perf_counter_ns()
        ordered = dependencies_first(tps)
        self._axes = {tp.name: axis_of(tp) for tp in ordered}
        self._native = native_space(ordered, self._axes)
        self.generation_ns = time.perf_counter_ns() - started
        self.tps = tps
        self.tp_names = tuple(tp.name for tp in tps)
        self.num_tps = len(tps)
        self.constrained_size = self._native.size()
        self.unconstrained_size = self._native.unconstrained_size()
        if verbosity > 0:
            seconds = self.generation_ns / 1e9
            print(
                f"search space: {self.constrained_size:,} configurations, in {seconds:.3f} s", file=sys.stderr
            )

    def get_configuration(self, coordinates_or_index: Coordinates | Index) -> Configuration:
        """Takes an index below `constrained_size`, or a coordinate in (0, 1] for each parameter."""
        if hasattr(coordinates_or_index, "__len__"):
            return self._configuration(self._at_coordinates(coordinates_or_index))
        return self._configuration(self._at(coordinates_or_index))

    def get_index(self, configuration: Mapping[str, Any]) -> Index:
        return self._native.index_of(self._point(configuration))

    def get_coordinates(self, configuration: Mapping[str, Any]) -> Coordinates:
        return tuple(self._native.coordinates_of(self._point(configuration)))

    def sample(self, random: Random | None = None) -> Configuration:
        """Uniform over the valid configurations. The default source is Python's global one."""
        draw = randrange if random is None else random.randrange
        return self.get_configuration(draw(self.constrained_size))

    def neighbours(self, configuration: Mapping[str, Any]) -> list[Configuration]:
        """Each moves one parameter to an adjacent value, and those tied to it as little as they must."""
        return [self._configuration(point) for point in self._native.neighbours(self._point(configuration))]

    def __contains__(self, configuration: Mapping[str, Any]) -> bool:
        return self._find(configuration) is not None

    def __iter__(self) -> Iterator[Configuration]:
        return map(self.get_configuration, range(self.constrained_size))

    def _configuration(self, point: Sequence[int]) -> Configuration:
        return {name: axis.at(at) for (name, axis), at in zip(self._axes.items(), point, strict=True)}

    def _at(self, index: Any) -> list[int]:
        if not 0 <= operator.index(index) < self.constrained_size:
            raise ValueError(f"an index must be in [0, {self.constrained_size}), not {index}")
        return self._native.at(int(index))

    def _at_coordinates(self, coordinates: Any) -> list[int]:
        if len(coordinates) != self.num_tps or not all(0 < coordinate <= 1 for coordinate in coordinates):
            raise ValueError(f"expected {self.num_tps} coordinates in (0, 1], not {coordinates}")
        return self._native.at_coordinates([float(coordinate) for coordinate in coordinates])

    def _find(self, configuration: Mapping[str, Any]) -> list[int] | None:
        if set(configuration.keys()) != set(self._axes):
            return None
        positions = [axis.position_of(configuration[name]) for name, axis in self._axes.items()]
        point = [position for position in positions if position is not None]
        return point if point == positions and self._native.contains(point) else None

    def _point(self, configuration: Mapping[str, Any]) -> list[int]:
        point = self._find(configuration)
        if point is None:
            raise ValueError(f"{configuration} is not in the search space")
        return point
