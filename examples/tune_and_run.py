"""Tunes matmul.lw, runs it, and checks the result with NumPy."""

from pathlib import Path

import numpy as np

import loopwright as lw

model = Path(__file__).with_name("matmul.lw")

result = lw.tune(model, trials=20)
print(f"{result.latency_ms_before:.2f} ms before, {result.latency_ms_after:.2f} ms after")

a, b = np.random.default_rng(0).standard_normal((2, 512, 512), dtype=np.float32)
session = lw.InferenceSession(model)
(c,) = session.run(None, {"A": a, "B": b})
np.testing.assert_allclose(c, a @ b, atol=1e-3)
print("The result matches NumPy's.")
