"""Adds a derivation rule for recurrences whose columns are independent, and tunes column_sums.lw with it.

The built-in rules leave a recurrence as serial, scalar loops.
"""

from pathlib import Path

import numpy as np

import loopwright as lw


def scan_columns(stage: lw.StageInfo) -> list[str]:
    """Gives each thread strips of columns, which it runs down a few vectors at a time."""
    if not stage.is_recurrence:
        return []
    *rows, columns = stage.spatial_loops
    if any(read.is_own and read.indices[-1] != columns.axis for read in stage.reads):
        return []
    j, width = columns.name, f"vectors * {stage.lanes}"
    return [
        f"""
        hole vectors in {{2, 1, 4}}
        hole strips in {{{stage.threads}, 1, {4 * stage.threads}}}
        split {j} by {width} into {j}.step, {j}.lane
        split {j}.step by {columns.extent - 1} / (strips * {width}) + 1 into {j}.strip, {j}.step
        reorder {j}.strip, {", ".join(row.name for row in rows)}, {j}.step, {j}.lane
        vectorize {j}.lane
        parallel {j}.strip when strips > 1
        """
    ]


model = Path(__file__).with_name("column_sums.lw")

result = lw.tune(model, trials=8, rules=[lw.DerivationRule("scan columns", scan_columns)])
print(f"{result.latency_ms_before:.3f} ms before, {result.latency_ms_after:.3f} ms after")
print(result.rules[0])

# The winner is in the database as schedule text, so a session needs no rule.
x = np.random.default_rng(0).standard_normal((256, 1024), dtype=np.float32)
(sums,) = lw.InferenceSession(model).run(None, {"X": x})
np.testing.assert_allclose(sums, x.cumsum(axis=0), atol=1e-3)
print("The result matches NumPy's.")
