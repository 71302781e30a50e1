"""The benchmark's findings as Markdown: a table for each scenario, with a row for each network."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import distributions
from statistics import geometric_mean, median

import loopwright
from bench.common import lineup
from bench.common.markdown import Row, markdown
from bench.common.paired import TOLERANCE, Comparison, Result, processor_name, shares_of_peak, speed_ups
from bench.common.table import error_text, ratio_text
from bench.networks import scenarios
from bench.networks.progress import Measurement

REFERENCE, UNTUNED = lineup.ONNX_RUNTIME.name, lineup.UNTUNED.name
SHORT_NAMES = {UNTUNED: "Untuned", lineup.TUNED: "Tuned"}
PACKAGES = {REFERENCE: "onnxruntime", lineup.OPENVINO.name: "openvino", lineup.TORCH_COMPILE: "torch"}
LEAST_SHARE_LISTED = 0.02


def versions() -> dict[str, str]:
    """Of Loopwright, and of the peers that are installed."""
    peers = {
        name: found.version for name, package in PACKAGES.items() for found in distributions(name=package)
    }
    return {"Loopwright": loopwright.__version__, **peers}


def span_text(values: Iterable[float]) -> str:
    least, *_, most = sorted([*values] * 2)
    return f"{least:.0f}" if round(least) == round(most) else f"{least:.0f}-{most:.0f}"


def milliseconds(result: Result) -> str:
    return f"{median(result.latencies_ms):.2f}"


def ours(comparison: Comparison) -> list[Result]:
    """The tuned one comes last."""
    return [result for result in comparison.results if result.name.startswith(tuple(SHORT_NAMES))]


def largest_error(comparison: Comparison) -> str:
    errors = [result.error for result in ours(comparison)]
    return error_text(next((error for error in errors if not error <= TOLERANCE), max(errors)))


def leads(comparison: Comparison) -> dict[str, list[float]]:
    """Our speed-ups in each round, under their headings."""
    peers = [result for result in comparison.results if result.name in lineup.PEERS]
    found = {
        f"{SHORT_NAMES[our.name]} over {REFERENCE}": speed_ups(our, peers[0]) for our in ours(comparison)[-1:]
    }
    if len(peers) > 1:
        for our in ours(comparison):
            over_each = [speed_ups(our, peer) for peer in peers]
            found[f"{SHORT_NAMES[our.name]} over the fastest peer"] = min(over_each, key=median)
    results = comparison.by_name
    for name, heading in ((lineup.TUNED, "Tuned over untuned"), (lineup.CONTROL.name, "Control")):
        if {name, UNTUNED} <= results.keys():
            found[heading] = speed_ups(results[name], results[UNTUNED])
    return found


def standard_row(comparison: Comparison) -> Row:
    return {
        **{
            f"{SHORT_NAMES.get(r.name, r.name)} ms": milliseconds(r)
            for r in comparison.results
            if r.name != lineup.CONTROL.name
        },
        **{heading: ratio_text(ratios) for heading, ratios in leads(comparison).items()},
        "Of FMA peak": f"{median(shares_of_peak(comparison, ours(comparison)[-1])):.0%}",
    }


def overall_rows(comparisons: Sequence[Comparison]) -> list[Row]:
    """Only of the networks whose outputs are right, and of the speed-ups that all of those have."""
    each = [leads(comparison) for comparison in comparisons if comparison.outputs_match]
    if not each:
        return []
    shared = [heading for heading in each[0] if all(heading in network for network in each)]
    medians = {heading: [median(network[heading]) for network in each] for heading in shared}
    return [
        {"Network": f"Geometric mean of {len(each)}"}
        | {name: f"{geometric_mean(of):.2f}x" for name, of in medians.items()},
        {"Network": "Lowest"} | {name: f"{min(of):.2f}x" for name, of in medians.items()},
    ]


def pair_cells(theirs: Result, our: Result) -> Row:
    return {
        f"{REFERENCE} ms": milliseconds(theirs),
        "Untuned ms": milliseconds(our),
        f"Over {REFERENCE}": ratio_text(speed_ups(our, theirs)),
    }


def paired_conditions_row(comparison: Comparison, suffix: str, heading: str) -> Row:
    """The pair under the condition that `suffix` names, and how much longer each takes there."""
    results = comparison.by_name
    slowdowns = {name: speed_ups(results[name], results[name + suffix]) for name in (UNTUNED, REFERENCE)}
    return pair_cells(results[REFERENCE + suffix], results[UNTUNED + suffix]) | {
        f"{heading}: Loopwright": ratio_text(slowdowns[UNTUNED]),
        f"{heading}: {REFERENCE}": ratio_text(slowdowns[REFERENCE]),
    }


def parts_text(measurement: Measurement) -> str:
    total = sum(part.latency_ms for part in measurement.parts)
    return ", ".join(
        f"{part.name} {part.latency_ms / total:.0%} ({part.gflops:.0f})"
        for part in measurement.parts
        if part.latency_ms >= LEAST_SHARE_LISTED * total
    )


def footer(measurements: Sequence[Measurement], threads: int) -> str:
    comparisons = [measurement.comparison for measurement in measurements]
    peaks = [peak for comparison in comparisons for peak in comparison.peaks_gflops]
    tunings = [measurement.tuning_seconds for measurement in measurements if measurement.tuning_seconds]
    facts = [processor_name(), f"threads: {threads}"]
    if peaks:
        facts.append(f"FMA peak {median(peaks):.0f} GFLOP/s ({span_text(peaks)})")
        facts.append(
            f"paired rounds: {span_text(len(c.peaks_gflops) for c in comparisons if c.peaks_gflops)}"
        )
    if tunings:
        facts.append(f"tuning: {span_text(tunings)} s a network")
    present = {name for comparison in comparisons for name in comparison.by_name}
    facts += [f"{name} {number}" for name, number in versions().items() if name in {"Loopwright", *present}]
    return (
        f"{'; '.join(facts)}.\n"
        "A ratio is the median and range over the rounds.\n"
        f"Error is a share of {REFERENCE}'s largest output, and may be {TOLERANCE:g} at most."
    )


def report(found: Mapping[str, Sequence[Measurement]], threads: int) -> str:
    """`found` has the measurements of each scenario, by its name."""
    layouts: dict[str, tuple[str, Callable[[Comparison], Row]]] = {
        scenarios.STANDARD.name: ("Networks", standard_row),
        scenarios.BATCH_8.name: ("Batch 8", lambda comparison: pair_cells(*comparison.results)),
        scenarios.ONE_THREAD.name: (
            "One thread",
            lambda c: paired_conditions_row(c, scenarios.ON_ONE_THREAD, f"{threads} threads over 1"),
        ),
        scenarios.BUSY_CORE.name: (
            "Beside a busy process on one core",
            lambda c: paired_conditions_row(c, scenarios.BESIDE_BUSY_CORE, "Slower than idle"),
        ),
        scenarios.ACCURACY.name: ("Accuracy", lambda comparison: {}),
    }
    sections = []
    for scenario, measurements in found.items():
        title, cells = layouts[scenario]
        comparisons = [measurement.comparison for measurement in measurements]
        rows = [{"Network": c.name, **cells(c), "Error": largest_error(c)} for c in comparisons]
        if scenario == scenarios.STANDARD.name:
            rows += overall_rows(comparisons)
        sections.append(f"## {title}\n\n{markdown(rows)}")

    everything = [measurement for measurements in found.values() for measurement in measurements]
    heading = "Share of the time (GFLOP/s)"
    if rows := [{"Network": m.comparison.name, heading: parts_text(m)} for m in everything if m.parts]:
        sections.append(f"## Where the time goes\n\n{markdown(rows)}")
    return "\n\n".join([*sections, footer(everything, threads)])
