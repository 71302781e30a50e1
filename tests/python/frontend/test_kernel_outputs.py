import numpy as np

import loopwright as lw


def test_results_that_are_still_held_are_never_overwritten():
    double = lw.kernel("input X: f32[64]\noutput Y[i < 64] = X[i] * 2")
    views = [double(X=np.full(64, n, np.float32))[:8] for n in range(6)]
    assert [view[0] for view in views] == [0, 2, 4, 6, 8, 10]


def test_the_memory_of_a_dropped_result_is_used_again():
    double = lw.kernel("input X: f32[64]\noutput Y[i < 64] = X[i] * 2")
    x = np.ones(64, np.float32)
    assert len({double(X=x).ctypes.data for _ in range(5)}) == 1
