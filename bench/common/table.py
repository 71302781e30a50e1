"""Prints comparisons as Markdown, with a row for each contender."""

from statistics import median

import onnxruntime

from bench.common.paired import (
    TOLERANCE,
    Comparison,
    Method,
    Result,
    processor_name,
    shares_of_peak,
    speed_ups,
)

COLUMNS = ("Network", "Contender", "ms", "Speed-up (range)", "Of FMA peak", "Error", "Load s", "Memory MB")
WIDTHS = (19, 19, 7, 18, 11, 7, 6, 9)


def line(*cells: str) -> str:
    return "| " + " | ".join(cell.ljust(width) for cell, width in zip(cells, WIDTHS, strict=True)) + " |"


def header() -> str:
    return line(*COLUMNS) + "\n" + line(*("-" * width for width in WIDTHS))


def ratio_text(ratios: list[float]) -> str:
    return f"{median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"


def error_text(error: float) -> str:
    return f"{error:.0e}" + ("" if error <= TOLERANCE else " WRONG")


def row(comparison: Comparison, result: Result) -> str:
    reference = comparison.results[0]
    return line(
        comparison.name if result is reference else "",
        result.name,
        f"{median(result.latencies_ms):.2f}",
        "" if result is reference else ratio_text(speed_ups(result, reference)),
        f"{median(shares_of_peak(comparison, result)):.0%}",
        "" if result is reference else error_text(result.error),
        f"{result.load_seconds:.2f}",
        f"{result.peak_megabytes:.0f}",
    )


def rows(comparison: Comparison) -> str:
    return "\n".join(row(comparison, result) for result in comparison.results)


def footer(comparisons: list[Comparison], method: Method) -> str:
    peaks = [peak for comparison in comparisons for peak in comparison.peaks_gflops]
    return (
        f"\n{processor_name()}; threads: {method.threads}; "
        f"FMA peak {median(peaks):.0f} GFLOP/s ({min(peaks):.0f}-{max(peaks):.0f}); "
        f"ONNX Runtime {onnxruntime.__version__}.\n"
        f"Speed-up is ONNX Runtime's time over ours: the median and range of {method.rounds} paired rounds.\n"
        f"Error is a share of ONNX Runtime's largest output, and may be {TOLERANCE:g} at most."
    )
