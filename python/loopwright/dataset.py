"""Collecting measured programs, here or on a cluster. The command `loopwright dataset` does the rest."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from os.path import expanduser
from threading import Event

from . import _cluster, _core
from ._options import StrPath, integer, require

__all__ = ["Collected", "collect"]


@dataclass(frozen=True)
class Collected:
    """`tasks` are measured by now, of the `wanted_tasks` of this shard. `programs` counts this call's."""

    tasks: int
    wanted_tasks: int
    programs: int
    seconds: float


def collect(
    folder: StrPath,
    *,
    client: _cluster.Client | None = None,
    tasks: int = 640,
    programs: int = 56,
    held_out_programs: int = 300,
    max_gflop: float = 1,
    shard: tuple[int, int] = (1, 1),
    seed: int = 0,
    threads: int | None = None,
    target: str = "host",
    progress: Callable[[Collected], bool | None] | None = None,
) -> dict[str, Collected]:
    """As `loopwright dataset collect`, for each kind of machine of a Dask `client`, or else for this one.

    Returns the result by kind. `progress` follows the most numerous kind, and may return False to stop.
    """
    cores = 0 if threads is None else integer("threads", threads)
    counts = (
        integer("tasks", tasks),
        integer("programs", programs),
        integer("held_out_programs", held_out_programs),
    )
    require("max_gflop", max_gflop, isinstance(max_gflop, Real), "a number")
    require("shard", shard, isinstance(shard, tuple) and len(shard) == 2, "a pair such as (2, 8)")
    part, parts = (integer("each side of shard", number) for number in shard)
    options = _core.CollectOptions(
        target, cores, *counts, max_gflop, part, parts, integer("seed", seed) % 2**64
    )
    groups, notes = ([], []) if client is None else _cluster.groups_of(client, target, cores)

    def collect_on(group: _cluster.Group | None, stop: Event) -> Collected:
        def go_on(done: int, wanted: int, new: int, seconds: float) -> bool:
            if (
                progress
                and group not in groups[1:]
                and progress(Collected(done, wanted, new, seconds)) is False
            ):
                stop.set()
            return not stop.is_set()

        done, wanted, new, seconds, problems = _core.collect(expanduser(folder), options, go_on, group)
        notes.extend(problems)
        return Collected(done, wanted, new, seconds)

    if groups:
        results = _cluster.on_each(groups, collect_on)
    else:
        results = {_core.describe_hardware(target, cores)[0]: collect_on(None, Event())}
    for note in notes:
        warnings.warn(note, RuntimeWarning, stacklevel=2)
    return results
