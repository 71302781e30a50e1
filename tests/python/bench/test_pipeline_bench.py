import math
from dataclasses import replace

from bench.common.paired import Result
from bench.pipelines.table import Measurement, tables


def timed(name, *latencies_ms, error=0.0):
    return Result(name, 0, error, latencies_ms=list(latencies_ms))


def test_the_tables_pair_each_round_with_the_fastest_peers():
    first = Measurement(
        "a",
        tolerance=1e-4,
        peers=[timed("C", 1, 9, 9), timed("Halide", 2, 8, 6, error=1e-4)],
        untuned=timed("untuned", 2, 4, 2),
        rewrites=[timed("a__other.lw", 3, 6, 4)],
    )
    second = Measurement("b", 0, [timed("C", 8, 8, 8)], timed("untuned", 1, 1, 1))
    assert tables([first, second]).splitlines() == [
        "| Kernel | Loopwright ms | Fastest peer | Its ms | Speed-up, untuned |",
        "| --- | --- | --- | --- | --- |",
        "| a | 2.00 | Halide | 6.00 | 2.00x (1.00-3.00) |",
        "| b | 1.00 | C | 8.00 | 8.00x (8.00-8.00) |",
        "| Geometric mean of 2 |  |  |  | 4.00x |",
        "",
        "| Second wording or hand schedule | ms | Its time over the untuned kernel's |",
        "| --- | --- | --- |",
        "| a__other.lw | 4.00 | 1.50x (1.50-2.00) |",
    ]

    assert tables([replace(second, library=timed("LAPACK", 0.5, 0.5, 0.5))]).splitlines()[-1] == (
        "| b | LAPACK | 0.50 | 0.50x (0.50-0.50) |"
    )

    tuned = [
        replace(first, tuned=timed("tuned", 1, 2, 2), trials_a_second=12.5),
        replace(second, tuned=timed("tuned", 1, 0.5, 8 / 12, error=math.nan), trials_a_second=3),
    ]
    assert tables(tuned).splitlines()[2:5] == [
        "| a | 2.00 | Halide | 6.00 | 2.00x (1.00-3.00) | 3.00x (2.00-4.00) | 12.5 |",
        "| b WRONG | 1.00 | C | 8.00 | 8.00x (8.00-8.00) | 12.00x (8.00-16.00) | 3.0 |",
        "| Geometric mean of 2 |  |  |  | 4.00x | 6.00x |  |",
    ]
