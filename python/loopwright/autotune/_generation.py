"""Hands parameters and their constraints to the native space."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from .._core import Error
from . import _native
from ._axis import Axis
from ._functions import argument_names, source_text, takes_in_order
from ._lifting import lift
from .tp import TP, Constraint

STRING_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|\w+""")


class SearchSpaceError(Error, ValueError):
    """The parameters give no space: it is empty, past a limit, or wrongly described."""


def names_in(constraint: Constraint, known: Collection[str]) -> tuple[str, ...]:
    if isinstance(constraint, str):
        return tuple(word for word in STRING_OR_NAME.findall(constraint) if word in known)
    return argument_names(constraint, known)


def check_functions(tps: Sequence[TP], known: Collection[str]) -> None:
    needs: dict[str, list[str]] = {tp.name: [] for tp in tps}
    for tp in tps:
        for function in filter(callable, tp._constraints()):
            names = argument_names(function, known)
            if tp.name not in names:
                raise SearchSpaceError(
                    f"the constraint of {tp.name} must take {tp.name} itself: {source_text(function)}"
                )
            if unknown := [name for name in names if name not in known]:
                raise SearchSpaceError(
                    f"the constraint of {tp.name} takes the unknown name {unknown[0]}: "
                    f"{source_text(function)}\n"
                    f"The parameters are {', '.join(known)}."
                )
            needs[tp.name] += [name for name in names if name != tp.name]
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise SearchSpaceError(
            f"the constraints form a cycle, {' needs '.join(reversed(error.args[1]))}: "
            "give them all to one of these parameters"
        ) from None


def dependencies_first(tps: Sequence[TP]) -> list[TP]:
    """Otherwise as declared. Expressions may refer to each other's parameters, and then any order serves."""
    if not all(isinstance(tp, TP) for tp in tps):
        raise TypeError("each tuning parameter must be a TP; unpack a list of them with *")
    if repeated := [name for name, count in Counter(tp.name for tp in tps).items() if count > 1]:
        raise SearchSpaceError(f"duplicate tuning parameter {repeated[0]}: each needs a name of its own")
    by_name = {tp.name: tp for tp in tps}
    check_functions(tps, by_name)

    def needs(name: str) -> Iterator[str]:
        wanted = {other for part in by_name[name]._constraints() for other in names_in(part, by_name)}
        return (other for other in by_name if other in wanted)

    ordered: dict[str, TP] = {}
    for tp in tps:
        path = {} if tp.name in ordered else {tp.name: needs(tp.name)}
        while path:
            name = next(reversed(path))
            needed = next((other for other in path[name] if other not in ordered and other not in path), None)
            if needed is None:
                ordered[name] = by_name[name]
                del path[name]
            else:
                path[needed] = needs(needed)
    return list(ordered.values())


def axis_of(tp: TP) -> Axis:
    if tp.values.num_values() == 0:
        raise SearchSpaceError(f"the search space is empty: the range of {tp.name} has no values")
    try:
        return tp.values._axis()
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
    if not takes_in_order(function, names):
        return None
    return lift(function, {name: axes[name].extremes() for name in names})


def native_space(tps: Sequence[TP], axes: dict[str, Axis]) -> _native.Space:
    index_of = {name: index for index, name in enumerate(axes)}
    constraints: list[str | _native._Function] = []
    origins: dict[str, Callable[..., object]] = {}
    for tp in tps:
        for part in tp._constraints():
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
