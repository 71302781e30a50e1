"""Strassen's algorithm: its results, its guard, and where it is offered."""

import sqlite3
from contextlib import closing

import numpy as np
import onnx
import pytest

import loopwright as lw
from command import text_of
from onnx_graphs import model_of, node, noise

PRODUCT = """
input A: f32[65, 256]
const B: f32[256, 260]
output C[i < 65, j < 260] = sum(k < 256) A[i, k] * B[k, j]"""


@pytest.fixture(scope="module")
def kernels():
    return lw.kernel(PRODUCT, schedule="variant strassen"), lw.kernel(PRODUCT, variants=False)


def operands():
    return noise(65, 256), noise(256, 260, seed=1)


def error_by_own_terms(result, a, b):
    terms = np.abs(a).astype(float) @ np.abs(b)
    return (np.abs(result - a.astype(float) @ b) / np.maximum(terms, 1e-300)).max()


def scales(*shape, seed):
    return (10 ** np.random.default_rng(seed).uniform(-3, 3, shape)).astype(np.float32)


def unequal_sizes(a, b):
    channels = scales(256, seed=4)
    return a * scales(65, 1, seed=2) * channels, b * scales(260, seed=3) / channels[:, None]


def zeros(a, b):
    a[[0, 7, 64]] = 0
    b[:, [1, 200]] = 0
    b[9] = 0
    a[:, 9] = 1e6
    a[[0, 7, 64], 9] = 0
    return a, b


@pytest.mark.parametrize("change", [lambda a, b: (a, b), lambda a, b: (a.clip(0), b), unequal_sizes, zeros])
def test_each_result_is_accurate_by_its_own_terms(kernels, change):
    a, b = change(*operands())
    fast, written = (kernel(a, b) for kernel in kernels)
    assert not np.array_equal(fast, written)
    assert error_by_own_terms(fast, a, b) < 2e-6
    assert not np.signbit(fast[written == 0]).any()


@pytest.mark.parametrize("depth", [256, 3072])
def test_no_outlier_takes_a_result_past_the_bound_of_products(depth):
    kernel = lw.kernel(PRODUCT.replace("256", str(depth)), schedule="variant strassen")
    b = noise(depth, 260, seed=1)
    b[7:11, :20] = 0
    for size in np.geomspace(10, 1e6, 16):
        for channels, kept in [(1, 1), (4, 1), (1, 0.1)]:
            a = noise(65, depth) * (np.random.default_rng(2).random((65, depth)) < kept)
            a[:, 7 : 7 + channels] = size
            assert error_by_own_terms(kernel(a, b), a, b) < 1e-4


@pytest.mark.parametrize("value", [np.nan, np.inf, -3e38])
@pytest.mark.parametrize("side", [0, 1])
def test_extreme_values_get_the_results_as_written(kernels, side, value):
    both = operands()
    both[side][3, 5] = value
    np.testing.assert_array_equal(*(kernel(*both) for kernel in kernels))


def outlier_that_a_column_ignores(a, b):
    a[3, 5] = 1e6
    b[5, 0] = 0
    return a, b


def outliers_that_meet(a, b):
    a[0, 5] = b[133, 0] = 1000
    return a, b


def outliers_that_all_columns_ignore(a, b):
    a[:, :100] = 1e30
    b[:100] = 0
    return a, b


@pytest.mark.parametrize(
    "change",
    [
        outlier_that_a_column_ignores,
        outliers_that_meet,
        outliers_that_all_columns_ignore,
        lambda a, b: (np.eye(65, 256, dtype=np.float32), b),
        lambda a, b: (np.triu(a), np.triu(b)),
        lambda a, b: (np.round(a), np.round(3 * b)),
        lambda a, b: (a * np.float32(1e-36), b),
    ],
)
def test_masks_outliers_and_whole_numbers_get_the_results_as_written(kernels, change):
    a, b = change(*operands())
    np.testing.assert_array_equal(*(kernel(a, b) for kernel in kernels))


def test_it_joins_axes_and_keeps_the_stages_around_the_product():
    text = """
        input X: f32[2, 128, 18, 16]
        const W: f32[4, 64, 2, 128]
        R[g < 2, c < 128, y < 18, x < 16] = max(X[g, c, y, x], 0)
        S[y < 9, h < 4, n < 1, x < 8, d < 64] = sum(g < 2, c < 128) W[h, d, g, c] * R[g, c, 2 * y, 2 * x]
        output Y[y < 9, h < 4, x < 8, d < 64] = S[y, h, 0, x, d] + 1"""
    x, w = noise(2, 128, 18, 16), noise(4, 64, 2, 128, seed=1)
    expected = np.einsum("hdgc,gcyx->yhxd", w.astype(float), x.clip(0)[..., ::2, ::2]) + 1
    np.testing.assert_allclose(lw.kernel(text, schedule="variant strassen")(x, w), expected, atol=2e-4)


@pytest.mark.parametrize(
    ("shape", "reader", "is_offered"),
    [
        ((64, 256), "Relu", True),
        ((64, 256), "Sqrt", False),
        ((32, 256), "Relu", False),
        ((64, 257), "Relu", False),
    ],
)
def test_only_the_tuner_is_offered_it(shape, reader, is_offered):
    nodes = [node("MatMul", ["x", "w"], ["p"]), node(reader, ["p"], ["y"])]
    onnx.save(model_of(nodes, {"x": noise(*shape)}, {"w": noise(shape[1], 2048, seed=1)}), "model.onnx")
    assert ("variant strassen" in text_of("show", "model.onnx", "--sketches")) == is_offered
    assert "variant strassen" not in text_of("show", "model.onnx", "--schedule")


def test_narrow_weights_are_not_offered_it():
    nodes = [node("Cast", ["w"], ["wide"], to=onnx.TensorProto.FLOAT), node("MatMul", ["x", "wide"], ["y"])]
    weights = {"w": noise(256, 512, seed=1).astype(np.float16)}
    onnx.save(model_of(nodes, {"x": noise(64, 256)}, weights), "model.onnx")
    assert "variant strassen" not in text_of("show", "model.onnx", "--sketches")


def test_the_tuner_measures_it():
    lw.kernel(PRODUCT, db="records.db").tune(trials=12)
    with closing(sqlite3.connect("records.db")) as db:
        trials = db.execute("SELECT status, variant FROM records WHERE variant != task").fetchall()
    statuses = {status for status, variant in trials if variant}
    assert statuses
    assert "failed" not in statuses
