"""Hands parameters and their constraints to the native space."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from .._core import Error
from . import _native
from ._axis import Axis
from ._errors import SearchSpaceError
from ._functions import argument_names, source_text, takes_in_order
from ._lifting import lift
from .tp import TP

STRING_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|\w+""")


# Lifting a function takes about as long as this many calls.
FEWEST_CALLS_TO_LIFT: float = 1000


def names_in(expression: str, known: Collection[str]) -> list[str]:
    return [word for word in STRING_OR_NAME.findall(expression) if word in known]


def needed_by_functions(tp: TP, known: Collection[str]) -> list[str]:
    needed = []
    for function in filter(callable, tp._constraints):
        names = argument_names(function, known)
        if tp.name not in names:
            raise SearchSpaceError(
                f"the constraint of {tp.name} must take {tp.name} itself: {source_text(function)}"
            )
        if unknown := [name for name in names if name not in known]:
            raise SearchSpaceError(
                f"the constraint of {tp.name} takes the unknown name {unknown[0]}: "
                f"{source_text(function)}\nThe parameters are {', '.join(known)}."
            )
        needed += [name for name in names if name != tp.name]
    return needed


def check_acyclic(needs: dict[str, list[str]]) -> None:
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise SearchSpaceError(
            f"the constraints form a cycle, {' needs '.join(reversed(error.args[1]))}: "
            "give them all to one of these parameters"
        ) from None


def dependencies_first(tps: Sequence[TP]) -> Sequence[TP]:
    """Otherwise as declared. Expressions may refer to each other's parameters, and then any order serves."""
    place: dict[str, int] = {}
    for index, tp in enumerate(tps):
        if not isinstance(tp, TP):
            raise TypeError(f"expected a TP, not {tp!r}; unpack a list of them with *")
        if place.setdefault(tp.name, index) != index:
            raise SearchSpaceError(f"duplicate tuning parameter {tp.name}: each needs a name of its own")
    strict: dict[str, list[str]] = {}
    needs: dict[int, list[int]] = {}
    for index, tp in enumerate(tps):
        if tp._constraints:
            strict[tp.name] = needed_by_functions(tp, place)
            expressions = " ".join([part for part in tp._constraints if isinstance(part, str)])
            needs[index] = sorted([place[name] for name in strict[tp.name] + names_in(expressions, place)])
    if all(others[-1] <= index for index, others in needs.items() if others):
        return tps
    check_acyclic(strict)

    ordered: dict[int, TP] = {}
    for root in range(len(tps)):
        path = [root]
        while path:
            unmet = [other for other in needs.get(path[-1], ()) if other not in ordered and other not in path]
            if unmet:
                path.append(unmet[0])
            else:
                ordered[path[-1]] = tps[path[-1]]
                path.pop()
    return list(ordered.values())


def axis_of(tp: TP) -> Axis:
    if tp.values.num_values() == 0:
        raise SearchSpaceError(f"the search space is empty: the range of {tp.name} has no values")
    try:
        return tp.values._axis()
    except Error as error:
        raise SearchSpaceError(f"cannot list the values of {tp.name}: {error}") from None
    except Exception as error:
        error.add_note(f"while listing the values of {tp.name}")
        raise


def check_expression(expression: str, axes: dict[str, Axis]) -> None:
    for name in names_in(expression, axes):
        if axes[name].opaque:
            raise SearchSpaceError(
                f'"{expression}" cannot use {name}, whose values are not all numbers or strings: '
                "write this constraint as a function"
            )


def lifted(function: Callable[..., object], names: tuple[str, ...], axes: dict[str, Axis]) -> str | None:
    calls = math.prod([axes[name].native.size() for name in names])
    if calls < FEWEST_CALLS_TO_LIFT or not takes_in_order(function, names):
        return None
    return lift(function, {name: axes[name].extremes() for name in names})


def native_space(tps: Sequence[TP], axes: dict[str, Axis]) -> _native.Space:
    index_of = {name: index for index, name in enumerate(axes)}
    constraints: list[str | _native._Function] = []
    origins: dict[str, Callable[..., object]] = {}
    for tp in tps:
        for part in tp._constraints:
            if isinstance(part, str):
                check_expression(part, axes)
                constraints.append(part)
                continue
            names = argument_names(part, axes)
            if expression := lifted(part, names, axes):
                origins[expression] = part
                constraints.append(expression)
            else:
                keywords = None if takes_in_order(part, names) else names
                constraints.append((source_text(part), part, [index_of[name] for name in names], keywords))
    try:
        return _native.Space([(name, axis.native, axis.objects) for name, axis in axes.items()], constraints)
    except Error as error:
        message = str(error)
        for expression in sorted(origins, key=len, reverse=True):
            if expression in message:
                text = source_text(origins[expression])
                message = message.replace(expression, text.replace("...", expression))
                break
        raise SearchSpaceError(message) from None
