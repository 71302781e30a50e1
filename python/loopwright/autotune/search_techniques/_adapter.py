"""Gives the native tuner a technique, be it one of its own or the user's."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from .. import _native
from .._outcomes import cost_of
from ..search_space import SearchSpace
from .search_technique import SearchTechnique
from .search_technique_1d import SearchTechnique1D

AnyTechnique = SearchTechnique | SearchTechnique1D

STEPS = ("initialize", "get_next_coordinates", "get_next_indices", "report_costs", "finalize")


class Adapter:
    """Hands out the batches of a technique written in Python, a point at a time."""

    def __init__(self, technique: AnyTechnique, space: SearchSpace) -> None:
        self.technique = technique
        self.space = space
        self.waiting: deque[Any] = deque()
        self.costs: dict[Any, Any] = {}
        technique.initialize(
            space.num_tps if isinstance(technique, SearchTechnique) else space.constrained_size
        )

    def propose(self) -> list[int]:
        technique = self.technique
        in_cube = isinstance(technique, SearchTechnique)
        if not self.waiting:
            if isinstance(technique, SearchTechnique):
                points = self.batch(
                    technique.get_next_coordinates(), "coordinate tuples, such as {(0.5,)}", True
                )
                self.waiting.extend(map(tuple, points))
            else:
                self.waiting.extend(self.batch(technique.get_next_indices(), "indices, such as {0}", False))
        if not self.waiting:
            raise ValueError(f"{type(technique).__name__} proposed nothing: it must give at least one point")
        try:
            return (self.space._at_coordinates if in_cube else self.space._at)(self.waiting[0])
        except (TypeError, ValueError) as error:
            error.add_note(f"proposed by {type(technique).__name__}")
            raise

    def batch(self, proposed: object, wanted: str, nested: bool) -> list[Any]:
        points = list(proposed) if isinstance(proposed, Iterable) else None
        if points is None or any(isinstance(point, Iterable) != nested for point in points):
            raise TypeError(
                f"{type(self.technique).__name__} must propose a set of {wanted}, not {proposed!r}"
            )
        return points

    def report(self, outcome: _native.Outcome) -> None:
        self.costs[self.waiting.popleft()] = cost_of(outcome)
        if not self.waiting:
            costs, self.costs = self.costs, {}
            self.technique.report_costs(costs)


class Native:
    """A technique that exists in native code."""

    _name: str

    def _make(self, space: SearchSpace, adapters: list[Adapter]) -> _native.Technique:
        return _native.Technique.named(self._name)


def checked_technique(technique: object) -> AnyTechnique:
    if not isinstance(technique, AnyTechnique):
        raise TypeError(f"expected a search technique, such as Exhaustive(), not {technique!r}")
    return technique


def has_own_steps(technique: object) -> bool:
    """Whether the user's subclass overrides what the native technique would never call."""
    classes = [cls for cls in type(technique).__mro__ if not cls.__module__.startswith(f"{__package__}.")]
    return any(step in vars(holder) for holder in (technique, *classes) for step in STEPS)


def native_technique(
    technique: AnyTechnique, space: SearchSpace, adapters: list[Adapter]
) -> _native.Technique:
    """`adapters` gets those that the result calls, and must outlive its use."""
    if isinstance(technique, Native) and not has_own_steps(technique):
        return technique._make(space, adapters)
    adapters.append(Adapter(technique, space))
    return _native.Technique.foreign(adapters[-1])
