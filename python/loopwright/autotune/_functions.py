"""The user's functions of parameters, which name what they take."""

import inspect
import linecache
from collections.abc import Callable, Collection
from types import CodeType, FunctionType


def argument_names(function: Callable[..., object], known: Collection[str]) -> tuple[str, ...]:
    """An argument with a default keeps it, unless a parameter has its name."""
    if isinstance(function, FunctionType) and not (
        vars(function) or function.__defaults__ or function.__kwdefaults__
    ):
        code = function.__code__  # The usual case,  and much quicker.
        return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return tuple(
        name
        for name, argument in inspect.signature(function).parameters.items()
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
        and (name in known or argument.default is argument.empty)
    )


def takes_in_order(function: Callable[..., object], names: tuple[str, ...]) -> bool:
    """Whether passing `names` by position, which is faster, is the same as by keyword."""
    if not isinstance(function, FunctionType):
        return False
    code = function.__code__
    return code.co_varnames[: code.co_argcount][: len(names)] == names


def _lambda_body(code: CodeType) -> str:
    """Cut out by its instructions' positions, since a line may hold several lambdas."""
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    ]
    if not spans:
        return ""
    (first, start), (last, end) = min(span[0] for span in spans), max(span[1] for span in spans)
    lines = [line.encode() for line in linecache.getlines(code.co_filename)[first - 1 : last]]
    if not lines:
        return ""
    lines[-1] = lines[-1][:end]
    lines[0] = lines[0][start:]
    body = " ".join(line.decode(errors="replace").strip() for line in lines)
    # No instruction covers the parentheses round the first or the last operand of `and` or `or`.
    depth = lowest = 0
    for character in body:
        depth += (character == "(") - (character == ")")
        lowest = min(lowest, depth)
    return "(" * -lowest + body + ")" * (depth - lowest)


def source_text(function: Callable[..., object]) -> str:
    """The function's source, or where there is none, its name."""
    if not isinstance(function, FunctionType):
        return repr(function)
    code = function.__code__
    arguments = ", ".join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    if code.co_name == "<lambda>":
        return f"lambda {arguments}: {_lambda_body(code) or '...'}"
    try:
        return inspect.getsource(function).strip()
    except OSError:
        return f"{function.__name__}({arguments})"
