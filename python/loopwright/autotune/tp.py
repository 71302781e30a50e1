"""A tuning parameter."""

from collections.abc import Callable, Sequence
from typing import Any

from ._functions import source_text
from .range import Range

Constraint = str | Callable[..., object]


class TP:
    """A name, its values, and what they must meet.

    A constraint is an expression such as "1024 % WPT == 0", a function whose arguments are named after
    parameters, this one among them, or a list of such.
    """

    def __init__(
        self, name: str, values: Range, constraint: Constraint | Sequence[Constraint] | None = None
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a parameter's name must be a string, not {name!r}")
        if not isinstance(values, Range):
            raise TypeError(
                f"the values of {name} must be an Interval or a Set, not a {type(values).__name__}"
            )
        self.name = name
        self.values = values
        self.constraint = constraint
        for part in self._constraints():
            if not (isinstance(part, str) or callable(part)):
                raise TypeError(f"a constraint of {name} must be a function or a string, not {part!r}")

    def __repr__(self) -> str:
        return self.name

    def to_json(self) -> dict[str, Any]:
        described: dict[str, Any] = {"name": self.name, "range": self.values.to_json()}
        if texts := [part if isinstance(part, str) else source_text(part) for part in self._constraints()]:
            described["constraint"] = "\n".join(texts)
        return described

    def _constraints(self) -> list[Constraint]:
        if self.constraint is None:
            return []
        if isinstance(self.constraint, str) or not isinstance(self.constraint, Sequence):
            return [self.constraint]
        return list(self.constraint)
