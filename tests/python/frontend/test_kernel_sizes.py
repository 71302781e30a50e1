"""Kernels as functions: sizes from the arguments, and `out=`."""

from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from command import error_of, json_of

PRODUCT = """
size M = 5, K = 7, N
input A: f32[M, K]
input B: f32[K, N]
output C[i < M, j < N] = sum(k < K) A[i, k] * B[k, j]
"""
SCAN = "size N\ninput X: i64[N]\noutput P[i < N]: i64 = select(i > 0, P[i - 1], 0) + X[i]"


def whole(*shape):
    return np.random.default_rng(sum(shape)).integers(-9, 9, shape).astype(np.float32)


def test_the_arguments_decide_the_sizes():
    product = lw.kernel(PRODUCT)
    for m, k, n in [(5, 7, 3), (5, 7, 40), (2, 33, 1), (19, 1, 17), (20, 2, 18), (5, 7, 3)]:
        a, b = whole(m, k), whole(k, n)
        np.testing.assert_array_equal(product(a, b), a @ b, strict=True)


def test_a_recurrence_takes_any_length():
    scan = lw.kernel(SCAN)
    for n in (1, 9, 100, 3, 1000):
        np.testing.assert_array_equal(scan(np.arange(n)), np.arange(n).cumsum())


def test_a_size_is_found_from_an_extent_that_adds_to_it():
    steps = lw.kernel("size N\ninput X: i64[N + 1]\noutput D[i < N] = X[i + 1] - X[i]")
    for n in (2, 5, 30, 7):
        np.testing.assert_array_equal(steps(np.arange(n) ** 2), np.diff(np.arange(n) ** 2))


def test_a_declared_range_serves_every_size_in_it():
    product = lw.kernel(PRODUCT, dims={"N": (1, 64)})
    for n in (1, 17, 64):
        np.testing.assert_array_equal(product(whole(5, 7), whole(7, n)), whole(5, 7) @ whole(7, n))


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("Y[i < N, j < N - i] = X[i + j]", lambda x: np.array([[*x[i:], *[0] * i] for i in range(len(x))])),
        ("Y[i < N, j < i] = X[j]", lambda x: np.tril(np.tile(x, (len(x), 1)), -1)[:, :-1]),
        ("Y[t < N] = sum(k < min(4, t + 1)) X[t - k]", lambda x: np.convolve(x, [1] * 4)[: len(x)]),
        ("Y[] = sum(2 <= k < N) X[k]", lambda x: x[2:].sum()),
        ("Y[i < N] = X[N - 1 - i]", lambda x: x[::-1]),
        ("Y[i < N] = X[(i + 1) % N]", lambda x: np.roll(x, -1)),
        (
            "Y[i < N] = X[min(i + 1, N - 1)] + X[i / 2]",
            lambda x: np.append(x[1:], x[-1]) + x.repeat(2)[: len(x)],
        ),
    ],
)
def test_open_sizes_give_the_shapes_and_values_of_fixed_ones(text, reference):
    for dims in ({"N": (1, 40)}, {"N": 3}):
        function = lw.kernel(f"size N = 8\ninput X: i64[N]\noutput {text}", dims=dims)
        for n in (3,) if dims["N"] == 3 else (5, 3, 1, 40):
            x = np.arange(n) ** 2 + 1
            np.testing.assert_array_equal(function(x), reference(x), strict=True)


def test_a_size_has_a_range_even_if_only_a_sum_names_it():
    steps = lw.kernel("size N\ninput X: i64[N + 1]\noutput D[i < N] = X[i + 1] - X[i]", dims={"N": (1, 9)})
    for n in (2, 10):
        np.testing.assert_array_equal(steps(np.arange(n) ** 2), np.diff(np.arange(n) ** 2))


def test_a_size_without_a_value_may_have_to_be_large():
    tail = lw.kernel("size N\ninput X: i64[N]\noutput Y[i < N - 100] = X[i + 100]")
    assert tail(np.arange(102)).tolist() == [100, 101]


def test_nothing_is_gathered_from_an_empty_array():
    gather = lw.kernel("size N\ninput I: i64[1]\ninput X: f32[N]\noutput Y[] = X[I[0]]")
    for n in (3, 5, 9, 4):
        assert gather([n - 1], whole(n)) == whole(n)[-1]
    with pytest.raises(lw.Error, match="X, which has no elements"):
        gather([0], whole(0))


def test_arguments_that_disagree_are_named():
    with pytest.raises(lw.Error, match=r"B.*K|K.*B"):
        lw.kernel(PRODUCT)(whole(5, 6), whole(7, 3))
    with pytest.raises(lw.Error, match="A"):
        lw.kernel(PRODUCT, dims={"M": 4})(whole(5, 7), whole(7, 3))


def test_tuning_is_for_the_sizes_of_the_latest_call():
    product = lw.kernel(PRODUCT, db="t.db")
    product(whole(23, 9), whole(9, 31))
    assert product.tune(trials=3, progress=False).trials == 3
    assert "31" in product.loops
    np.testing.assert_array_equal(product(whole(23, 9), whole(9, 31)), whole(23, 9) @ whole(9, 31))


def test_the_command_asks_for_a_size_without_a_value():
    Path("scan.lw").write_text(SCAN)
    assert "--dim" in error_of("bench", "scan.lw")
    assert json_of("verify", "scan.lw", "--dim", "N=9")["matches"]


def test_out_is_filled_and_returned():
    product, a, b = lw.kernel(PRODUCT), whole(5, 7), whole(7, 3)
    for out in (np.empty((5, 3), np.float32), np.empty((3, 10), np.float32).T[::2]):
        assert product(a, b, out=out) is out
        np.testing.assert_array_equal(out, a @ b)


def test_out_may_be_an_input():
    reverse = lw.kernel("input X: i64[50]\noutput Y[i < 50] = X[49 - i]\noutput S[] = sum(i < 50) X[i]")
    x, total = np.arange(50), np.empty((), np.int64)
    reverse(x, out=(x, total))
    assert (x.tolist(), total) == (list(range(49, -1, -1)), 1225)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((5, 4), np.float32), lw.Error, "C"),
        (np.zeros((5, 3), np.float64), lw.Error, "C"),
        ((np.zeros((5, 3), np.float32),) * 2, lw.Error, "1"),
        (np.broadcast_to(np.float32(0), (5, 3)), ValueError, "read-only"),
        ([0], TypeError, "an array"),
    ],
)
def test_an_unfit_out_is_refused(out, error, message):
    with pytest.raises(error, match=message):
        lw.kernel(PRODUCT)(whole(5, 7), whole(7, 3), out=out)
