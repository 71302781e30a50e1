"""Models small enough to compile and tune in moments."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

CONVNET_INPUT = (1, 3, 17, 17)
DENSE_INPUT = (24, 40)


def random(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def save(path, nodes, inputs, outputs, weights=None, element=TensorProto.FLOAT):
    def declare(shapes):
        return [helper.make_tensor_value_info(name, element, shape) for name, shape in shapes.items()]

    constants = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", declare(inputs), declare(outputs), constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def convnet(path):
    nodes = [
        helper.make_node("Conv", ["x", "filters", "bias"], ["conv"], pads=[1] * 4),
        helper.make_node("Relu", ["conv"], ["features"]),
        helper.make_node("GlobalAveragePool", ["features"], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["flat"]),
        helper.make_node("MatMul", ["flat", "classes"], ["scores"]),
    ]
    weights = {"filters": random(24, 3, 3, 3), "bias": random(24), "classes": random(24, 10)}
    return save(path, nodes, {"x": CONVNET_INPUT}, {"scores": (1, 10), "features": (1, 24, 17, 17)}, weights)


def dense(path, rows=DENSE_INPUT[0]):
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["product"]),
        helper.make_node("Relu", ["product"], ["y"]),
    ]
    return save(path, nodes, {"x": (rows, 40)}, {"y": (rows, 56)}, {"w": random(40, 56)})


def identity(path, array):
    element = helper.np_dtype_to_tensor_dtype(array.dtype.newbyteorder("="))
    nodes = [helper.make_node("Identity", ["x"], ["y"])]
    return save(path, nodes, {"x": array.shape}, {"y": array.shape}, element=element)


def assert_matches_onnxruntime(model, inputs, outputs):
    expected = onnxruntime.InferenceSession(model).run(None, inputs)
    for actual, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-4 * np.abs(wanted).max(), strict=True)
