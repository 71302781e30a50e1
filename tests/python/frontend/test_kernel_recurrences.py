"""Recurrences, triangles and sparse loops, against NumPy and SciPy."""

import re

import numpy as np
import pytest
import scipy.sparse

import loopwright as lw
from bench.pipelines import recurrences
from bench.pipelines.cases import CASES, normal
from command import json_of

RANDOM = np.random.default_rng(0)
MATRIX = scipy.sparse.random_array((40, 40), density=0.2, format="csr", dtype=np.float32, rng=RANDOM)
SPARSE = [MATRIX.indptr, MATRIX.indices, MATRIX.data, normal(RANDOM, 40)]
SMALL = {
    "cholesky": [recurrences.positive_definite(RANDOM, 45)],
    "edit_distance": [RANDOM.integers(0, 4, length, np.uint8) for length in (70, 45)],
    "floyd": [RANDOM.integers(1, 1000, (37, 37), np.int32)],
    "iir_blur": [normal(RANDOM, 43, 75)],
    "jacobi2d": [RANDOM.random((41, 41))],
    "lu": [recurrences.dominant_diagonal(RANDOM, 45)],
    "nussinov": [RANDOM.integers(0, 4, 50, np.int32)],
    "rnn": [normal(RANDOM, 9, 20), normal(RANDOM, 35, 20) / 4, normal(RANDOM, 35, 35) / 6],
    "selective_scan": [
        *(normal(RANDOM, 11, 21), RANDOM.random((11, 21), np.float32), -RANDOM.random((21, 32), np.float32)),
        *(normal(RANDOM, 11, 32), normal(RANDOM, 11, 32)),
    ],
    "spmv_csr": SPARSE,
    "trisolve": [recurrences.dominant_diagonal(RANDOM, 77), RANDOM.random(77)],
    "viterbi": [normal(RANDOM, 35), normal(RANDOM, 35, 35), normal(RANDOM, 20, 35)],
}


def kernel(name, **options):
    return lw.kernel(CASES[name].file.read_text(), threads=2, **options)


def assert_right(name, result):
    [expected] = CASES[name].reference(*SMALL[name])
    tolerance = 1e-11 if expected.dtype == np.float64 else 1e-5
    np.testing.assert_allclose(result, expected, 0, tolerance * abs(expected).max())


@pytest.mark.parametrize("name", SMALL)
def test_each_matches_its_reference(name):
    assert_right(name, kernel(name)(*SMALL[name]))


@pytest.mark.parametrize("name", ["cholesky", "floyd", "lu", "trisolve"])
def test_the_smallest_sizes_are_right(name):
    function = kernel(name)
    for n in (1, 2, 3, 6):
        inputs = [array[(slice(n),) * array.ndim] for array in SMALL[name]]
        [expected] = CASES[name].reference(*inputs)
        np.testing.assert_allclose(function(*inputs), expected, 1e-11)


def test_a_long_recurrent_network_whose_weights_are_inputs_can_be_tuned():
    function = kernel("rnn", db="t.db")
    function(normal(RANDOM, 200, 16), normal(RANDOM, 256, 16) / 4, normal(RANDOM, 256, 256) / 16)
    result = function.tune(trials=3, progress=False)
    assert (result.trials, result.failed_trials, result.warnings) == (3, 0, [])


@pytest.mark.parametrize("name", ["cholesky", "jacobi2d", "selective_scan", "viterbi"])
def test_every_trial_of_the_tuner_is_right(name):
    function = kernel(name, db="t.db")
    function(*SMALL[name])
    result = function.tune(trials=6, progress=False)
    assert result.trials > 0
    assert result.failed_trials == 0
    assert_right(name, function(*SMALL[name]))


@pytest.mark.parametrize(("row", "value"), [(0, -1), (20, 0), (20, 10**6), (40, MATRIX.nnz + 1)])
def test_a_bad_row_pointer_fails_the_run(row, value):
    product, pointers = kernel("spmv_csr"), MATRIX.indptr.copy()
    pointers[row] = value
    with pytest.raises(lw.Error, match="out of"):
        product(pointers, *SPARSE[1:])
    assert_right("spmv_csr", product(*SPARSE))


@pytest.mark.parametrize("value", [-1, 40])
def test_a_bad_column_fails_the_run(value):
    columns = MATRIX.indices.copy()
    columns[-1] = value
    with pytest.raises(lw.Error, match="out of"):
        kernel("spmv_csr")(MATRIX.indptr, columns, *SPARSE[2:])


@pytest.mark.parametrize("dtype", ["i32", "i64", "u8"])
def test_a_knapsack_reads_as_far_back_as_its_data_say(dtype):
    knapsack = lw.kernel(f"""
        input W: {dtype}[6]
        B[n <= 6, c <= 200]: i64 = select(n == 0, 0, let w = i64(W[n - 1]), without = B[n - 1, c] in
            select(c >= w, max(without, B[n - 1, checked(c - w, 201)] + n), without))
        output R[c <= 200] = B[6, c]""")
    kind = np.dtype(dtype.replace("i", "int").replace("u", "uint"))
    weights = [0, 37, 200, np.iinfo(kind).max, 8, 101]
    best = np.zeros(201, np.int64)
    for value, weight in enumerate(weights, 1):
        if weight <= 200:
            best[weight:] = np.maximum(best[weight:], best[: 201 - weight] + value)
    np.testing.assert_array_equal(knapsack(np.array(weights, kind)), best)
    if kind.kind == "i":
        with pytest.raises(lw.Error, match="out of range"):
            knapsack(np.array([1, 2, -1, 3, 4, 5], kind))


def test_a_sparse_triangle_is_solved():
    lower = scipy.sparse.tril(MATRIX, -1, format="csr")
    solve = lw.kernel(
        CASES["spmv_csr"].file.read_text().split("output")[0]
        + """output Y[i < N]: f32 = X[i] - sum(Ptr[i] <= k < Ptr[i + 1])
            select(i64(Col[k]) < i, Val[k] * Y[Col[k]], 0)"""
    )
    result = solve(lower.indptr, lower.indices, lower.data, SPARSE[3])
    np.testing.assert_allclose(lower @ result + result, SPARSE[3], atol=1e-5)


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ("output Y[i < N] = sum(Ptr[i] <= k < Ptr[i + 1], d < 3) Val[k] * f32(d)", 3 * MATRIX.sum(1)),
        (
            "output Y[i < N] = reduce(Ptr[i] <= k < Ptr[i + 1]) (Val[k])\n"
            "from (0.0) with (a), (b) => (max(a, b))",
            MATRIX.toarray().max(1),
        ),
    ],
)
def test_any_reduction_runs_over_only_the_terms_of_its_row(stage, expected):
    function = lw.kernel(CASES["spmv_csr"].file.read_text().split("output")[0] + stage)
    np.testing.assert_allclose(function(*SPARSE), expected, 1e-6)
    assert re.search(r"for \S+ in .*checked", function.loops)


def test_the_first_fault_is_the_one_reported():
    pointers = MATRIX.indptr.copy()
    pointers[-1] += 1
    with pytest.raises(lw.Error, match="out of range"):
        kernel("spmv_csr")(pointers, *SPARSE[1:])


def test_the_commands_make_up_inputs_for_a_sparse_product():
    model = (CASES["spmv_csr"].file, "--dim", "N=50", "--dim", "NNZ=400")
    assert json_of("verify", *model)["matches"]
    assert json_of("bench", *model, "--time", "20ms")["latency_ms"] > 0


@pytest.mark.parametrize(
    ("name", "dims", "slices"), [("floyd", {"N": 2800}, 0.6), ("jacobi2d", {"N": 1300, "T": 1000}, 2.1)]
)
def test_only_what_is_still_needed_is_stored(name, dims, slices):
    cap = int(slices * 8 * dims["N"] ** 2)
    assert "fold" in kernel(name, dims=dims, max_scratch_bytes=cap).schedule


def test_a_repeated_stage_says_a_fourier_transform():
    real, imaginary = normal(RANDOM, 3, 1024), normal(RANDOM, 3, 1024)
    result = kernel("fft")(real, imaginary)
    np.testing.assert_allclose(result[0] + 1j * result[1], np.fft.fft(real + 1j * imaginary), atol=1e-4)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_functions_of_floats_keep_their_digits_and_their_special_values(dtype):
    functions = lw.kernel(f"""
        size N
        input X: {dtype}[N]
        input Y: {dtype}[N]
        output A, output B, output C, output D, output E[i < N] = let x = X[i] in let y = Y[i] in
            (log1p(x), expm1(x), atan2(x, y), clamp(x, -1, 2), fma(x, x, -(x * x)))
    """)
    kind = np.dtype(f"float{dtype[1:]}")
    special = [0.0, -0.0, -1, 1, np.inf, -np.inf, np.nan, -2, 1e-30, 88, 200, -200]
    values = np.concatenate([special, np.geomspace(1e-9, 30, 40), -np.geomspace(1e-9, 30, 40)]).astype(kind)
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    *results, error = functions(x, y)
    with np.errstate(all="ignore"):
        wide = x.astype(np.longdouble)
        for result, expected in zip(
            results, [np.log1p(wide), np.expm1(wide), np.arctan2(wide, y), x.clip(-1, 2)], strict=True
        ):
            np.testing.assert_allclose(result, expected.astype(kind), 4 * np.finfo(kind).eps)
        if dtype == "f32":
            np.testing.assert_array_equal(error, (wide * wide - x * x).astype(kind))
