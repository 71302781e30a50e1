"""Builds one-off models for the importer's tests, and runs them."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import helper, numpy_helper

import loopwright

node = helper.make_node


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def integers(*values):
    return np.array(values, np.int64)


def model_of(nodes, inputs, weights=None, outputs=("y",), opset=18, output_type=np.float32):
    """`inputs` and `weights` map names to arrays. The outputs' shapes are left open."""

    def declare(name, dtype, shape):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)

    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, array.dtype, array.shape) for name, array in inputs.items()],
        [declare(name, output_type, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


def run(model, inputs):
    onnx.save(model, "model.onnx")
    return loopwright.InferenceSession("model.onnx").run(None, inputs)


def run_one(op, x, *weights, opset=18, output_type=None, **attributes):
    """One node, with `x` fed and the other inputs constant. A weight of None is skipped."""
    names = ["" if weight is None else f"w{i}" for i, weight in enumerate(weights)]
    constants = {name: weight for name, weight in zip(names, weights, strict=True) if name}
    nodes = [node(op, ["x", *names], ["y"], **attributes)]
    return run(
        model_of(nodes, {"x": x}, constants, opset=opset, output_type=output_type or x.dtype), {"x": x}
    )[0]


def assert_close(actual, expected, tolerance=1e-5):
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def assert_matches_onnx_runtime(nodes, inputs, weights=None, **options):
    model = model_of(nodes, inputs, weights, **options)
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(model.SerializeToString(), settings).run(None, inputs)
    for actual, wanted in zip(run(model, inputs), expected, strict=True):
        assert actual.dtype == wanted.dtype
        assert_close(actual, wanted, 1e-4)


def from_text(signature, body, opset=21, **weights):
    """A model in ONNX's text form, as bytes. It may use the operators of `com.microsoft`."""
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{header} g {signature} {{ {body} }}")
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()
    )
    return model.SerializeToString()


def session_that_matches(model, feeds, tolerance=1e-4):
    """Runs each feed beside ONNX Runtime."""
    ours, theirs = loopwright.InferenceSession(model, threads=2), onnxruntime.InferenceSession(model)
    for feed in feeds:
        for actual, expected in zip(ours.run(None, feed), theirs.run(None, feed), strict=True):
            for pair in (
                zip(actual, expected, strict=True) if isinstance(expected, list) else [(actual, expected)]
            ):
                assert pair[0].dtype == pair[1].dtype
                assert_close(*pair, tolerance)
    return ours
