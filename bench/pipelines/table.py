"""The measurements of the kernels, as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median

from bench.common.markdown import Row, markdown
from bench.common.paired import Result, speed_ups
from bench.common.table import ratio_text


@dataclass(frozen=True)
class Measurement:
    """One kernel's contenders, all timed in the same rounds."""

    name: str
    tolerance: float
    peers: list[Result]
    untuned: Result
    # Its other wordings and hand schedules, each named after its file.
    rewrites: list[Result] = field(default_factory=list)
    tuned: Result | None = None
    trials_a_second: float = 0
    # Code that was tuned by hand for this one problem. It stands beside the peers, not among them.
    library: Result | None = None

    @property
    def fastest_peer(self) -> Result:
        return min(self.peers, key=lambda peer: median(peer.latencies_ms))

    @property
    def speed_ups(self) -> dict[str, list[float]]:
        """Over the fastest peer, by the head of their column."""
        ours = {"Speed-up, untuned": self.untuned, "Speed-up, tuned": self.tuned}
        return {head: speed_ups(result, self.fastest_peer) for head, result in ours.items() if result}

    @property
    def wrong(self) -> list[Result]:
        results = [*self.peers, self.untuned, *self.rewrites, self.tuned, self.library]
        # An error of NaN is wrong too.
        return [result for result in results if result and not result.error <= self.tolerance]


def milliseconds(result: Result) -> str:
    return f"{median(result.latencies_ms):.2f}"


def kernel_row(measurement: Measurement) -> Row:
    row = {
        "Kernel": measurement.name + (" WRONG" if measurement.wrong else ""),
        "Loopwright ms": milliseconds(measurement.untuned),
        "Fastest peer": measurement.fastest_peer.name,
        "Its ms": milliseconds(measurement.fastest_peer),
        **{head: ratio_text(ratios) for head, ratios in measurement.speed_ups.items()},
    }
    if measurement.tuned:
        row["Trials a second"] = f"{measurement.trials_a_second:.1f}"
    return row


def mean_row(measurements: Sequence[Measurement]) -> Row:
    row = {"Kernel": f"Geometric mean of {len(measurements)}"}
    for head in measurements[0].speed_ups:
        row[head] = f"{geometric_mean(median(each.speed_ups[head]) for each in measurements):.2f}x"
    return row


def rewrite_row(rewrite: Result, measurement: Measurement) -> Row:
    return {
        "Second wording or hand schedule": rewrite.name,
        "ms": milliseconds(rewrite),
        "Its time over the untuned kernel's": ratio_text(speed_ups(measurement.untuned, rewrite)),
    }


def library_row(library: Result, measurement: Measurement) -> Row:
    ours = {"Speed-up, untuned": measurement.untuned, "Speed-up, tuned": measurement.tuned}
    return {
        "Kernel": measurement.name,
        "Library": library.name,
        "Its ms": milliseconds(library),
        **{head: ratio_text(speed_ups(result, library)) for head, result in ours.items() if result},
    }


def tables(measurements: Sequence[Measurement]) -> str:
    kernels = [kernel_row(each) for each in measurements]
    if len(measurements) > 1:
        kernels.append(mean_row(measurements))
    rewrites = [rewrite_row(rewrite, each) for each in measurements for rewrite in each.rewrites]
    libraries = [library_row(each.library, each) for each in measurements if each.library]
    return "\n\n".join(markdown(rows) for rows in (kernels, libraries, rewrites) if rows)
