"""A tuning parameter."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final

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
            several = isinstance(values, Iterable) and not isinstance(values, str)
            raise TypeError(
                f"the values of {name} must be an Interval or a Set, not a {type(values).__name__}: "
                f"write {'Set(*values)' if several else 'Set(value)'}"
            )
        if constraint is None:
            parts: tuple[Any, ...] = ()
        else:
            parts = tuple(constraint) if isinstance(constraint, list | tuple) else (constraint,)
        for part in parts:
            if not (isinstance(part, str) or callable(part)):
                raise TypeError(f"a constraint of {name} must be a function or a string, not {part!r}")
        self.name: Final = name
        self.values: Final = values
        self.constraint: Final = constraint
        self._constraints: tuple[Constraint, ...] = parts

    def __repr__(self) -> str:
        return self.name

    def to_json(self) -> dict[str, Any]:
        described: dict[str, Any] = {"name": self.name, "range": self.values.to_json()}
        if texts := [part if isinstance(part, str) else source_text(part) for part in self._constraints]:
            described["constraint"] = "\n".join(texts)
        return described
