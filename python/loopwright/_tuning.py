"""Tuning, and the display of its progress."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from os import PathLike
from os.path import expanduser
from threading import Event

from . import _cluster, _core
from ._objective import Objective, make_goal
from ._options import Dims, Shapes, StrPath, Values, integer, make_options, model_path, require
from ._precision import Samples, TunedPrecision, add_samples, precision_from
from ._rules import DerivationRule, RuleResult, native_rules
from ._status_line import StatusLine, clock_text


@dataclass(frozen=True)
class TuneProgress:
    """`latency_ms` is the best so far, estimated from the kernels' times."""

    seconds: float
    seconds_left: float | None
    trials: int
    latency_ms: float


@dataclass(frozen=True)
class TuneResult:
    """The latencies are summed over the models, with the database as it was and as it is now.

    They are None if tuning was stopped before they were known.
    `winners` has the `name` and the best `schedule` of each kernel with a template.
    `precision` has what was chosen within a tolerance, and `early_end` why the search ended by itself.
    `rules` says what became of each derivation rule that was added.
    After tuning on a cluster, `hardware` has the result for each kind of machine. The trials here are then
    those of all kinds, and the rest is that of the most numerous.
    """

    trials: int
    failed_trials: int
    seconds: float
    latency_ms_before: float | None
    latency_ms_after: float | None
    stopped: bool
    warnings: list[str]
    winners: list[dict[str, str]] = field(default_factory=list)
    rules: list[RuleResult] = field(default_factory=list)
    hardware: dict[str, "TuneResult"] = field(default_factory=dict)
    precision: TunedPrecision | None = None
    early_end: str | None = None


Progress = bool | Callable[[TuneProgress], bool | None]


def status_text(progress: TuneProgress) -> str:
    left = progress.seconds_left
    time = f"{clock_text(progress.seconds)} spent" if left is None else f"{clock_text(left)} left"
    best = f", best {progress.latency_ms:.4g} ms" if progress.latency_ms > 0 else ""
    return f"tuning: {time}, {progress.trials} trials{best}"


def tune(
    models: StrPath | Iterable[StrPath],
    *,
    time: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    db: StrPath | None = None,
    threads: int | None = None,
    dims: Dims | None = None,
    shapes: Shapes | None = None,
    values: Values | None = None,
    target: str = "host",
    schedule_file: StrPath | None = None,
    max_scratch_bytes: int | None = None,
    max_code_bytes: int | None = None,
    variants: bool = True,
    precision: str = "f32",
    tolerance: float | None = None,
    samples: Samples = (),
    objective: Objective = "latency",
    required_ms: Iterable[float] | None = None,
    patience: int | None = None,
    progress: Progress = True,
    rules: Iterable[DerivationRule] = (),
    cost_model: StrPath | None = None,
    client: _cluster.Client | None = None,
) -> TuneResult:
    """Searches for faster schedules, resuming from `db` and recording every trial there.

    It ends after `time` seconds or `trials` trials, whichever is first; with neither, after a minute.
    `progress` turns the display on standard error on or off, or replaces it with a function, which may
    return False to stop. After KeyboardInterrupt every finished trial is in the database.
    With a `tolerance`, it first lowers the precision of layers, while each float output's relative L2 error
    on the `samples` stays within that. A session needs the tolerance too, to use the result.
    `schedule_file` holds a template to search for a .lw file. `rules` add sketches to the built-in ones.
    `max_scratch_bytes` and `max_code_bytes` cap each kernel; a session needs the same caps to use the result.
    `objective` is "latency" (the models' sum), "speedup" (their geometric mean), or a function to minimise of
    the list of their latencies in ms. A model gets no more time once it is within its `required_ms`, nor a
    task after `patience` trials without a gain.
    `cost_model` is a file from `loopwright dataset train` in place of the shipped one, or "none" to learn
    from nothing. With a Dask `client` its workers measure, and each kind of machine among them is tuned for,
    within the limits; `target` and `threads` are then theirs.
    """
    require("models", models, isinstance(models, PathLike | Iterable), "a path or several")
    paths = [models] if isinstance(models, str | bytes | PathLike) else list(models)
    options = make_options(
        db,
        threads,
        target,
        shapes,
        dims,
        schedule_file,
        max_scratch_bytes,
        max_code_bytes,
        variants,
        precision,
        values,
        tolerance,
    )
    goal = make_goal(objective, required_ms, patience)
    goal.cost_model = cost_model_path(cost_model)
    add_samples(goal, samples)
    files = [model_path(path) for path in paths]
    rules = list(rules) if isinstance(rules, Iterator) else rules

    def tune_on(group: _cluster.Group | None, progress: Progress, stop: Event | None = None) -> TuneResult:
        tuner = partial(_core.tune, (files, group), options, goal)
        return run_tuner(tuner, time, trials, seed, progress, rules, stop)

    if client is None:
        return with_warnings(tune_on(None, progress))
    groups, notes = _cluster.groups_of(client, target, threads or 0)
    results = _cluster.on_each(
        groups, lambda group, stop: tune_on(group, group is groups[0] and progress, stop)
    )
    return with_warnings(
        replace(
            results[groups[0].name],
            trials=sum(result.trials for result in results.values()),
            failed_trials=sum(result.failed_trials for result in results.values()),
            warnings=list(
                dict.fromkeys(notes + [note for result in results.values() for note in result.warnings])
            ),
            hardware=results,
        )
    )


def cost_model_path(cost_model: StrPath | None) -> str:
    require("cost_model", cost_model, isinstance(cost_model, str | PathLike | None), "a path")
    return expanduser(cost_model or "")


def with_warnings(result: TuneResult) -> TuneResult:
    for warning in result.warnings:
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    return result


def run_tuner(
    tuner: Callable[..., "_core.TuneFields"],
    time: float | None,
    trials: int | None,
    seed: int,
    progress: Progress,
    rules: Iterable[DerivationRule],
    stop: Event | None = None,
) -> TuneResult:
    """Tuners that share `stop` stop together."""
    stop = stop or Event()
    require("time", time, time is None or isinstance(time, Real), "a number of seconds")
    require(
        "progress", progress, not progress or progress is True or callable(progress), "a bool or a function"
    )
    trials = None if trials is None else integer("trials", trials)
    seed = integer("seed", seed)
    line = StatusLine(shown=progress is True)

    def show(now: TuneProgress) -> None:
        has_first_latency = now.latency_ms > 0 and "best" not in line.text
        if has_first_latency or line.is_due():
            line.show(status_text(now))

    listener = show if progress is True else progress

    # Also with no listener, since Python acts on Ctrl-C only while Python code runs.
    def go_on(seconds: float, seconds_left: float | None, trials: int, latency_ms: float) -> bool:
        if listener and listener(TuneProgress(seconds, seconds_left, trials, latency_ms)) is False:
            stop.set()
        return not stop.is_set()

    with line, native_rules(rules) as native:
        done, failed, seconds, before, after, stopped, notes, winners, by_rule, precision, early_end = tuner(
            time, trials, seed, go_on, native
        )
    tallies = [RuleResult(*rule) for rule in by_rule]
    return TuneResult(
        done,
        failed,
        seconds,
        before or None,
        after or None,
        stopped,
        notes,
        winners,
        tallies,
        precision=precision_from(precision),
        early_end=early_end or None,
    )
