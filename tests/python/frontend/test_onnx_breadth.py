"""Operators at sizes and with options that ONNX's own cases leave out."""

import math

import numpy as np
import pytest

import loopwright
from loopwright import backend
from onnx_graphs import (
    assert_close,
    assert_matches_onnx_runtime,
    integers,
    model_of,
    node,
    noise,
    run,
    run_one,
)

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(("length", "count"), [(5000, 50), (333, 1), (70, 70), (33, 8), (1, 1)])
def test_top_k_is_a_stable_sort(length, count, largest):
    x = RANDOM.integers(-40, 40, (3, length, 2)).astype(np.float32)
    x[0, ::7] = [np.nan, -np.inf]
    keys = np.nan_to_num(x, nan=1e9, neginf=-1e9)
    expected = np.argsort(-keys if largest else keys, axis=1, kind="stable")[:, :count]
    nodes = [node("TopK", ["x", "k"], ["v", "i"], axis=1, largest=largest), node("Cast", ["i"], ["y"], to=1)]
    values, positions = run(model_of(nodes, {"x": x}, {"k": integers(count)}, ("v", "y")), {"x": x})
    np.testing.assert_array_equal(positions, expected)
    np.testing.assert_array_equal(values, np.take_along_axis(x, expected, 1))


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
def test_scatters_with_repeated_and_negative_indices(reduction):
    elements = {
        "x": noise(9, 40, 21),
        "i": RANDOM.integers(-40, 40, (7, 55, 21)),
        "u": noise(7, 55, 21, seed=1),
    }
    assert_matches_onnx_runtime(
        [node("ScatterElements", list(elements), ["y"], axis=1, reduction=reduction)], elements
    )
    places = RANDOM.permutation(54)[:30].reshape(5, 6)
    slices = {
        "x": noise(9, 6, 37),
        "i": np.stack([places // 6, places % 6 - 6], -1),
        "u": noise(5, 6, 37, seed=1),
    }
    assert_matches_onnx_runtime([node("ScatterND", list(slices), ["y"], reduction=reduction)], slices)


def test_a_scatter_does_not_ask_every_element_about_every_update():
    size = 2_000_000
    feed = {
        "x": np.zeros(size, np.float32),
        "i": RANDOM.integers(size, size=size),
        "u": np.ones(size, np.float32),
    }
    [y] = run(model_of([node("ScatterElements", list(feed), ["y"], reduction="add")], feed), feed)
    np.testing.assert_array_equal(y, np.bincount(feed["i"], minlength=size))


@pytest.mark.parametrize(
    ("op", "indices", "others", "attributes"),
    [
        ("Gather", [0, 4], {}, {}),
        ("GatherElements", [[0, 0, -5]], {}, {}),
        ("GatherND", [[3, 3]], {}, {}),
        ("ScatterElements", [[0, 0, 4]], {"u": noise(1, 3)}, {}),
        ("ScatterND", [[-5]], {"u": noise(1, 3)}, {"reduction": "add"}),
        ("NegativeLogLikelihoodLoss", [0, 1, -1, 2], {}, {}),
        ("ReverseSequence", [1, 5, 2], {}, {}),
    ],
)
def test_an_index_out_of_range_fails_the_run(op, indices, others, attributes):
    feed = {"x": noise(4, 3), "i": np.array(indices), **others}
    with pytest.raises(loopwright.Error, match="out of range"):
        run(model_of([node(op, list(feed), ["y"], **attributes)], feed), feed)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "gates", "attributes"),
    [
        ("RNN", 1, {"clip": 0.7}),
        ("GRU", 3, {}),
        ("GRU", 3, {"linear_before_reset": 1}),
        ("LSTM", 4, {}),
        ("LSTM", 4, {"input_forget": 1, "clip": 0.9}),
    ],
)
def test_recurrences_with_lengths_and_states(op, gates, attributes, direction):
    count, hidden = 1 + (direction == "bidirectional"), 11
    feed = {
        "x": noise(6, 3, 5),
        "lengths": np.array([6, 2, 4], np.int32),
        "h": noise(count, 3, hidden, seed=1),
    }
    weights = {
        "w": noise(count, gates * hidden, 5, seed=2) / 2,
        "r": noise(count, gates * hidden, hidden, seed=3) / 3,
        "b": noise(count, 2 * gates * hidden, seed=4),
    }
    inputs, outputs = ["x", "w", "r", "b", "lengths", "h"], ["y", "last"]
    if op == "LSTM":
        weights |= {"c": noise(count, 3, hidden, seed=5), "p": noise(count, 3 * hidden, seed=6)}
        inputs, outputs = [*inputs, "c", "p"], [*outputs, "cell"]
    nodes = [node(op, inputs, outputs, hidden_size=hidden, direction=direction, **attributes)]
    assert_matches_onnx_runtime(nodes, feed, weights, outputs=outputs)


def test_a_long_recurrence_with_its_own_activations():
    weights = {"w": noise(2, 32, 4, seed=1) / 2, "r": noise(2, 32, 8, seed=2) / 4}
    functions = {
        "activations": ["HardSigmoid", "Softsign", "Tanh", "Sigmoid", "LeakyRelu", "ScaledTanh"],
        "activation_alpha": [0.3, 0.1, 0.9],
        "activation_beta": [0.4, 1.2],
    }
    nodes = [node("LSTM", ["x", "w", "r"], ["y"], hidden_size=8, direction="bidirectional", **functions)]
    assert_matches_onnx_runtime(nodes, {"x": noise(300, 1, 4)}, weights)


@pytest.mark.parametrize("coordinates", ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"])
@pytest.mark.parametrize(
    "attributes",
    [
        *({"nearest_mode": mode} for mode in ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")),
        {"mode": "linear"},
        {"mode": "cubic", "exclude_outside": 1},
    ],
)
def test_resize_between_convolutions(coordinates, attributes):
    nodes = [
        node("Conv", ["x", "w"], ["image"]),
        node(
            "Resize",
            ["image", "", "", "sizes"],
            ["resized"],
            coordinate_transformation_mode=coordinates,
            **attributes,
        ),
        node("Conv", ["resized", "w"], ["y"]),
    ]
    assert_matches_onnx_runtime(
        nodes, {"x": noise(1, 9, 8, 17)}, {"w": noise(9, 9, 1, 1), "sizes": integers(1, 9, 16, 5)}
    )


@pytest.mark.parametrize("opset", [9, 10])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_the_early_forms_of_resize(opset, mode):
    scales = np.array([1, 1, 2.5, 3 if opset == 9 else 0.6], np.float32)
    nodes = [node("Upsample" if opset == 9 else "Resize", ["x", "s"], ["y"], mode=mode)]
    assert_matches_onnx_runtime(nodes, {"x": noise(1, 2, 4, 7)}, {"s": scales}, opset=opset)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("outside", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [0, 1])
def test_grid_sample_far_outside(mode, outside, align_corners):
    nodes = [
        node("GridSample", ["x", "g"], ["y"], mode=mode, padding_mode=outside, align_corners=align_corners)
    ]
    assert_matches_onnx_runtime(
        nodes, {"x": noise(2, 3, 5, 7), "g": 3 * noise(2, 6, 11, 2, seed=1)}, opset=20
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "op", ["Asin", "Acos", "Atan", "Tan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Log1p", "Expm1"]
)
def test_functions_keep_their_digits_at_both_ends(op, dtype):
    magnitudes = np.array(
        [0, 1e-30, 1e-8, 1e-3, 0.4, 0.6, 0.999999, 1, 1.000001, 7, 89, 1e20, 3e38, np.inf, np.nan]
    )
    x = np.concatenate([magnitudes, -magnitudes]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, op.lower().replace("a", "arc", op[0] == "A"))(x.astype(np.float64)).astype(
            dtype
        )
    np.testing.assert_allclose(run_one(op, x, opset=29), expected, rtol=20 * np.finfo(dtype).eps)


def test_halves_are_summed_in_floats_and_rounded_once():
    x, w = noise(5, 3000).astype(np.float16), noise(3000, 70, seed=1).astype(np.float16)
    expected = x.astype(np.float64) @ w.astype(np.float64)
    y = run_one("MatMul", x, w)
    assert y.dtype == np.float16
    np.testing.assert_allclose(y, expected, rtol=1e-3, atol=1e-3)


def test_quantised_weights_are_converted_at_load():
    weights = {"q": RANDOM.integers(-128, 128, (600, 300)).astype(np.int8), "s": np.abs(noise(300)) / 1000}
    nodes = [node("DequantizeLinear", ["q", "s"], ["w"]), node("MatMul", ["x", "w"], ["y"])]
    x = noise(4, 600)
    assert_close(
        run(model_of(nodes, {"x": x}, weights), {"x": x})[0], x @ (weights["q"] * weights["s"]), 1e-4
    )


@pytest.mark.parametrize("equation", ["bij,bjk,bkl->bil", "iij,kjl,lmn->", "...i,...j,...k"])
def test_einsum_of_three(equation):
    feed = {name: noise(3, 3, 3, seed=seed) for seed, name in enumerate("abc")}
    [y] = run(model_of([node("Einsum", list(feed), ["y"], equation=equation)], feed), feed)
    assert_close(y, np.einsum(equation, *feed.values()), 1e-4)


@pytest.mark.parametrize(
    ("op", "shape", "weights", "attributes", "result"),
    [
        ("CumSum", (2, 0), [np.int64(1)], {"exclusive": 1}, (2, 0)),
        ("Hardmax", (0, 3), [], {}, (0, 3)),
        ("LpNormalization", (0, 3), [], {}, (0, 3)),
        ("ScatterND", (2, 3), [np.zeros((0, 1), np.int64), noise(0, 3)], {}, (2, 3)),
        ("Resize", (0, 1, 2, 2), [None, np.array([1, 1, 2, 2], np.float32)], {}, (0, 1, 4, 4)),
        ("RNN", (0, 2, 3), [noise(1, 4, 3), noise(1, 4, 4)], {"hidden_size": 4}, (0, 1, 2, 4)),
        ("Einsum", (), [np.float32(2)], {"equation": ",->"}, ()),
    ],
)
def test_empty_tensors_and_scalars(op, shape, weights, attributes, result):
    assert run_one(op, np.ones(shape, np.float32), *weights, **attributes).shape == result


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_keeps_its_digits_below_zero(approximate):
    x = np.linspace(-4.8, 8, 4001, dtype=np.float32)
    wide = x.astype(np.float64)
    if approximate == "none":
        share = np.vectorize(math.erfc)(-wide / math.sqrt(2)) / 2
    else:
        share = 1 / (1 + np.exp(-2 * math.sqrt(2 / math.pi) * (wide + 0.044715 * wide**3)))
    y = backend.run_node(node("Gelu", ["x"], ["y"], approximate=approximate), [x]).y
    np.testing.assert_allclose(y, wide * share, rtol=1e-3)
    assert np.all(np.abs(y - wide * share) <= 3e-7 * np.abs(wide))


@pytest.mark.parametrize(
    ("op", "x", "y"), [("ReduceL2", [30000, 40000], 50000), ("ReduceMean", [2e9, 2e9], 2e9)]
)
def test_integer_statistics_do_not_overflow_on_the_way(op, x, y):
    assert run_one(op, np.array(x, np.int32)) == y


def test_a_mask_of_one_key_broadcasts_in_opset_23():
    q, k = noise(1, 2, 3, 4), noise(1, 2, 5, 4, seed=1)
    masked = run_one("Attention", q, k, k, np.zeros((3, 1), np.float32), opset=23)
    assert_close(masked, run_one("Attention", q, k, k, opset=23))


def test_a_sequence_of_no_steps_ends_in_zeros():
    weights = {"w": noise(1, 9, 4), "r": noise(1, 9, 3), "n": np.array([0, 2], np.int32), "h": noise(1, 2, 3)}
    nodes = [node("GRU", ["x", "w", "r", "", "n", "h"], ["", "y"], hidden_size=3)]
    assert_matches_onnx_runtime(nodes, {"x": noise(2, 2, 4)}, weights)


def test_a_power_of_int64_keeps_all_its_digits():
    bases, exponents = integers(3, -3, 2, 7, -1, 2), integers(39, 39, 62, 0, 101, -1)
    assert run_one("Pow", bases, exponents).tolist() == [3**39, -(3**39), 2**62, 1, -1, 0]
