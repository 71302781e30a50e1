"""The conditions under which networks are compared."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bench.common import lineup
from bench.common.paired import Entry
from bench.models import catalog

ON_ONE_THREAD = ", 1 thread"
BESIDE_BUSY_CORE = ", busy core"


def untuned_pair(chosen: list[Entry]) -> list[Entry]:
    """Schedules are tuned for one shape and one number of threads, so the other conditions go untuned."""
    return [lineup.ONNX_RUNTIME, lineup.UNTUNED]


def also_on_one_thread(chosen: list[Entry]) -> list[Entry]:
    pair = untuned_pair(chosen)
    return pair + [Entry(entry.name + ON_ONE_THREAD, entry.settings | {"threads": 1}) for entry in pair]


def also_disturbed(chosen: list[Entry]) -> list[Entry]:
    pair = untuned_pair(chosen)
    return pair + [replace(entry, name=entry.name + BESIDE_BUSY_CORE, disturbed=True) for entry in pair]


def without_other_peers(chosen: list[Entry]) -> list[Entry]:
    return untuned_pair(chosen) + [entry for entry in chosen if entry.name == lineup.TUNED]


@dataclass(frozen=True)
class Scenario:
    name: str
    default_networks: list[str]
    # Its contenders, given those that the user chose.
    entries: Callable[[list[Entry]], list[Entry]]
    # Makes a network's name that of the file to run.
    suffix: str = ""
    timed: bool = True


STANDARD = Scenario("standard", catalog.TENSET, list)
BATCH_8 = Scenario("batch-8", catalog.TYPICAL, untuned_pair, suffix=catalog.BATCH_8)
ONE_THREAD = Scenario("one-thread", catalog.TYPICAL, also_on_one_thread)
BUSY_CORE = Scenario("busy-core", catalog.TYPICAL, also_disturbed)
ACCURACY = Scenario("accuracy", catalog.PRETRAINED, without_other_peers, timed=False)

SCENARIOS = {scenario.name: scenario for scenario in (STANDARD, BATCH_8, ONE_THREAD, BUSY_CORE, ACCURACY)}
