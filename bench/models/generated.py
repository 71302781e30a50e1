"""Models built with onnx.helper and seeded weights, for which PyTorch is not needed."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper


class GraphBuilder:
    """Builds a graph from the input `x` to the output `y`."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def constant(self, values: NDArray[np.floating]) -> str:
        name = f"weight{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def normal(self, *shape: int, deviation: float) -> str:
        return self.constant(self.random.normal(0, deviation, shape))

    def node(self, operator: str, *inputs: str, **attributes: int | list[int]) -> str:
        name = f"{operator.lower()}{len(self.nodes)}"
        node = helper.make_node(operator, inputs, [name], name=name)
        node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        self.nodes.append(node)
        return name

    def save(self, path: Path, input_shape: list[int], output_shape: list[int]) -> None:
        self.nodes[-1].output[0] = "y"
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, input_shape)
        y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, output_shape)
        graph = helper.make_graph(self.nodes, path.stem, [x], [y], self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def write_matmul(m: int, n: int, k: int, path: Path) -> None:
    graph = GraphBuilder()
    graph.node("MatMul", "x", graph.normal(k, n, deviation=k**-0.5))
    graph.save(path, [m, k], [m, n])


def normalised_conv(graph: GraphBuilder, x: str, inputs: int, outputs: int, size: int, stride: int) -> str:
    # He's scaling keeps the activations near unit variance, which is what the statistics below say.
    weights = graph.normal(outputs, inputs, size, size, deviation=(2 / (inputs * size * size)) ** 0.5)
    y = graph.node("Conv", x, weights, strides=[stride] * 2, pads=[size // 2] * 4)
    scale, variance = (graph.constant(graph.random.uniform(0.7, 1.3, outputs)) for _ in range(2))
    bias, mean = (graph.normal(outputs, deviation=0.1) for _ in range(2))
    return graph.node("BatchNormalization", y, scale, bias, mean, variance)


def residual_block(graph: GraphBuilder, x: str, inputs: int, outputs: int) -> str:
    stride = outputs // inputs
    y = graph.node("Relu", normalised_conv(graph, x, inputs, outputs, 3, stride))
    y = normalised_conv(graph, y, outputs, outputs, 3, 1)
    shortcut = x if stride == 1 else normalised_conv(graph, x, inputs, outputs, 1, stride)
    return graph.node("Relu", graph.node("Add", y, shortcut))


def write_resnet18(path: Path) -> None:
    graph = GraphBuilder()
    channels = 64
    x = graph.node("Relu", normalised_conv(graph, "x", 3, channels, 7, 2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        x = residual_block(graph, x, channels, width)
        channels = width
    x = graph.node("Flatten", graph.node("GlobalAveragePool", x))
    weights = graph.normal(1000, channels, deviation=channels**-0.5)
    graph.node("Gemm", x, weights, graph.normal(1000, deviation=0.1), transB=1)
    graph.save(path, [1, 3, 224, 224], [1, 1000])
