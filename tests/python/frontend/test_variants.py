import numpy as np
import pytest

import loopwright as lw
from command import call, json_of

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
    with pytest.raises(lw.Error, match=r"the variant strassen, but .* the kernel has only winograd6"):
        lw.kernel(CONVOLUTION, schedule="variant strassen")


def test_a_tuned_schedule_reads_back(tmp_path):
    text = CONVOLUTION.replace("16", "64")
    x, w = np.ones((34, 64), np.float32), np.ones((3, 64, 64), np.float32)
    kernel = lw.kernel(text, db=tmp_path / "records.db")
    kernel.tune(trials=16)
    np.testing.assert_array_equal(lw.kernel(text, schedule=kernel.schedule)(X=x, W=w), kernel(X=x, W=w))


IMAGE_CONVOLUTION = """
input X: f32[30, 30, 32]
const W: f32[3, 3, 32, 32]
output Y[y < 28, x < 28, f < 32] = sum(r < 3, s < 3, c < 32) X[y + r, x + s, c] * W[r, s, c, f]
"""


def operands(weight_step=1 / 1024):
    """Every product and sum of these is exact in f32, so any error shows that a variant ran."""
    random = np.random.default_rng(2)
    x, w = (random.integers(-9, 9, shape).astype(np.float32) for shape in [(30, 30, 32), (3, 3, 32, 32)])
    w *= weight_step
    return x, w, sum(x[r : r + 28, s : s + 28] @ w[r, s] for r in range(3) for s in range(3))


def test_the_default_is_a_variant_and_reads_back():
    x, w, exact = operands()
    kernel = lw.kernel(IMAGE_CONVOLUTION)
    assert kernel.schedule.startswith("variant winograd6")
    assert 0 < np.abs(kernel(X=x, W=w) - exact).max() < 1e-5 * exact.max()
    again = lw.kernel(IMAGE_CONVOLUTION, schedule=kernel.schedule)
    np.testing.assert_array_equal(again(X=x, W=w), kernel(X=x, W=w))


@pytest.mark.parametrize("is_named", [False, True])
def test_a_variant_gives_way_to_hand_made_weights_and_to_a_nan(is_named):
    kernel = lw.kernel(IMAGE_CONVOLUTION)
    if is_named:
        kernel = lw.kernel(IMAGE_CONVOLUTION, schedule=kernel.schedule)
    x, w, exact = operands(weight_step=1)
    np.testing.assert_array_equal(kernel(X=x, W=w), exact)
    x, w, exact = operands()
    x[10, 10, 0] = exact[8:11, 8:11] = np.nan
    np.testing.assert_array_equal(kernel(X=x, W=w), exact)


def test_a_kernel_that_takes_a_root_has_no_variant():
    text = IMAGE_CONVOLUTION.replace("output ", "") + "output R[y < 28, x < 28, f < 32] = sqrt(Y[y, x, f])"
    assert "variant" not in lw.kernel(text).schedule


def test_without_variants_sums_stay_exact_whatever_was_tuned(tmp_path):
    x, w, exact = operands()
    db = tmp_path / "records.db"
    lw.kernel(IMAGE_CONVOLUTION, db=db).tune(trials=4, progress=False)
    kernel = lw.kernel(IMAGE_CONVOLUTION, db=db, variants=False)
    np.testing.assert_array_equal(kernel(X=x, W=w), exact)
    kernel.tune(trials=6, progress=False)
    assert "variant" not in kernel.schedule
    np.testing.assert_array_equal(kernel(X=x, W=w), exact)


def test_the_command_rules_variants_out(tmp_path):
    model = tmp_path / "convolution.lw"
    model.write_text(IMAGE_CONVOLUTION)
    for listing in ("--schedule", "--sketches"):
        assert "winograd" in call("show", model, listing).stdout
        assert "winograd" not in call("show", model, listing, "--no-variants").stdout


def test_variants_must_be_true_or_false():
    with pytest.raises(TypeError, match="variants must be True or False"):
        lw.kernel(CONVOLUTION, variants="no")


def test_a_written_variant_is_shown_and_verified_as_one(tmp_path):
    (tmp_path / "c.lw").write_text(IMAGE_CONVOLUTION)
    schedule = lw.kernel(IMAGE_CONVOLUTION).schedule
    (tmp_path / "s.txt").write_text(schedule)
    assert lw.kernel(IMAGE_CONVOLUTION, schedule=schedule).schedule == schedule
    assert 0 < json_of("verify", "c.lw", "--schedule-file", "s.txt")["error"] < 1e-4
    with pytest.raises(lw.Error, match="give it as a schedule file"):
        lw.kernel(f"{IMAGE_CONVOLUTION}\nschedule:\n{schedule}")
