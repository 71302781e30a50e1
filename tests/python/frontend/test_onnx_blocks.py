"""Weights that are quantised block by block."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import loopwright
from command import text_of
from onnx_graphs import from_text, noise, session_that_matches

RANDOM = np.random.default_rng(0)


def assert_near(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6 * np.abs(expected).max())


def packed(fields, bits):
    """Along the last dimension, the first in the low bits."""
    per_byte = 8 // bits
    fields = np.pad(fields, [(0, 0)] * (fields.ndim - 1) + [(0, -fields.shape[-1] % per_byte)])
    return (
        (fields.reshape(*fields.shape[:-1], -1, per_byte) << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)
    )


def product(bits, block, depth, columns, zeros, level, fields=None):
    """A model, and the matrix that its weights stand for."""
    blocks = -(-depth // block)
    if fields is None:
        fields = RANDOM.integers(0, 2**bits, (columns, blocks, block))
    scales = RANDOM.uniform(-1, 1, (columns, blocks)).astype(np.float32)
    points = RANDOM.integers(0, 2**bits, scales.shape) if zeros else np.full(scales.shape, 2 ** (bits - 1))
    weights = {"w": packed(fields, bits), "s": scales, "bias": noise(columns)}
    if zeros:
        weights["z"] = packed(points, bits) if zeros == "packed" else np.float32(points)
    attributes = f"K = {depth}, N = {columns}, bits = {bits}, block_size = {block}, accuracy_level = {level}"
    node = f'y = com.microsoft.MatMulNBits<{attributes}>(x, w, s, "{"z" if zeros else ""}", "", bias)'
    matrix = ((fields - points[..., None]) * scales[..., None]).reshape(columns, -1)[:, :depth].T
    return from_text(f"(float[b, n, {depth}] x) => (float[?,?,?] y)", node, **weights), matrix


FORMS = [
    (4, 32, 96, 40, None),
    (4, 16, 70, 19, "packed"),
    (4, 128, 256, 33, "float"),
    (8, 32, 64, 24, "packed"),
    (2, 16, 48, 17, None),
]


@pytest.mark.parametrize("form", FORMS)
def test_a_product_in_floats(form):
    model, matrix = product(*form, level=0)
    session = loopwright.InferenceSession(model)
    for shape in [(1, 1), (2, 7), (1, 13)]:
        x = noise(*shape, len(matrix))
        assert_near(session.run(None, {"x": x})[0], x @ matrix + noise(matrix.shape[1]))


def exact_in_eight_bits(*shape):
    """Every run of 8 reaches 127, so its step is 1."""
    x = RANDOM.integers(-127, 128, shape).astype(np.float32)
    x[..., ::8] = 127
    return x


@pytest.mark.parametrize("target", ["host", "sse2"])
@pytest.mark.parametrize("form", FORMS)
def test_a_product_in_integers(form, target):
    model, matrix = product(*form, level=4)
    session = loopwright.InferenceSession(model, target=target)
    for shape in [(1, 1), (2, 7), (1, 13)]:
        x = exact_in_eight_bits(*shape, len(matrix))
        assert_near(session.run(None, {"x": x})[0], x @ matrix + noise(matrix.shape[1]))


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_sums_do_not_overflow(bits, sign):
    model, matrix = product(bits, 256, 256, 32, None, 4, np.full((32, 1, 256), 2**bits - 1))
    x = np.full((1, 8, 256), sign, np.float32)
    assert_near(loopwright.InferenceSession(model).run(None, {"x": x})[0], x @ matrix + noise(32))


def test_activations_keep_their_zeros_and_their_nans():
    model, _ = product(4, 32, 64, 16, None, level=4)
    x = np.zeros((1, 2, 64), np.float32)
    x[0, 1, 40] = np.nan
    [y] = loopwright.InferenceSession(model).run(None, {"x": x})
    assert np.array_equal(y[0, 0], noise(16))
    assert np.isnan(y[0, 1]).all()


def test_scaled_products_of_wide_integers_are_not_summed_in_32_bits():
    kernel = loopwright.kernel("""input A: i16[8, 64]
const B: i16[32, 64]
const S: f32[32]
output C[i < 8, j < 32] = sum(k < 64) f32(i32(A[i, k]) * i32(B[j, k])) * S[j]""")
    large = np.full((32, 64), 30000, np.int16)
    assert_near(kernel(A=large[:8], B=large, S=np.ones(32, np.float32)), np.full((8, 32), 64 * 30000.0**2))


def test_verify_allows_for_roundings_that_flip():
    node = "com.microsoft.MatMulNBits<K = 256, N = 256, block_size = 32, accuracy_level = 4>"
    body = " ".join(f"y{k} = {node}(x{k}, w, s) x{k + 1} = Sin(y{k})" for k in range(6))
    weights = {"w": RANDOM.integers(0, 256, (256, 8, 16), np.uint8), "s": noise(256, 8) / 10}
    Path("blocks.onnx").write_bytes(from_text("(float[64, 256] x0) => (float[64, 256] x6)", body, **weights))
    assert "matches" in text_of("verify", "blocks.onnx")


def test_the_default_schedule_has_an_instruction():
    Path("blocks.onnx").write_bytes(product(4, 32, 256, 64, None, level=4)[0])
    assert "tensorize" in text_of("show", "blocks.onnx", "--dim", "b=1", "--dim", "n=24", "--schedule")


@pytest.mark.parametrize(
    ("dtype", "least", "most"), [(ml_dtypes.int4, -8, 8), (ml_dtypes.uint4, 0, 16), (np.int8, -128, 128)]
)
def test_blocks_that_are_dequantised_for_a_product_stay_narrow(dtype, least, most):
    integers, points = (RANDOM.integers(least, most, (rows, 48)) for rows in (70, 3))
    scales = noise(3, 48)
    body = "m = DequantizeLinear<axis = 0, block_size = 24>(w, s, z) y = MatMul(x, m)"
    weights = {"w": integers.astype(dtype), "s": scales, "z": points.astype(dtype)}
    Path("blocks.onnx").write_bytes(from_text("(float[5, 70] x) => (float[5, 48] y)", body, **weights))
    matrix = (integers - points.repeat(24, 0)[:70]) * scales.repeat(24, 0)[:70]
    assert_near(
        loopwright.InferenceSession("blocks.onnx").run(None, {"x": noise(5, 70)})[0], noise(5, 70) @ matrix
    )
    assert f"u8[48, 3, {24 if most > 16 else 12}]" in text_of("show", "blocks.onnx", "--computation")


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(("dtype", "bits"), [(np.uint8, 4), (np.uint8, 8), (ml_dtypes.int4, 4)])
def test_a_gather_from_blocks(dtype, bits, has_zeros):
    def stored(*shape):
        fields = RANDOM.integers(0, 2**bits, shape)
        return packed(fields, bits) if dtype == np.uint8 else (fields - 8).astype(dtype)

    weights = {"w": stored(9, 64), "s": noise(9, 4), **({"z": stored(9, 4)} if has_zeros else {})}
    node = (
        f"y = com.microsoft.GatherBlockQuantized<bits = {bits}, block_size = 16>(w, i, s{', z' * has_zeros})"
    )
    model = from_text("(int64[b, n] i) => (float[?,?,?] y)", node, **weights)
    session_that_matches(model, [{"i": np.array(rows)} for rows in ([[3, -1]], [[0, 8, 2], [9, -9, -10]])])


def test_weights_of_the_wrong_size_are_refused():
    node = "y = com.microsoft.MatMulNBits<K = 64, N = 8, block_size = 32>(x, w, s)"
    model = from_text(
        "(float[1, 64] x) => (float[1, 8] y)", node, w=np.zeros((8, 2, 8), np.uint8), s=noise(8, 2)
    )
    with pytest.raises(loopwright.Error, match=r"input 1 has the shape \[8, 2, 8\], not \[8, 2, 16\]"):
        loopwright.InferenceSession(model)
