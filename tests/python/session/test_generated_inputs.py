"""The verbs that make up their own inputs."""

import numpy as np
import onnx
import pytest

from command import error_of, json_of
from onnx_graphs import integers, model_of, node, noise


def saved(nodes, inputs, weights=None):
    onnx.save(model_of(nodes, inputs, weights), "model.onnx")
    return "model.onnx"


@pytest.mark.parametrize("op", ["Sqrt", "Log"])
def test_verify_finds_data_that_the_model_is_defined_on(op):
    nodes = [node(op, ["x"], ["r"]), node("ReduceSum", ["r"], ["y"])]
    assert json_of("verify", saved(nodes, {"x": noise(64)}))["matches"]


def test_verify_does_not_pass_a_model_on_nans_alone():
    nodes = [node("Sub", ["x", "five"], ["d"]), node("Sqrt", ["d"], ["y"])]
    model = saved(nodes, {"x": noise(2)}, {"five": np.float32(5)})
    assert "not finite on generated inputs; give real ones with --input" in error_of("verify", model)
    np.save("x.npy", np.float32([1, 2]))
    assert "no element of its outputs is finite" in error_of("verify", model, "--input", "x=x.npy")
    np.save("x.npy", np.float32([1, 9]))
    assert json_of("verify", model, "--input", "x=x.npy")["matches"]


def test_a_table_of_one_row_gets_zeros_and_a_mask_does_not():
    nodes = [
        node("Gather", ["table", "kinds"], ["rows"]),
        node("Cast", ["mask"], ["kept"], to=onnx.TensorProto.FLOAT),
        node("ReduceSum", ["kept"], ["count"]),
        node("Div", ["rows", "count"], ["y"]),
    ]
    zeros = np.zeros(32, np.int64)
    model = saved(nodes, {"kinds": zeros, "mask": zeros}, {"table": noise(1, 8)})
    assert json_of("verify", model)["matches"]
    assert json_of("bench", model, "--time", "1ms")["kernels"]
    assert json_of("tune", model, "--trials", "1")["warnings"] == []
    np.save("kinds.npy", zeros + 1)
    assert "index 1 is out of range" in error_of("bench", model, "--input", "kinds=kinds.npy")


def test_an_input_that_only_lends_its_type_decides_no_shape():
    nodes = [
        node("CastLike", ["four", "x"], ["limit"]),
        node("Range", ["zero", "limit", "one"], ["steps"]),
        node("Add", ["x", "steps"], ["y"]),
    ]
    weights = {"four": np.int64(4), "zero": np.float32(0), "one": np.float32(1)}
    assert json_of("verify", saved(nodes, {"x": noise(4)}, weights))["matches"]


@pytest.mark.parametrize("verb", ["tune", "show"])
def test_values_that_decide_a_shape_are_not_made_up(verb):
    model = saved([node("Reshape", ["x", "to"], ["y"])], {"x": noise(4), "to": integers(2, 2)})
    assert "the values of input 'to' decide a shape" in error_of(verb, model)
