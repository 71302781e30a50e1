"""Prints the operators' timings as Markdown."""

from statistics import geometric_mean, median

import numpy as np

from bench.common import paired
from bench.operators.cases import Case
from bench.operators.timing import LIBRARIES, OURS, TVM, Timing

# Below this, a time says more about waking threads than about the kernel.
SHORTEST_MS = 0.05

Timings = dict[str, Timing]
Results = dict[Case, Timings]


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def faster_library(timings: Timings) -> Timing:
    return min((timings[name] for name in LIBRARIES), key=lambda timing: median(timing.latencies_ms))


def ratios(peer: Timing, timings: Timings) -> list[float]:
    return [theirs / ours for theirs, ours in zip(peer.latencies_ms, timings[OURS].latencies_ms, strict=True)]


def counts(case: Case, timings: Timings) -> bool:
    """No library has CAP. The library's time decides, so that ours has no say in which cases count."""
    return case.operator != "CAP" and median(faster_library(timings).latencies_ms) >= SHORTEST_MS


def largest_error(timings: Timings) -> float:
    return float(np.max([timing.error for timing in timings.values()]))


def microseconds(timing: Timing) -> str:
    return f"{median(timing.latencies_ms) * 1e3:,.0f}"


def with_range(values: list[float]) -> str:
    return f"{median(values):.2f}x ({min(values):.2f}-{max(values):.2f})"


def mean(values: list[float]) -> str:
    return f"{geometric_mean(values):.2f}x" if values else "-"


def cases_table(results: Results) -> str:
    rows = [["Case", *(f"{name} µs" for name in [*LIBRARIES, OURS]), "Over the faster (range)", "Error"]]
    for case, timings in results.items():
        error = largest_error(timings)
        rows.append(
            [
                case.name + ("" if counts(case, timings) else " †"),
                *(f"{microseconds(timings[name])} ({timings[name].facts['form']})" for name in LIBRARIES),
                microseconds(timings[OURS]),
                with_range(ratios(faster_library(timings), timings)),
                f"{error:.0e}" + ("" if error <= paired.TOLERANCE else " WRONG"),
            ]
        )
    return markdown(rows)


def means_table(results: Results) -> str:
    def row(title: str, cases: list[Case]) -> list[str]:
        counted = [speed_ups[case] for case in cases if counts(case, results[case])]
        every = [speed_ups[case] for case in cases]
        return [title, f"{len(counted)} of {len(cases)}", mean(counted), mean(every)]

    speed_ups = {case: median(ratios(faster_library(timings), timings)) for case, timings in results.items()}
    rows = [["Operator", "Cases counted", "Geometric mean", "With those marked †"]]
    for operator in dict.fromkeys(case.operator for case in results):
        rows.append(row(operator, [case for case in results if case.operator == operator]))
    return markdown([*rows, row("All", list(results))])


def tvm_table(results: Results) -> str:
    rows = [["Case", f"{TVM} µs", "Its tuning", f"{OURS} µs", "Our tuning", f"Over {TVM} (range)"]]
    for case, timings in results.items():
        row = [case.name]
        for timing in (timings[TVM], timings[OURS]):
            row += [microseconds(timing), "{trials} trials, {seconds:.0f} s".format(**timing.facts)]
        rows.append([*row, with_range(ratios(timings[TVM], timings))])
    overall = mean([median(ratios(timings[TVM], timings)) for timings in results.values()])
    return markdown([*rows, ["Geometric mean", "", "", "", "", overall]])


def report(results: Results, seconds: float, method: paired.Method) -> str:
    tables = [cases_table(results), means_table(results)]
    if with_tvm := {case: timings for case, timings in results.items() if TVM in timings}:
        tables.append(tvm_table(with_tvm))
    versions = {
        name: timings[name].facts["version"]
        for timings in results.values()
        for name in timings
        if name != OURS
    }
    return "\n".join(tables) + (
        f"\n{paired.processor_name()}; threads: {method.threads}; tuning: {seconds:g} s a case; "
        f"{'; '.join(f'{name} {version}' for name, version in versions.items())}.\n"
        f"A ratio is the peer's time over ours: the median and range of {method.rounds} paired rounds.\n"
        f"† Not counted: CAP, and cases that take the faster library under {SHORTEST_MS * 1e3:g} µs.\n"
        f"Error is the largest of any contender, as a share of ONNX Runtime's largest output."
    )
