"""Turns a constraint that is plain arithmetic into an expression, which runs natively.

The function's bytecode is run on text and on bounds. It is lifted only where those prove that the two agree:
nothing is called, no divisor can be 0, and no number is too large for a float to hold exactly.
"""

import dis
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

Bounds = tuple[float, float]

MOST_STEPS = 400
MOST_CHARACTERS = 2000
IGNORED = {"RESUME", "NOP", "NOT_TAKEN", "COPY_FREE_VARS", "EXTENDED_ARG"}
MONOTONIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
}


class UnprovenError(Exception):
    pass


@dataclass(frozen=True)
class Term:
    """A truth value has no bounds, and takes no part in arithmetic, where NumPy's differ from Python's."""

    text: str
    bounds: Bounds | None = None


def choice(condition: str, if_true: str, if_false: str) -> str:
    if (if_true, if_false) == ("True", "False"):
        return condition
    if if_false == "False":
        return f"({condition} and {if_true})"
    if if_true == "True":
        return f"({condition} or {if_false})"
    return f"(({condition} and {if_true}) or ((not {condition}) and {if_false}))"


class Lifter:
    def __init__(self, function: FunctionType, arguments: Mapping[str, Bounds]) -> None:
        self.function = function
        self.arguments = arguments
        self.code = list(dis.get_instructions(function))
        self.index_at = {instruction.offset: index for index, instruction in enumerate(self.code)}
        self.steps = 0
        self.largest: float = 0
        self.limit = 2**53

    def number(self, text: str, low: float, high: float) -> Term:
        self.largest = max(self.largest, -low, high)
        if not (low <= high and self.largest < self.limit and len(text) < MOST_CHARACTERS):
            raise UnprovenError
        return Term(text, (low, high))

    def constant(self, value: Any) -> Term:
        if type(value) in (np.int32, np.int64):
            self.limit = min(self.limit, np.iinfo(value.dtype).max)
            value = int(value)
        if type(value) is bool:
            return Term(str(value))
        if type(value) not in (int, float) or not abs(value) < self.limit:
            raise UnprovenError
        return self.number(f"({value})" if value < 0 else str(abs(value)), value, value)

    def variable(self, name: str) -> Term:
        if name in self.arguments:
            return self.number(name, *self.arguments[name])
        code, defaults = self.function.__code__, self.function.__defaults__ or ()
        positional = code.co_varnames[: code.co_argcount]
        return self.constant(dict(zip(reversed(positional), reversed(defaults), strict=False)).get(name))

    def captured(self, name: str) -> Term:
        cells = dict(zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True))
        try:
            return self.constant(cells[name].cell_contents)
        except (KeyError, ValueError):
            raise UnprovenError from None

    def arithmetic(self, symbol: str, left: Term, right: Term) -> Term:
        if left.bounds is None or right.bounds is None or symbol not in (*MONOTONIC, "%"):
            raise UnprovenError
        low, high = right.bounds
        if symbol in ("/", "//", "%") and low <= 0 <= high:
            raise UnprovenError
        text = f"({left.text} {symbol} {right.text})"
        if symbol == "%":
            return self.number(text, min(low, 0), max(high, 0))
        corners = [MONOTONIC[symbol](a, b) for a in left.bounds for b in right.bounds]
        rounding = 1 if symbol == "//" else 0
        return self.number(text, min(corners) - rounding, max(corners) + rounding)

    def execute(self, instruction: dis.Instruction, stack: list[Term]) -> None:
        name, argument = instruction.opname, instruction.argval
        if name in ("LOAD_FAST", "LOAD_FAST_BORROW"):
            stack.append(self.variable(argument))
        elif name in ("LOAD_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW"):
            stack.extend(map(self.variable, argument))
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            stack.append(self.constant(argument))
        elif name == "LOAD_GLOBAL":
            stack.append(self.constant(self.function.__globals__.get(argument)))
        elif name == "LOAD_DEREF":
            stack.append(self.captured(argument))
        elif name == "BINARY_OP":
            stack[-2:] = [self.arithmetic(instruction.argrepr, *stack[-2:])]
        elif name == "UNARY_NEGATIVE":
            stack[-1] = self.arithmetic("-", self.constant(0), stack[-1])
        elif name == "COMPARE_OP":
            stack[-2:] = [Term(f"({stack[-2].text} {argument} {stack[-1].text})")]
        elif name == "UNARY_NOT":
            stack[-1] = Term(f"(not {stack[-1].text})")
        elif name == "TO_BOOL":
            stack[-1] = Term(f"(not (not {stack[-1].text}))") if stack[-1].bounds else stack[-1]
        elif name == "COPY":
            stack.append(stack[-argument])
        elif name == "SWAP":
            stack[-1], stack[-argument] = stack[-argument], stack[-1]
        elif name == "POP_TOP":
            stack.pop()
        elif name not in IGNORED:
            raise UnprovenError

    def truth(self, start: int, stack: list[Term], known: dict[str, bool]) -> str:
        """An expression that is true when the code from `start` on returns something true."""
        for index in range(start, len(self.code)):
            self.steps += 1
            if self.steps > MOST_STEPS:
                raise UnprovenError
            instruction = self.code[index]
            name = instruction.opname
            if name in ("RETURN_VALUE", "RETURN_CONST"):
                result = stack[-1] if name == "RETURN_VALUE" else self.constant(instruction.argval)
                return str(known.get(result.text, result.text))
            if name == "JUMP_FORWARD":
                return self.truth(self.index_at[instruction.argval], stack, known)
            if "JUMP" in name and ("IF_TRUE" in name or "IF_FALSE" in name):
                condition, jumps_if = stack[-1].text, "IF_TRUE" in name
                kept = stack[:] if name.endswith("OR_POP") else stack[:-1]
                taken = self.truth(self.index_at[instruction.argval], kept, known | {condition: jumps_if})
                passed = self.truth(index + 1, stack[:-1], known | {condition: not jumps_if})
                return choice(condition, taken, passed) if jumps_if else choice(condition, passed, taken)
            self.execute(instruction, stack)
        raise UnprovenError


def lift(function: Callable[..., object], arguments: Mapping[str, Bounds | None]) -> str | None:
    """The expression, or None if the function has to be called. `arguments` has the bounds of each."""
    numbers = {name: bounds for name, bounds in arguments.items() if bounds and name.isascii()}
    if not isinstance(function, FunctionType) or len(numbers) < len(arguments):
        return None
    try:
        text = Lifter(function, numbers).truth(0, [], {})
    except UnprovenError:
        return None
    return text if len(text) < MOST_CHARACTERS and text.count("(") < 60 else None
