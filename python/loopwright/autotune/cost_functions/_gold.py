"""Compares a kernel's results with gold data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..result_check import absolute_difference, equality

Argument = NDArray[Any] | np.generic
Gold = ArrayLike | Callable[..., ArrayLike]
Comparator = Callable[[Any, Any], object]


@dataclass(frozen=True)
class Check:
    index: int
    dtype: np.dtype[Any]
    expected: NDArray[Any]
    comparator: Comparator

    @staticmethod
    def of(arguments: Sequence[Argument], index: int, gold: Gold, comparator: Comparator) -> "Check":
        if not -len(arguments) <= index < len(arguments) or not isinstance(arguments[index], np.ndarray):
            raise ValueError(
                f"check_result({index}, ...) must name an array among kernel_args(), counting from 0"
            )
        argument = arguments[index]
        expected = np.asarray(gold(*(given.copy() for given in arguments)) if callable(gold) else gold)
        if expected.size != argument.size:
            raise ValueError(
                f"argument {index} has {argument.size} elements, but its gold data {expected.size}"
            )
        return Check(index % len(arguments), argument.dtype, expected.flatten("C"), comparator)

    def difference(self, contents: bytes) -> str:
        """Empty if the contents are right."""
        found = np.frombuffer(contents, self.dtype)
        if self.comparator is equality or isinstance(self.comparator, absolute_difference):
            right = np.asarray(self.comparator(found, self.expected))
        else:
            right = np.fromiter(map(self.comparator, found, self.expected), bool)
        wrong = np.flatnonzero(~right)
        if wrong.size == 0:
            return ""
        first = wrong[0]
        return (
            f"{wrong.size} of {found.size} elements differ from the gold data; "
            f"element {first} is {found[first]}, not {self.expected[first]}"
        )
