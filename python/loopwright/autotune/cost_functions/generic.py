"""The cost of any program."""

from datetime import timedelta
from os import PathLike, fspath
from typing import Self

from .. import _native
from .._arguments import Time, as_timeout
from .._outcomes import ProcessCost
from ..tuning_data import Configuration

__all__ = ["CostFunction"]


def as_command(role: str, command: object) -> str:
    if not isinstance(command, str | PathLike):
        hint = "; shlex.join makes one of a list" if isinstance(command, list | tuple) else ""
        raise TypeError(f"{role} must be a string for the shell, not {command!r}{hint}")
    return str(fspath(command))


class CostFunction(ProcessCost):
    """The commands go to the shell as they are, with each parameter as an environment variable.

    The cost is the run's wall time in nanoseconds. A command that fails makes the configuration invalid.
    """

    def __init__(self, run_command: str) -> None:
        self._run_command = as_command("the run command", run_command)
        self._compile_command = ""
        self._cost_file: str | PathLike[str] = ""
        self._timeout: timedelta | None = None
        self._loaded: tuple[object, _native.LoadedProgram] | None = None

    def compile_command(self, compile_command: str) -> Self:
        self._compile_command = as_command("the compile command", compile_command)
        return self

    def cost_file(self, cost_file: str | PathLike[str]) -> Self:
        """The run writes its cost there, a number for each objective."""
        self._cost_file = fspath(cost_file)
        return self

    def timeout(self, limit: Time) -> Self:
        """For each command. The default is the tuner's, or ten minutes."""
        self._timeout = as_timeout(limit)
        return self

    def _meaning(self) -> str:
        return "read from a cost file" if self._cost_file else "wall time in nanoseconds"

    def _measure(self, configuration: Configuration, tuner_timeout: timedelta | None) -> _native.Outcome:
        program = self._compile_command, self._run_command, self._cost_file, self._timeout or tuner_timeout
        if self._loaded is None or self._loaded[0] != program:
            self._loaded = program, _native.LoadedProgram(*program)
        # As in pyATF, a bool is True or False.
        return self._loaded[1].measure({name: str(value) for name, value in configuration.items()})
