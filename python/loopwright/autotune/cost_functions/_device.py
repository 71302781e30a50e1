"""What the OpenCL and CUDA cost functions share."""

import csv
import inspect
import re
import sys
from collections.abc import Callable, Iterable
from datetime import timedelta
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..._core import Error
from .. import _native
from .._arguments import Time, as_count, as_timeout
from .._functions import argument_names
from .._json import check_not_checkpoint
from .._outcomes import ProcessCost, cost_of, describe, plain_values
from ..result_check import equality
from ..tuning_data import Configuration
from ._gold import Argument, Check, Comparator, Gold

Size = float | Callable[..., float]

LARGEST_INT = 2**31 - 1
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
ATTRIBUTE = re.compile(r"\b(?:__attribute__|__launch_bounds__)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
ENTRY = re.compile(r"\b(?:__kernel|kernel|__global__)\s[\w\s]*?(\w+)\s*\(")


def source(source: str) -> str:
    return source


def path(path: str | PathLike[str]) -> str:
    """The text of a source file."""
    return Path(path).read_text(encoding="utf-8-sig", errors="replace")


class Kernel:
    """Without a name, it is the only kernel in the source, or of several the one called `func`."""

    def __init__(self, source: str, name: str | None = None, flags: Iterable[str] | None = None) -> None:
        self.source = source
        self.name = only_kernel(source) if name is None else name
        self.flags = (flags,) if isinstance(flags, str) else tuple(flags or ())


def only_kernel(source: str) -> str:
    names = sorted(set(ENTRY.findall(ATTRIBUTE.sub(" ", COMMENT.sub(" ", source)))))
    if len(names) > 1 and "func" not in names:
        raise ValueError(
            f"the source has the kernels {', '.join(names)}: choose one with Kernel(source, name)"
        )
    return names[0] if len(names) == 1 else "func"


def as_size(size: Any) -> int:
    if not (isinstance(size, Real) and abs(float(size)) < 2**63):
        raise TypeError(
            f"a launch size must be a number, or a function of parameters that returns one, not {size!r}; "
            "each dimension is an argument of its own, as in (lambda W: N // W, 1)"
        )
    return int(float(size))


def sizes(*given: Size) -> tuple[Size, ...]:
    return tuple(size if callable(size) else as_size(size) for size in given)


def evaluate(size: Size, configuration: Configuration) -> int:
    if not callable(size):
        return as_size(size)
    if any(taken.kind == taken.VAR_KEYWORD for taken in inspect.signature(size).parameters.values()):
        return as_size(size(**configuration))
    names = argument_names(size, configuration)
    if unknown := [name for name in names if name not in configuration]:
        raise ValueError(
            f"a launch size takes the unknown name {unknown[0]}; the parameters are {list(configuration)}"
        )
    return as_size(size(**{name: configuration[name] for name in names}))


class DeviceCost(ProcessCost):
    """The cost is the mean time of a launch in nanoseconds. Each parameter is a macro of the source."""

    _language: _native.Language
    _size_setters: str

    def __init__(self, kernel: Kernel | str) -> None:
        self._kernel = Kernel(kernel) if isinstance(kernel, str) else kernel
        self._platform = self._device = self._warmups = 0
        self._runs = 1
        self._arguments: tuple[Argument, ...] = ()
        self._outer: tuple[Size, ...] = ()
        self._inner: tuple[Size, ...] = ()
        self._golds: list[tuple[int, Gold, Comparator]] = []
        self._checks: list[Check] = []
        self._timeout: timedelta | None = None
        self._abort_on_wrong_result = self._abort_on_error = False
        self._silent = True
        self._log_file: Path | None = None
        self._loaded: _native.LoadedKernel | None = None
        self._loaded_timeout: timedelta | None = None

    def device_id(self, device_id: int) -> Self:
        self._device = as_count("device_id", device_id, 0, LARGEST_INT)
        return self._changed()

    def kernel_args(self, *kernel_args: Argument) -> Self:
        """NumPy arrays, in C order, and scalars. Each launch starts from these contents afresh."""
        for index, argument in enumerate(kernel_args):
            if not isinstance(argument, np.ndarray | np.generic) or argument.dtype.hasobject:
                raise TypeError(
                    f"kernel argument {index} must be a NumPy array or a scalar with a size, "
                    f"such as np.int32(4), not a {type(argument).__name__}"
                )
        self._arguments = kernel_args
        return self._changed()

    inputs = kernel_args

    def check_result(
        self, index: int, gold_data_or_callable: Gold, comparator: Comparator = equality
    ) -> Self:
        """A callable gets the kernel's arguments, once. The comparator gets a result and its gold value."""
        self._golds.append((index, gold_data_or_callable, comparator))
        return self._changed()

    def warmups(self, warmups: int) -> Self:
        self._warmups = as_count("warmups", warmups, 0, LARGEST_INT)
        return self._changed()

    def evaluations(self, evaluations: int) -> Self:
        self._runs = as_count("evaluations", evaluations, 1, LARGEST_INT)
        return self._changed()

    def timeout(self, limit: Time) -> Self:
        """For compiling and all launches of one configuration. The default is the tuner's, or a minute."""
        self._timeout = as_timeout(limit)
        return self

    def abort_on_invalid_results(self, abort_on_invalid_results: bool = True) -> Self:
        self._abort_on_wrong_result = abort_on_invalid_results
        return self

    def silent(self, silent: bool) -> Self:
        """Unless silent, as it is by default, it says why a configuration is invalid."""
        self._silent = silent
        return self

    def log_file(self, log_file_path: str | PathLike[str]) -> Self:
        """A CSV file, which gets a row for each evaluation."""
        check_not_checkpoint(Path(log_file_path))
        self._log_file = Path(log_file_path).resolve()
        return self

    def _meaning(self) -> str:
        return "kernel time in nanoseconds"

    def _changed(self) -> Self:
        self._loaded = None
        return self

    def _load(self, timeout: timedelta | None) -> _native.LoadedKernel:
        kernel = _native.DeviceKernel()
        kernel.language, kernel.platform, kernel.device = self._language, self._platform, self._device
        kernel.source, kernel.name, kernel.flags = (
            self._kernel.source,
            self._kernel.name,
            list(self._kernel.flags),
        )
        kernel.warmups, kernel.runs, kernel.timeout = self._warmups, self._runs, timeout or kernel.timeout
        for argument in self._arguments:
            kernel.add_argument(argument.tobytes("C"), isinstance(argument, np.generic))
        self._checks = [Check.of(self._arguments, *gold) for gold in self._golds]
        return _native.LoadedKernel(kernel, sorted({check.index for check in self._checks}))

    def _difference(self, index: int, contents: bytes) -> str:
        differences = (check.difference(contents) for check in self._checks if check.index == index)
        return next(filter(None, differences), "")

    def _measure(self, configuration: Configuration, tuner_timeout: timedelta | None) -> _native.Outcome:
        if not self._outer or not self._inner:
            raise ValueError(f"the launch has no size: call {self._size_setters}")
        timeout = self._timeout or tuner_timeout
        if self._loaded is None or timeout != self._loaded_timeout:
            self._loaded, self._loaded_timeout = self._load(timeout), timeout
        outer = [evaluate(size, configuration) for size in self._outer]
        inner = [evaluate(size, configuration) for size in self._inner]
        outcome = self._loaded.measure(plain_values(configuration), outer, inner, self._difference)
        self._log(configuration, outcome)
        if outcome.failure is not None:
            wrong = outcome.failure == _native.Failure.WRONG_RESULT
            if self._abort_on_wrong_result if wrong else self._abort_on_error:
                raise Error(outcome.message)
            if not self._silent:
                print(f"{describe(configuration)}: {outcome.message}", file=sys.stderr)
        return outcome

    def _log(self, configuration: Configuration, outcome: _native.Outcome) -> None:
        if self._log_file is None:
            return
        self._log_file.parent.mkdir(parents=True, exist_ok=True)
        with self._log_file.open("a", newline="", encoding="utf-8") as file:
            rows = csv.writer(file)
            if file.tell() == 0:
                rows.writerow([*configuration, "nanoseconds", "error"])
            rows.writerow([*configuration.values(), cost_of(outcome), outcome.message])
