"""The corners of operators where importers tend to go wrong."""

import numpy as np
import pytest

import loopwright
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

INT64_MAX = np.iinfo(np.int64).max
INT64_MIN = np.iinfo(np.int64).min


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize(
    ("image", "weights", "attributes"),
    [
        ((2, 3, 11), (4, 3, 3), {"pads": [2, 0], "strides": [2]}),
        ((1, 6, 7, 9), (9, 2, 3, 2), {"group": 3, "pads": [0, 1, 2, 0], "dilations": [2, 1]}),
        ((1, 5, 8, 8), (5, 1, 3, 3), {"group": 5, "pads": [1, 1, 1, 1], "strides": [2, 2]}),
        ((1, 3, 6, 6), (6, 1, 3, 3), {"group": 3}),
        ((1, 4, 5, 5), (4, 1, 1, 1), {"group": 4}),
        ((2, 7, 5, 5), (3, 7, 1, 1), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((1, 2, 6, 7), (3, 2, 2, 4), {"strides": [1, 2], "auto_pad": "SAME_LOWER"}),
        ((1, 2, 4, 5, 6), (3, 2, 2, 3, 3), {"pads": [1, 1, 0, 0, 1, 2], "strides": [1, 2, 1]}),
        ((1, 1, 2, 2), (1, 1, 1, 1), {"pads": [3, 3, 3, 3]}),
    ],
)
def test_conv(image, weights, attributes):
    constants = {"w": noise(*weights, seed=1), "b": noise(weights[0], seed=2)}
    assert_matches_onnx_runtime(
        [node("Conv", ["x", "w", "b"], ["y"], **attributes)], {"x": noise(*image)}, constants
    )


@pytest.mark.parametrize(("mode", "pads"), [("SAME_UPPER", [1, 2]), ("SAME_LOWER", [2, 1])])
def test_same_padding_covers_the_dilated_window(mode, pads):
    x, w = noise(1, 2, 9), noise(3, 2, 2, seed=1)
    assert_close(
        run_one("Conv", x, w, dilations=[3], auto_pad=mode), run_one("Conv", x, w, dilations=[3], pads=pads)
    )


@pytest.mark.parametrize(
    ("op", "attributes", "expected"),
    [
        ("MaxPool", {"pads": [1, 1], "ceil_mode": 1}, [-1, -2, -4]),
        ("MaxPool", {"ceil_mode": 1}, [-1, -3, -5]),
        ("MaxPool", {"auto_pad": "VALID", "ceil_mode": 1}, [-1, -3]),
        ("AveragePool", {"ceil_mode": 1, "count_include_pad": 1}, [-1.5, -3.5, -5]),
        ("AveragePool", {"pads": [1, 0]}, [-1, -2.5, -4.5]),
        ("AveragePool", {"pads": [1, 0], "count_include_pad": 1}, [-0.5, -2.5, -4.5]),
        ("AveragePool", {"pads": [1, 1], "dilations": [2]}, [-2, -3, -4]),
    ],
)
def test_pools_at_the_edges(op, attributes, expected):
    x = floats(-1, -2, -3, -4, -5).reshape(1, 1, 5)
    assert_close(run_one(op, x, opset=19, kernel_shape=[2], strides=[2], **attributes), [[expected]])


def test_zero_padding_before_a_max_pool_stays_zero():
    nodes = [node("Pad", ["x", "pads"], ["p"]), node("MaxPool", ["p"], ["y"], kernel_shape=[2], strides=[2])]
    x = {"x": floats(-1, -2, -3).reshape(1, 1, 3)}
    assert_close(run(model_of(nodes, x, {"pads": integers(0, 0, 1, 0, 0, 0)}), x)[0], [[[0, -2]]])


@pytest.mark.parametrize(("opset", "axes"), [(7, (1, 2)), (11, (1, 2)), (13, (2,))])
def test_softmax_has_the_meaning_of_its_opset(opset, axes):
    x = noise(2, 3, 4)
    assert_close(run_one("Softmax", x, opset=opset), np.exp(x) / np.exp(x).sum(axes, keepdims=True))


@pytest.mark.parametrize(
    ("op", "opset", "attributes"),
    [
        ("Clip", 7, {"min": -0.5}),
        ("Pad", 9, {"pads": [0, 1, -1, 0, 2, 1], "value": 1.5}),
        ("Slice", 9, {"starts": [1, -3], "ends": [9, -1], "axes": [0, 2]}),
        ("Squeeze", 11, {"axes": [-2]}),
        ("Unsqueeze", 11, {"axes": [-1, 0]}),
        ("ReduceSum", 11, {"axes": [0], "keepdims": 0}),
        ("ReduceMean", 17, {"axes": [-1, 0]}),
        ("ReduceMax", 13, {}),
        ("Dropout", 7, {"ratio": 0.5}),
    ],
)
def test_attributes_that_later_became_inputs(op, opset, attributes):
    assert_matches_onnx_runtime([node(op, ["x"], ["y"], **attributes)], {"x": noise(3, 1, 5)}, opset=opset)


def test_a_skipped_optional_input_keeps_the_places_of_the_others():
    assert_close(run_one("Clip", floats(-9, 0, 9), None, np.float32(2), opset=11), [-9, 0, 2])
    x = np.arange(6, dtype=np.float32)
    assert_close(run_one("Slice", x, integers(0), integers(6), None, integers(2)), [0, 2, 4])


@pytest.mark.parametrize(
    ("start", "end", "step", "expected"),
    [
        (1, INT64_MAX, 1, [1, 2, 3, 4]),
        (INT64_MAX, INT64_MIN, -2, [4, 2, 0]),
        (INT64_MIN, 3, INT64_MAX, [0]),
        (-1, INT64_MIN, INT64_MIN, [4]),
        (3, 1, 1, []),
    ],
)
def test_slice_clamps(start, end, step, expected):
    x = np.arange(5, dtype=np.float32)
    assert_close(run_one("Slice", x, integers(start), integers(end), integers(0), integers(step)), expected)


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
def test_padding_wider_than_the_tensor(mode):
    x = noise(2, 3)
    assert_close(
        run_one("Pad", x, integers(0, 7, 1, 5), opset=19, mode=mode), np.pad(x, [(0, 1), (7, 5)], mode)
    )


def test_empty_tensors():
    empty, x = np.zeros((2, 0), np.float32), noise(2, 3)
    inputs = {"e": empty, "x": x}
    assert_close(run(model_of([node("Concat", ["e", "x", "e"], ["y"], axis=1)], inputs), inputs)[0], x)
    assert_close(run_one("MatMul", empty, np.zeros((0, 4), np.float32)), np.zeros((2, 4)))
    assert_close(run_one("Pad", empty, integers(0, 1, 0, 0), np.float32(7)), [[7], [7]])
    assert_close(run_one("Relu", empty), empty)


def test_gather_wraps_negative_indices_and_refuses_the_rest():
    table = {"table": noise(4, 3)}
    model = model_of([node("Gather", ["table", "i"], ["y"])], {"i": integers(0, 0)}, table)
    assert_close(run(model, {"i": integers(-4, 3)})[0], table["table"][[0, 3]])
    for index in (4, -5, INT64_MIN):
        with pytest.raises(loopwright.Error, match="out of range"):
            run(model, {"i": integers(0, index)})


def test_layer_normalization_survives_a_large_mean():
    x = floats(-3, -1, 1, 3) + np.float32(1e6)
    assert_close(run_one("LayerNormalization", x, np.ones(4, np.float32)), floats(-3, -1, 1, 3) / np.sqrt(5))


@pytest.mark.parametrize(
    "op", ["Relu", "Tanh", "Sigmoid", "Erf", "HardSwish", "Softplus", "Sign", "LeakyRelu", "Elu"]
)
def test_nan_propagates(op):
    assert np.isnan(run_one(op, floats(np.nan, 1))).tolist() == [True, False]


def test_large_arguments_do_not_overflow():
    x = floats(-1000, 1000)
    assert_close(run_one("Softplus", x), [0, 1000])
    assert_close(run_one("Sigmoid", x), [0, 1])
    assert_close(run_one("LogSoftmax", x), [-2000, 0])
    assert_close(run_one("ReduceLogSumExp", x), [1000])


def test_rounding():
    assert_close(run_one("Round", floats(-2.5, -0.5, 0.5, 1.5, 2.5)), [-2, 0, 0, 2, 2])
    assert run_one("Div", integers(-7, 7, -6, -1), integers(2, -2, 2, 3)).tolist() == [-3, -3, -3, 0]
    assert run_one("Cast", floats(-1.9, 1.9), to=7, output_type=np.int64).tolist() == [-1, 1]


def test_odd_names_stay_apart():
    inputs = {"a:0": noise(3), "a_0": noise(3, seed=1), "v0 \n/é": noise(3, seed=2)}
    nodes = [node("Sub", ["a:0", "a_0"], ["sum(k"]), node("Div", ["sum(k", "v0 \n/é"], ["y"])]
    assert_matches_onnx_runtime(nodes, inputs)


@pytest.mark.parametrize(
    ("op", "weights", "attributes", "message"),
    [
        ("Relu", [], {"alpha": 1.0}, 'Relu node "y": the attribute "alpha" is not supported'),
        ("ReduceMean", [], {"axes": [0]}, 'the attribute "axes" is not supported in opset 18'),
        ("Relu", [floats(1)], {}, r'input 1 \("w0"\) is not supported'),
        ("Softmax", [], {"axis": 1.0}, 'the attribute "axis" has the wrong type'),
        ("Softmax", [], {"axis": 4}, "axis 4 is out of range for 4 dimensions"),
        ("Add", [], {}, "input 1 is missing"),
        ("Add", [noise(3)], {}, r"the shapes \[1, 2, 4, 4\] and \[3\] do not broadcast"),
        ("Reshape", [integers(5, -1)], {}, r"cannot reshape \[1, 2, 4, 4\] to \[5, -1\]"),
        ("Transpose", [], {"perm": [0, 1]}, "is not an order of the dimensions"),
        ("MatMul", [noise(3, 3)], {}, "cannot multiply"),
        ("Conv", [noise(2, 3, 1, 1)], {}, "do not fit an image"),
        ("Conv", [noise(2, 2, 1, 1)], {"strides": [0, 1]}, "strides must be 2 numbers from 1"),
        ("MaxPool", [], {"kernel_shape": [6, 6]}, "a window of 6 cells does not fit"),
        ("MaxPool", [], {"kernel_shape": [1, 1], "auto_pad": "SAME"}, 'auto_pad="SAME" is not supported'),
    ],
)
def test_a_bad_node_is_refused_by_name(op, weights, attributes, message):
    with pytest.raises(loopwright.Error, match=message):
        run_one(op, noise(1, 2, 4, 4), *weights, **attributes)


def test_softplus_keeps_its_small_values():
    x = floats(-80, -17, -16, -10, -1, 0, 3, 20)
    np.testing.assert_allclose(run_one("Softplus", x), np.logaddexp(0, x.astype(np.float64)), rtol=1e-5)
