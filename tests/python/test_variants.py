import numpy as np
import pytest

import loopwright as lw

CONVOLUTION = """
input X: f32[34, 16]
const W: f32[3, 16, 16]
output Y[x < 32, f < 16] = sum(r < 3, c < 16) X[x + r, c] * W[r, c, f]
"""


@pytest.mark.parametrize("name", ["winograd4", "winograd6"])
def test_a_schedule_names_its_variant(name):
    random = np.random.default_rng(1)
    x, w = random.random((34, 16), np.float32), random.random((3, 16, 16), np.float32)
    kernel = lw.kernel(CONVOLUTION, schedule=f"# tuned\r\nvariant {name}\r\nunroll t2.k0\r\n")
    np.testing.assert_allclose(kernel(X=x, W=w), sum(x[r : r + 32] @ w[r] for r in range(3)), rtol=1e-4)


def test_a_variant_that_the_kernel_lacks_is_refused():
    with pytest.raises(
        lw.Error, match="the variant strassen, but at these sizes the kernel has only winograd6"
    ):
        lw.kernel(CONVOLUTION, schedule="variant strassen")


def test_a_tuned_schedule_reads_back(tmp_path):
    text = CONVOLUTION.replace("16", "64")
    x, w = np.ones((34, 64), np.float32), np.ones((3, 64, 64), np.float32)
    kernel = lw.kernel(text, db=tmp_path / "records.db")
    kernel.tune(trials=16)
    np.testing.assert_array_equal(lw.kernel(text, schedule=kernel.schedule)(X=x, W=w), kernel(X=x, W=w))
