"""The cost of any program."""

from datetime import timedelta
from os import PathLike
from typing import Self

from .. import _native
from .._arguments import Time, as_timeout
from .._outcomes import ProcessCost, plain_values
from ..tuning_data import Configuration

__all__ = ["CostFunction"]


class CostFunction(ProcessCost):
    """The commands go to the shell as they are, with each parameter as an environment variable.

    The cost is the run's wall time in nanoseconds. A command that fails makes the configuration invalid.
    """

    def __init__(self, run_command: str) -> None:
        self._run_command = run_command
        self._compile_command = ""
        self._cost_file: str | PathLike[str] = ""
        self._timeout: timedelta | None = None

    def compile_command(self, compile_command: str) -> Self:
        self._compile_command = compile_command
        return self

    def cost_file(self, cost_file: str | PathLike[str]) -> Self:
        """The run writes its cost there, a number for each objective."""
        self._cost_file = cost_file
        return self

    def timeout(self, limit: Time) -> Self:
        """For each command. The default is the tuner's, or ten minutes."""
        self._timeout = as_timeout(limit)
        return self

    def _measure(self, configuration: Configuration, tuner_timeout: timedelta | None) -> _native.Outcome:
        return _native.run_program(
            plain_values(configuration),
            self._compile_command,
            self._run_command,
            self._cost_file,
            self._timeout or tuner_timeout,
        )
