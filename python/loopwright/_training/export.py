"""Writes a trained network in the format that docs/reference/dataset.md describes."""

from typing import Any

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from .network import WIDTH, CostNetwork
from .time_network import TimeNetwork


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Tensor) -> str:
        self.constants.append(numpy_helper.from_array(value.detach().numpy(), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, operator: str, *inputs: str | Tensor, skipped_outputs: int = 0, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        result = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [""] * skipped_outputs + [result], **attributes))
        return result

    def linear(self, value: str, layer: nn.Linear) -> str:
        return self.add("Add", self.add("MatMul", value, layer.weight.T), layer.bias)

    def last_state(self, statements: str, lstm: nn.LSTM) -> str:
        def gates(weights: Tensor) -> Tensor:
            into, forget, cell, out = weights.chunk(4)
            return torch.cat([into, out, forget, cell])[None]

        biases = torch.cat([gates(lstm.bias_ih_l0), gates(lstm.bias_hh_l0)], 1)
        steps = self.add("Transpose", statements, perm=[1, 0, 2])
        weights = gates(lstm.weight_ih_l0), gates(lstm.weight_hh_l0), biases
        return self.add(
            "Squeeze",
            self.add("LSTM", steps, *weights, skipped_outputs=1, hidden_size=WIDTH),
            torch.tensor([0]),
        )


def cost_scores(graph: Graph, value: str, network: CostNetwork) -> str:
    for layer in network.encoder:
        value = graph.add("Relu", graph.linear(value, layer))
    if network.lstm is None:
        value = graph.add("ReduceSum", value, torch.tensor([1]), keepdims=0)
    else:
        value = graph.last_state(value, network.lstm)
    for layer in network.decoder:
        value = graph.add("Add", value, graph.add("Relu", graph.linear(value, layer)))
    return graph.add("Squeeze", graph.linear(value, network.score), torch.tensor([1]))


def time_scores(graph: Graph, rows: str, network: TimeNetwork) -> str:
    corrections = []
    for member in network.members:
        value = rows
        for layer in member.children():
            value = graph.linear(value, layer) if isinstance(layer, nn.Linear) else graph.add("Relu", value)
        corrections.append(value)
    counted = graph.add("MatMul", rows, network.to_log_cycles[:, None])
    statements = graph.add("Add", graph.add("Concat", *corrections, axis=2), counted)
    programs = graph.add("ReduceLogSumExp", statements, axes=[1], keepdims=0)
    return graph.add("Neg", graph.add("ReduceMean", programs, axes=[1], keepdims=0))


def to_onnx(
    network: CostNetwork | TimeNetwork, columns: list[str], middle: Tensor, scale: Tensor
) -> onnx.ModelProto:
    """The network reads `(features - middle) * scale`."""
    graph = Graph()
    rows = graph.add("Mul", graph.add("Sub", "features", middle), scale)
    if isinstance(network, TimeNetwork):
        value = time_scores(graph, rows, network)
    else:
        value = cost_scores(graph, rows, network)
    features = helper.make_tensor_value_info(
        "features", TensorProto.FLOAT, ["programs", "statements", len(columns)]
    )
    scores = helper.make_tensor_value_info(value, TensorProto.FLOAT, ["programs"])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "cost_model", [features], [scores], graph.constants),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    helper.set_model_props(model, {"loopwright_cost_model": "1", "columns": " ".join(columns)})
    return model
