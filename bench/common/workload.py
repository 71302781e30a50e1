"""A model with the inputs that every contender gets, and the arithmetic that it asks for."""

import json
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from bench.common.node_classes import NodeClass, class_of


class ModelError(Exception):
    """ONNX Runtime, the reference, cannot load the model."""


@dataclass(frozen=True)
class Workload:
    model: Path
    dims: dict[str, int]
    inputs: dict[str, NDArray[Any]]
    flops: int
    # The class of each node, by its name.
    classes: dict[str, NodeClass]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: array.shape for name, array in self.inputs.items()}


def make_input(
    tensor: onnxruntime.NodeArg, dims: dict[str, int], vocabulary: int, random: np.random.Generator
) -> NDArray[Any]:
    shape = [size if isinstance(size, int) else dims.get(size, 1) for size in tensor.shape]
    element = onnx.TensorProto.DataType.Value(tensor.type.removeprefix("tensor(").removesuffix(")").upper())
    dtype = onnx.helper.tensor_dtype_to_np_dtype(element)
    if "mask" in tensor.name and shape:  # the last sixteenth is padding
        return (np.ones(shape) * (np.arange(shape[-1]) < shape[-1] * 15 / 16)).astype(dtype)
    if dtype.kind == "f":
        return random.standard_normal(shape).astype(dtype)
    return random.integers(vocabulary if tensor.name == "input_ids" else 2, size=shape).astype(dtype)


def node_flops(node: dict[str, Any]) -> int:
    """Two for each multiply-add of a convolution or matrix product, from a node in ONNX Runtime's profile."""
    operator = node.get("op_name")
    if operator not in ("Conv", "ConvTranspose", "MatMul", "Gemm"):
        return 0
    left, right, *_, result = (
        shape for tensor in node["input_type_shape"] + node["output_type_shape"] for shape in tensor.values()
    )
    if operator == "Conv":
        return 2 * int(math.prod(result) * math.prod(right[1:]))
    if operator == "ConvTranspose":
        return 2 * int(math.prod(left) * math.prod(right[1:]))
    if operator == "Gemm":
        return 2 * int(math.prod(left) * result[-1])
    return 2 * int(math.prod(result) * left[-1])


def prepare(model: Path, dims: dict[str, int], vocabulary: int = 100) -> Workload:
    """Open dimensions that `dims` does not name are 1."""
    with tempfile.TemporaryDirectory() as scratch:
        # The profile of an unoptimised run holds each node's real shapes, which inference cannot always find.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
        options.enable_profiling = True
        options.profile_file_prefix = str(Path(scratch, "profile"))
        try:
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no narrower base
            raise ModelError(error) from error
        random = np.random.default_rng(0)
        inputs = {
            tensor.name: make_input(tensor, dims, vocabulary, random) for tensor in session.get_inputs()
        }
        session.run(None, inputs)
        events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [event for event in events if "op_name" in event.get("args", {})]
    flops = sum(node_flops(node["args"]) for node in nodes)
    classes = {node["name"].removesuffix("_kernel_time"): class_of(node["args"]) for node in nodes}
    return Workload(model, dims, inputs, flops, classes)
