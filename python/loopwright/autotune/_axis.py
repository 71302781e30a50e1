"""A parameter's values, as a native range and as the user's own objects."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._labels import label_of

Plain = int | float | bool | str


def plain(value: object) -> Plain | None:
    """The value as native code holds it, if it can."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if type(value) is int:
        return value if -(2**63) <= value < 2**63 else None
    if type(value) is float:
        return value if value == value else None
    return value if type(value) is bool or type(value) is str else None


def identity(value: object) -> Hashable:
    """Equal for values that count as one. As in native code, 1, 1.0 and True are three."""
    if (simple := plain(value)) is not None:
        value = simple
    try:
        hash(value)
    except TypeError:
        return id(value)
    return type(value), value


def all_plain_and_alike(values: tuple[Any, ...]) -> bool:
    kinds = set(map(type, values))
    return kinds == {str} or (kinds == {int} and min(values) >= -(2**63) and max(values) < 2**63)


@dataclass(slots=True)
class Axis:
    """Without `objects`, the native values are the user's. With `positions`, they only stand for them."""

    native: _native.Range
    objects: tuple[Any, ...] | None = None
    positions: dict[Hashable, int] | None = None
    # The position of an object that has no text of its own. The native values are then mere positions.
    unnamed: int | None = None

    @staticmethod
    def of(values: tuple[Any, ...]) -> "Axis":
        if all_plain_and_alike(values):
            listed = list(dict.fromkeys(values))
            return Axis(_native.Range.set(listed), tuple(listed))
        distinct: dict[Hashable, Any] = {}
        for value in values:
            distinct.setdefault(identity(value), value)
        objects = tuple(distinct.values())
        simple = [found for found in map(plain, objects) if found is not None]
        if len(simple) == len(objects):
            return Axis(_native.Range.set(simple), objects)
        positions = {key: position for position, key in enumerate(distinct)}
        labels: dict[Hashable, Plain] = {}
        for position, value in enumerate(objects):
            label = label_of(value) if plain(value) is None else plain(value)
            if label is None or identity(label) in labels:
                return Axis(_native.Range.interval(0, len(objects) - 1, 1), objects, positions, position)
            labels[identity(label)] = label
        return Axis(_native.Range.set(list(labels.values())), objects, positions)

    @property
    def opaque(self) -> bool:
        return self.positions is not None

    def at(self, position: int) -> Any:
        return self.native.at(position) if self.objects is None else self.objects[position]

    def position_of(self, value: object) -> int | None:
        if self.objects is None or self.positions is None:
            simple = plain(value)
            return None if simple is None else self.native.position_of(simple)
        position = self.positions.get(identity(value))
        if position is None and isinstance(value, list | dict | set) and value in self.objects:
            return self.objects.index(value)
        return position

    def extremes(self) -> tuple[float, float] | None:
        """The least and the greatest value, if all are Python's own numbers."""
        size = self.native.size()
        if self.opaque or size == 0:
            return None
        values = self.objects or (self.at(0), self.at(size - 1))
        return (min(values), max(values)) if all(type(v) in (int, float, bool) for v in values) else None
