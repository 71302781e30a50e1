"""ONNX as exporters write it, which is looser than the specification."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import loopwright
import node_cases
from command import error_of, json_of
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


@pytest.mark.parametrize("imports", [[("", 11), ("", 13)], [("", 13), ("", 11)], [("", 1), ("ai.onnx", 13)]])
def test_the_highest_import_counts(imports):
    x = {"x": np.ones((2, 3, 4), np.float32)}
    model = model_of([node("Softmax", ["x"], ["y"], axis=1)], x)
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(*each) for each in imports)
    assert_close(run(model, x)[0], np.full((2, 3, 4), 1 / 3))


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
def test_an_empty_auto_pad_is_not_set(op):
    x, weights = noise(1, 2, 5, 5), [noise(2, 2, 3, 3)] if "Conv" in op else []
    window = {"kernel_shape": [3, 3], "pads": [1, 0, 1, 2]}
    assert_close(run_one(op, x, *weights, auto_pad="", **window), run_one(op, x, *weights, **window))


def test_an_output_needs_no_type():
    x = {"x": noise(2, 5)}
    nodes = [node("TopK", ["x", "k"], ["v", "i"]), node("IsNaN", ["v"], ["n"])]
    model = model_of(nodes, x, {"k": integers(2)}, outputs="vin")
    for output in model.graph.output:
        output.ClearField("type")
    session = loopwright.InferenceSession(model.SerializeToString())
    assert [output.type for output in session.get_outputs()] == [
        "tensor(float)",
        "tensor(int64)",
        "tensor(bool)",
    ]
    assert_close(session.run(["i"], x)[0], np.argsort(-x["x"])[:, :2])


def test_the_types_found_are_those_of_onnxs_own_cases():
    def output_types(model):
        return [
            output.type for output in loopwright.InferenceSession(model.SerializeToString()).get_outputs()
        ]

    checked = 0
    for case in node_cases.all_cases():
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        # A size that stays open spares the compilation.
        model.graph.input.append(helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, [None]))
        try:
            declared = output_types(model)
        except loopwright.Error:
            continue
        for output in model.graph.output:
            if output.type.HasField("tensor_type"):
                output.ClearField("type")
        assert output_types(model) == declared, case.name
        checked += 1
    assert checked > 1000


@pytest.mark.parametrize(
    ("op", "opset", "attributes"),
    [
        ("MaxPool", 19, {}),
        ("LpPool", 19, {}),
        ("AveragePool", 17, {}),
        ("AveragePool", 17, {"count_include_pad": 1}),
        ("AveragePool", 19, {"count_include_pad": 1}),
    ],
)
def test_a_pools_window_may_be_larger_than_its_image(op, opset, attributes):
    windows = [
        {"kernel_shape": [7, 7], "strides": [7, 7]},
        {"kernel_shape": [7, 2], "strides": [4, 1], "pads": [1, 0, 1, 0]},
        {"kernel_shape": [4, 5], "strides": [2, 2], "auto_pad": "VALID"},
        {"kernel_shape": [4, 2], "strides": [1, 1]},
    ]
    for window, ceil_mode in itertools.product(windows, [0, 1]):
        pool = node(op, ["x"], ["y"], ceil_mode=ceil_mode, **window, **attributes)
        assert_matches_onnx_runtime([pool], {"x": noise(2, 3, 3, 4)}, opset=opset)


def test_batch_normalization_for_each_position():
    weights = {name: 1 + noise(3, 4, 5, seed=seed) ** 2 for seed, name in enumerate("sbmv")}
    nodes = [node("BatchNormalization", ["x", *weights], ["y"], spatial=0)]
    assert_matches_onnx_runtime(nodes, {"x": noise(2, 3, 4, 5)}, weights, opset=7)
    with pytest.raises(loopwright.Error, match=r"input 1 has shape \[3, 4, 5\], not \[3, 4, 6\]"):
        run_one("BatchNormalization", noise(2, 3, 4, 6), *weights.values(), spatial=0, opset=7)


NORMALIZATIONS = {
    "LayerNormalization": ([noise(6), noise(6, seed=1)], {}),
    "RMSNormalization": ([noise(6)], {}),
    "GroupNormalization": ([noise(4), noise(4, seed=1)], {"num_groups": 2}),
}


@pytest.mark.parametrize("op", NORMALIZATIONS)
@pytest.mark.parametrize("stash_type", [0, 10, 11, 16])
def test_any_stash_type(op, stash_type):
    weights, attributes = NORMALIZATIONS[op]
    x = noise(2, 4, 6)
    expected = run_one(op, x, *weights, opset=23, **attributes)
    # Only float64 holds the squares of these.
    x = x * np.float32(1e30) if stash_type == 11 else x
    assert_close(run_one(op, x, *weights, opset=23, stash_type=stash_type, **attributes), expected, 1e-4)


def test_the_statistics_have_the_stash_type():
    x = {"x": noise(2, 6)}
    nodes = [node("LayerNormalization", ["x", "s"], ["y", "mean"], stash_type=11)]
    [mean] = run(model_of(nodes, x, {"s": noise(6)}, outputs=["mean"], output_type=np.float64), x)
    assert_close(mean, x["x"].mean(1, np.float64, keepdims=True), 1e-12)


def test_squeeze_with_empty_axes_drops_every_one():
    x = {"x": noise(1, 3, 1, 2)}
    assert_matches_onnx_runtime([node("Squeeze", ["x", "axes"], ["y"])], x, {"axes": integers()})
    old = node("Squeeze", ["x"], ["y"])
    old.attribute.append(helper.make_attribute("axes", [], attr_type=onnx.AttributeProto.INTS))
    assert_matches_onnx_runtime([old], x, opset=11)


def with_one_name(body):
    text = f"g (float[n, 4] a, float[n, 4] b) => (float[?, 4] y) {{ {body} }}"
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 17]> {text}').SerializeToString()


@pytest.mark.parametrize(
    ("body", "sizes"),
    [
        ("y = Add(a, b)", [(2, 1), (3, 1), (5, 1), (6, 1), (6, 6), (1, 7), (4, 4), (9, 9), (8, 1), (1, 1)]),
        ("y = Add(a, b)", [(2, 2), (3, 3), (5, 5), (4, 1), (1, 4), (7, 1), (6, 6)]),
        ("y = Concat<axis = 0>(a, b)", [(3, 3), (9, 9), (5, 5), (4, 6), (7, 2), (2, 9), (3, 8), (6, 6)]),
    ],
)
@pytest.mark.parametrize("dims", [None, {"n": 3}])
def test_one_name_has_two_sizes_that_change(body, sizes, dims):
    model = with_one_name(body)
    ours, theirs = loopwright.InferenceSession(model, dims=dims), onnxruntime.InferenceSession(model)
    for a, b in sizes:
        feed = {"a": noise(a, 4), "b": noise(b, 4, seed=1)}
        assert_close(ours.run(None, feed)[0], theirs.run(None, feed)[0])


def test_a_shape_overrules_a_dimension_for_its_own_input(tmp_path):
    (tmp_path / "m.onnx").write_bytes(with_one_name("y = Add(a, b)"))
    assert json_of("verify", "m.onnx", "--dim", "n=5", "--shape", "b=1x4")["matches"]
    assert "[5, 4] and [2, 4] do not broadcast" in error_of(
        "verify", "m.onnx", "--dim", "n=5", "--shape", "b=2x4"
    )


def test_a_name_with_two_sizes_settles_no_other_input():
    text = "g (float[n] a, float[n] b, float[n] c) => (float[?] y) { y = Concat<axis = 0>(a, b, c) }"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 17]> {text}'), "m.onnx")
    assert "give --dim n=N" in error_of("verify", "m.onnx", "--shape", "a=2", "--shape", "b=3")
