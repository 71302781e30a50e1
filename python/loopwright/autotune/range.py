"""The values that a parameter can take."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core import Error
from . import _native
from ._axis import Axis, plain
from ._errors import SearchSpaceError
from ._functions import source_text

Number = int | float | np.integer[Any] | np.floating[Any]

_MOST_LISTED = 2**22


class Range(ABC):
    """Derive from it for a range of your own."""

    @abstractmethod
    def num_values(self) -> int: ...

    @abstractmethod
    def __getitem__(self, item: int) -> Any: ...

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(self.num_values()))

    def to_json(self) -> dict[str, Any]:
        return {"kind": type(self).__name__}

    def _axis(self) -> Axis:
        if self.num_values() > _MOST_LISTED:
            raise SearchSpaceError(
                f"its range has {self.num_values():,} values, and the limit is {_MOST_LISTED:,} "
                "for any range but an Interval of 64-bit integers without a generator"
            )
        return Axis.of(tuple(self))


def _number(role: str, value: object) -> int | float:
    if isinstance(value, np.integer | np.floating):
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"an Interval's {role} must be an int or a float, not {value!r}")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"an Interval's {role} must be finite, not {value}")
    return value


class Interval(Range):
    """`start`, `start + step`, ... up to and with `end`, or what `generator` makes of each.

    The generator may stand in the place of the step.
    """

    def __init__(
        self,
        start: Number,
        end: Number,
        step: Number | Callable[[Any], Any] = 1,
        generator: Callable[[Any], Any] | None = None,
    ) -> None:
        if callable(step) and generator is None:
            generator = step
            step = 1
        if generator is not None and not callable(generator):
            raise TypeError(f"an Interval's generator must be callable, not {generator!r}")
        self._start, self._end, self._step = (
            _number("start", start),
            _number("end", end),
            _number("step", step),
        )
        self._generator = generator
        if self._step == 0:
            raise ValueError("an Interval's step must not be 0")
        if isinstance(self._start, int) and isinstance(self._step, int):
            last = math.floor(self._end) if self._step > 0 else math.ceil(self._end)
            self._count = max((last - self._start) // self._step + 1, 0)
        else:
            self._count = self._reals().size()

    def num_values(self) -> int:
        return self._count

    def __getitem__(self, item: int) -> Any:
        position = operator.index(item)
        if not 0 <= position < self._count:
            raise ValueError(f"position {item} is out of bounds: the Interval has {self._count} values")
        value = self._start + position * self._step
        return value if self._generator is None else self._generator(value)

    def to_json(self) -> dict[str, Any]:
        bounds = {"kind": "Interval", "start": self._start, "end": self._end, "step": self._step}
        return bounds if self._generator is None else bounds | {"generator": source_text(self._generator)}

    def _reals(self) -> _native.Range:
        try:
            return _native.Range.real_interval(self._start, self._end, self._step)
        except Error as error:
            raise SearchSpaceError(f"Interval({self._start}, {self._end}, {self._step}): {error}") from None

    def _axis(self) -> Axis:
        if self._generator is not None or self._count == 0:
            return super()._axis()
        if not (isinstance(self._start, int) and isinstance(self._step, int)):
            return Axis(self._reals())
        bounds = self._start, self[self._count - 1], self._step
        return super()._axis() if None in map(plain, bounds) else Axis(_native.Range.interval(*bounds))


class Set(Range):
    """Any objects. Put those that behave alike next to each other."""

    def __init__(self, *values: Any) -> None:
        self._values = values

    def num_values(self) -> int:
        return len(self._values)

    def __getitem__(self, item: int) -> Any:
        return self._values[item]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def to_json(self) -> dict[str, Any]:
        return {"kind": "Set", "values": list(self._values)}
