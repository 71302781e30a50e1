"""Caps on a kernel's scratch memory and code size."""

from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from command import call, error_of, json_of

# The first point keeps all of T, 64 kB; the second keeps one row, and computes each 16 times.
STAGED = """input A: f32[64, 256]
T[i < 64, j < 256] = exp(A[i, j])
output B[r < 16, i < 64, j < 256] = T[i, j] + T[i, 255 - j]

schedule:
hole Rows in 0..1
compute T at B.i when Rows == 1
"""


@pytest.fixture
def staged():
    Path("staged.lw").write_text(STAGED)
    return "staged.lw"


def test_a_slower_schedule_wins_if_only_it_keeps_the_cap(staged):
    refusal = error_of("bench", staged, "--max-scratch", "16k", "--db", "t.db", "--time", "1ms")
    assert "staged needs 65536 bytes of scratch memory, over the cap of 16384" in refusal

    result = json_of("tune", staged, "--max-scratch", "16k", "--db", "t.db", "--trials", "5")
    assert result["warnings"] == []
    assert "compute T" in result["winners"][0]["schedule"]
    assert json_of("verify", staged, "--max-scratch", "16 KiB", "--db", "t.db")["matches"]
    lw.InferenceSession(staged, db="t.db", max_scratch_bytes=16384)

    [task] = json_of("db", "list", "--db", "t.db")["tasks"]
    assert task["target"].endswith("/scratch=16384")
    assert not json_of("show", staged, "--db", "t.db")["tasks"][0]["tuned"]


def test_a_cap_that_nothing_keeps_is_reported(staged):
    with pytest.warns(RuntimeWarning, match="staged has .* bytes of code, over the cap of 8"):
        result = lw.tune(staged, trials=5, db="t.db", max_code_bytes=8, progress=False)
    assert result.failed_trials == result.trials == 1


def test_a_capped_kernel_can_be_tuned_before_its_first_use():
    kernel = lw.kernel(STAGED, db="t.db", max_scratch_bytes=16384)
    a = np.zeros((64, 256), np.float32)
    with pytest.raises(lw.Error, match="over the cap"):
        kernel(a)
    kernel.tune(trials=5, progress=False)
    np.testing.assert_allclose(kernel(a), 2, rtol=1e-6)


@pytest.mark.parametrize("size", ["-1", "lots", "1x", "nan", "1e30g", ""])
def test_a_senseless_size_is_bad_usage(staged, size):
    result = call("show", staged, f"--max-code={size}")
    assert result.returncode == 2
    assert "--max-code" in result.stderr


def test_a_senseless_cap_is_refused_in_python(staged):
    with pytest.raises(lw.Error, match="cannot cap code at -1 bytes"):
        lw.InferenceSession(staged, max_code_bytes=-1)
    with pytest.raises(TypeError, match="max_scratch_bytes must be an integer"):
        lw.InferenceSession(staged, max_scratch_bytes="64k")
