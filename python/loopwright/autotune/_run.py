"""One tuning run: the native tuner, and Python's view of what it finds."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from random import getrandbits
from typing import Any

from . import _native
from ._checkpoint import prepare_checkpoint
from ._json import write_json
from ._outcomes import ProcessCost, cost_of, describe, failed, objectives
from ._progress import Progress
from ._timeout import call_within
from .abort_conditions import AbortCondition
from .search_space import SearchSpace
from .search_techniques._adapter import Adapter, AnyTechnique, native_technique
from .tuning_data import Configuration, CostFunctionError, History, TuningData

CostFunction = Callable[[Configuration], Any]

LOG_PERIOD_SECONDS = 300


@dataclass
class Settings:
    technique: AnyTechnique
    verbosity: int = 2
    seed: int | None = None
    timeout: timedelta | None = None
    log_file: Path | None = None
    checkpoint: Path | None = None


class Run:
    def __init__(self, space: SearchSpace, settings: Settings, cost_meaning: str) -> None:
        if settings.checkpoint is not None:
            prepare_checkpoint(settings.checkpoint, space)
        self.space = space
        self.settings = settings
        self.progress = Progress(settings.verbosity)
        self.data = TuningData(
            [tp.to_json() for tp in space.tps],
            space.constrained_size,
            space.unconstrained_size,
            space.generation_ns,
            settings.technique.to_json(),
            None,
        )
        seed = getrandbits(64) if settings.seed is None else settings.seed
        self.adapters: list[Adapter] = []
        technique = native_technique(settings.technique, space, self.adapters)
        self.tuner = _native.Tuner(space._native, technique, seed, settings.checkpoint or "", cost_meaning)
        self.history = self.data._native = self.tuner.history()
        # The last point and its cost as the function gave it, so that an int stays one.
        self.returned: tuple[list[int], Any] | None = None
        self.logged = time.monotonic()
        self.catch_up()
        if self.data.history:
            self.progress.say(f"resumed {len(self.data.history):,} evaluations from {settings.checkpoint}")

    def call(self, cost_function: CostFunction, configuration: Configuration) -> Any:
        limit = self.settings.timeout
        if limit is None:
            return cost_function(configuration)
        if isinstance(cost_function, ProcessCost):
            return cost_function._cost(configuration, limit)
        return call_within(limit, partial(cost_function, configuration), describe(configuration))

    def measure(self, cost_function: CostFunction, point: list[int]) -> _native.Outcome:
        try:
            cost = self.call(cost_function, self.space._configuration(point))
            outcome = _native.Outcome(objectives(cost))
        except CostFunctionError as error:
            return failed(error)
        except Exception as error:
            error.add_note(f"in the cost function, for {describe(self.space._configuration(point))}")
            raise
        self.returned = point, cost
        return outcome

    def step(self, cost_function: CostFunction) -> bool:
        """False if every configuration has been measured."""
        try:
            stepped = self.tuner.step(partial(self.measure, cost_function))
        except BaseException:
            self.catch_up()
            self.write_log()
            raise
        self.keep_up()
        return stepped

    def tune(self, cost_function: CostFunction, until: AbortCondition) -> None:
        def stop() -> bool:
            self.keep_up()
            self.progress.update(self.data, lambda: until.progress(self.data))
            return bool(until.stop(self.data))

        self.data.abort_condition = until.to_json()
        early = True
        try:
            with suppress(KeyboardInterrupt):
                self.write_log()
                self.tuner.tune(partial(self.measure, cost_function), stop)
                early = False
        finally:
            self.catch_up()
            self.data.terminated_early = early
            self.progress.finish(self.data)
            self.close()

    def keep_up(self) -> None:
        self.catch_up()
        if time.monotonic() - self.logged > LOG_PERIOD_SECONDS:
            self.write_log()

    def catch_up(self) -> None:
        """Copies the new evaluations. If Ctrl-C cuts it short, the next call finishes the job."""
        data, native = self.data, self.space._native
        for index in range(len(data.history), self.history.size()):
            point, outcome, elapsed, timestamp = self.history.evaluation(index)
            cost = cost_of(outcome)
            valid = cost is not None
            if (
                valid
                and self.returned
                and self.returned[0] == point
                and type(self.returned[1]) in (int, tuple)
            ):
                cost = self.returned[1]
            entry = History.Entry(
                timestamp=datetime.fromtimestamp(timestamp),
                timedelta_since_tuning_start=elapsed,
                evaluations=index + 1,
                valid_evaluations=data.number_of_evaluated_valid_configurations + valid,
                configuration=self.space._configuration(point),
                valid=valid,
                cost=cost,
                search_space_coordinates=tuple(native.coordinates_of(point)),
                search_space_index=native.index_of(point),
                message=None if valid else outcome.message,
            )
            if valid and (data.min_cost() is None or outcome.cost < objectives(data.min_cost())):
                data.improvement_history.append(entry)
            data.history.append(entry)
            self.progress.evaluated(entry, outcome.failure == _native.Failure.TIMEOUT)
        data.total_tuning_duration = self.history.elapsed

    def write_log(self) -> None:
        if self.settings.log_file is not None:
            write_json(self.settings.log_file, self.data.to_json())
        self.logged = time.monotonic()

    def close(self) -> None:
        """Lets go of the native tuner, and with it of the lock on the checkpoint."""
        self.history = self.data._native = self.history.copy()
        del self.tuner
        self.write_log()
        for adapter in self.adapters:
            adapter.technique.finalize()
