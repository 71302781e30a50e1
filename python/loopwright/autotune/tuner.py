"""The tuner."""

import operator
import weakref
from collections.abc import ItemsView, KeysView, ValuesView
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ._arguments import Time, as_timeout
from ._generation import dependencies_first
from ._json import check_not_checkpoint
from ._outcomes import ProcessCost
from ._run import CostFunction, Run, Settings
from .abort_conditions import Evaluations
from .abort_conditions.abort_condition import AbortCondition, checked
from .search_space import SearchSpace
from .search_techniques import ModelGuided
from .search_techniques._adapter import AnyTechnique, checked_technique
from .tp import TP
from .tuning_data import Configuration, CostFunctionError, TuningData

__all__ = ["Tuner", "TuningResult"]


class TuningResult(tuple[Any, Any, TuningData]):
    """The best configuration, its cost and the tuning data. By name, it answers as that configuration."""

    def __getitem__(self, item: Any) -> Any:
        return self._configuration[item] if isinstance(item, str) else super().__getitem__(item)

    def __contains__(self, item: object) -> bool:
        return item in self._configuration if isinstance(item, str) else super().__contains__(item)

    def get(self, name: str, default: Any = None) -> Any:
        return self._configuration.get(name, default)

    def keys(self) -> KeysView[str]:
        return self._configuration.keys()

    def values(self) -> ValuesView[Any]:
        return self._configuration.values()

    def items(self) -> ItemsView[str, Any]:
        return self._configuration.items()

    @property
    def _configuration(self) -> Configuration:
        return self[0] or {}


class Tuner:
    """Each setter returns the tuner. A new space, technique, seed or checkpoint begins a new run."""

    def __init__(self) -> None:
        self._settings = Settings(ModelGuided())
        self._tps: tuple[TP, ...] = ()
        self._space: SearchSpace | None = None
        self._run: Run | None = None
        # Alive while `make_step` has a run open. It writes that run's log at the latest when Python exits.
        self._stepping: weakref.finalize[[], Tuner] | None = None

    def tuning_parameters(self, *tps: TP) -> Self:
        dependencies_first(tps)
        self._end_stepping()
        self._tps, self._space = tps, None
        return self

    def search_space(self, search_space: SearchSpace) -> Self:
        if not isinstance(search_space, SearchSpace):
            raise TypeError(f"expected a SearchSpace, not {search_space!r}")
        self._end_stepping()
        self._tps, self._space = (), search_space
        return self

    def search_technique(self, search_technique: AnyTechnique) -> Self:
        self._end_stepping()
        self._settings.technique = checked_technique(search_technique)
        return self

    def seed(self, seed: int) -> Self:
        """For the built-in techniques. Without it, each run draws a seed from Python's `random`."""
        self._end_stepping()
        self._settings.seed = operator.index(seed) % 2**64
        return self

    def verbosity(self, verbosity: int) -> Self:
        """0 is silent, 1 gives the result, 2 adds progress, and 3 every evaluation."""
        self._settings.verbosity = operator.index(verbosity)
        return self

    def silent(self, silent: bool) -> Self:
        return self.verbosity(0 if silent else 2)

    def log_file(self, log_file: str | PathLike[str]) -> Self:
        """The tuning data as JSON, written at the start, every five minutes, and at any kind of end."""
        check_not_checkpoint(Path(log_file))
        self._settings.log_file = Path(log_file).resolve()
        return self

    def checkpoint(self, path: str | PathLike[str]) -> Self:
        """Each evaluation is added to this file as it ends, and a run resumes from what the file holds."""
        self._end_stepping()
        self._settings.checkpoint = Path(path).resolve()
        return self

    def timeout(self, limit: Time) -> Self:
        """An evaluation that takes longer is interrupted and counts as invalid."""
        self._settings.timeout = as_timeout(limit)
        return self

    def tune(
        self, cost_function: CostFunction, abort_condition: AbortCondition | None = None
    ) -> TuningResult:
        """Runs until the condition is met, every configuration is measured, or Ctrl-C is pressed.

        It continues a run that `make_step` has open.
        """
        if abort_condition is not None:
            checked(abort_condition)
        if self._stepping is None:
            run = self._start(cost_function)
        else:
            run = self._last_run()
            self._stepping.detach()
            self._stepping = None
        run.tune(
            cost_function,
            Evaluations(run.space.constrained_size) if abort_condition is None else abort_condition,
        )
        data = run.data
        return TuningResult((data.configuration_of_min_cost(), data.min_cost(), data))

    def make_step(self, cost_function: CostFunction) -> None:
        """Measures one new configuration. When none is left it runs the best, for the work that it does."""
        if self._stepping is None or self._run is None:
            self._run = self._start(cost_function)
            self._run.write_log()
            self._stepping = weakref.finalize(self, self._run.close)
        run = self._run
        if not run.step(cost_function) and (best := run.data.configuration_of_min_cost()) is not None:
            with suppress(CostFunctionError):
                run.call(cost_function, best)

    def get_tuning_data(self) -> TuningData:
        """Of the run in progress or the last one, even if an exception ended it."""
        return self._last_run().data

    def flush_log(self) -> None:
        self._last_run().write_log()

    def _last_run(self) -> Run:
        if self._run is None:
            raise ValueError("there is no tuning run yet: call tune() or make_step() first")
        return self._run

    def _end_stepping(self) -> None:
        if self._stepping is not None:
            self._stepping()
            self._stepping = None

    def _start(self, cost_function: CostFunction) -> Run:
        settings = self._settings
        if not callable(cost_function):
            raise TypeError(f"a cost function must be callable, not {cost_function!r}")
        if self._space is None and not self._tps:
            raise ValueError("there is nothing to tune: call tuning_parameters() or search_space() first")
        if settings.log_file is not None and settings.log_file == settings.checkpoint:
            raise ValueError("log_file() would overwrite the checkpoint: give them different files")
        if settings.log_file is not None:
            check_not_checkpoint(settings.log_file)
        space = self._space or SearchSpace(*self._tps, verbosity=settings.verbosity)
        meaning = cost_function._meaning() if isinstance(cost_function, ProcessCost) else ""
        self._run = Run(space, settings, meaning)
        return self._run
