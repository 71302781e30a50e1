"""Comparators for `check_result`. Yours get one element at a time; these also take whole arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

__all__ = ["absolute_difference", "equality"]


def equality(x: Any, y: Any) -> Any:
    return x == y


@dataclass(frozen=True)
class absolute_difference:
    """Accepts a difference of `max_diff` or less."""

    max_diff: float

    def __call__(self, x: Any, y: Any) -> Any:
        # In a wider type, since integers would wrap round.
        wide = np.result_type(x, y, np.float64)
        with np.errstate(invalid="ignore"):
            return (x == y) | (np.abs(np.subtract(x, y, dtype=wide)) <= self.max_diff)
