"""The cases in ONNX Runtime, with bound inputs and outputs, and without its changes of layout."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from bench.operators.problems import Array, Convolution, Form, Forms, Norm, Problem, Product, Scores

VERSION = onnxruntime.__version__
LEVEL = onnxruntime.GraphOptimizationLevel
OPSETS = {"": 17, "com.microsoft": 1, "com.microsoft.nchwc": 1}

Tensors = dict[str, Array]
Nodes = Sequence[onnx.NodeProto]


def make_model(nodes: Nodes, inputs: Tensors, constants: Tensors) -> bytes:
    """The last node gives the output."""
    declare = partial(helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT)
    graph = helper.make_graph(
        nodes,
        "case",
        [declare(name, shape=array.shape) for name, array in inputs.items()],
        [declare(nodes[-1].output[0], shape=None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def open_session(model: bytes, level: Any, threads: int = 1, optimised_file: str = "") -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = level
    options.optimized_model_filepath = optimised_file
    options.log_severity_level = 3  # it warns that an optimised graph suits only this machine
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def aligned(array: Array) -> Any:
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(array.shape, np.float32)
    value.update_inplace(np.ascontiguousarray(array))
    return value


def bound(session: Any, inputs: Tensors) -> Form:
    [first] = session.run(None, inputs)
    values = {name: aligned(array) for name, array in inputs.items()}
    result = aligned(np.zeros_like(first))
    binding = session.io_binding()
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_ortvalue_output(session.get_outputs()[0].name, result)
    run = partial(session.run_with_iobinding, binding)

    def output() -> Array:
        run()
        return np.array(result.numpy())

    return Form(run, output)


def plain(nodes: Nodes, inputs: Tensors, constants: Tensors, threads: int) -> Form:
    """With every optimisation but the blocked layout."""
    return bound(
        open_session(make_model(nodes, inputs, constants), LEVEL.ORT_ENABLE_EXTENDED, threads), inputs
    )


def run_once(node: onnx.NodeProto, array: Array) -> Array:
    inputs = {node.input[0]: array}
    return np.array(open_session(make_model([node], inputs, {}), LEVEL.ORT_DISABLE_ALL).run(None, inputs)[0])


def blocked(nodes: Nodes, inputs: Tensors, constants: Tensors, threads: int) -> Form:
    """The fully optimised graph, less the reorders into NCHWc and out of it, which a network pays once."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "optimised.onnx")
        open_session(make_model(nodes, inputs, constants), LEVEL.ORT_ENABLE_ALL, optimised_file=str(file))
        graph = onnx.load(file).graph
    core = list(graph.node)
    if core[0].op_type == "ReorderInput":
        head = core.pop(0)
        inputs = {head.output[0]: run_once(head, inputs[head.input[0]])}
    tail = core.pop() if core[-1].op_type == "ReorderOutput" else None
    packed = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    form = bound(open_session(make_model(core, inputs, packed), LEVEL.ORT_DISABLE_ALL, threads), inputs)
    return form if tail is None else Form(form.run, lambda: run_once(tail, form.output()))


def convolution_forms(conv: Convolution, threads: int) -> Forms:
    constants = {"w": conv.weights} | ({} if conv.bias is None else {"b": conv.bias})
    nodes = [
        helper.make_node(
            "ConvTranspose" if conv.transposed else "Conv",
            ["x", *constants],
            ["y"],
            strides=conv.strides,
            pads=conv.padding * 2,
            dilations=conv.dilations,
            group=conv.groups,
        )
    ]
    if conv.relu:
        nodes.append(helper.make_node("Relu", ["y"], ["z"]))
    found: Forms = {"channels first": partial(plain, nodes, {"x": conv.image}, constants, threads)}
    if conv.image.ndim == 4 and not conv.transposed:
        found["blocked"] = partial(blocked, nodes, {"x": conv.image}, constants, threads)
    return found


def forms(problem: Problem, threads: int) -> Forms:
    def form(nodes: Nodes, inputs: Tensors, **constants: Array) -> Callable[[], Form]:
        return partial(plain, nodes, inputs, constants, threads)

    node = helper.make_node
    match problem:
        case Convolution():
            return convolution_forms(problem, threads)
        case Product(matrix, weights):
            return {"packed": form([node("MatMul", ["x", "w"], ["y"])], {"x": matrix}, w=weights)}
        case Norm(matrix):
            by_rows = [node("ReduceL2", ["x"], ["rows"], axes=[1]), node("ReduceL2", ["rows"], ["y"])]
            dot = [node("Gemm", ["x", "x"], ["square"], transB=1), node("Sqrt", ["square"], ["y"])]
            return {
                "norm": form([node("ReduceL2", ["x"], ["y"])], {"x": matrix}),
                "norm of rows' norms": form(by_rows, {"x": matrix}),
                "dot": form(dot, {"x": matrix.reshape(1, -1)}),
            }
        case Scores(query, key):

            def product(order: list[int], operator: str, **attributes: Any) -> Callable[[], Form]:
                nodes = [
                    node("Transpose", ["q"], ["left"], perm=[1, 0, 2]),
                    node("Transpose", ["k"], ["right"], perm=order),
                    node(operator, ["left", "right"], ["y"], **attributes),
                ]
                return form(nodes, {"q": query, "k": key})

            return {
                "MatMul": product([1, 2, 0], "MatMul"),
                "FusedMatMul": product([1, 0, 2], "FusedMatMul", domain="com.microsoft", transB=1),
            }


def empty_call() -> Callable[[], object]:
    return plain([helper.make_node("Relu", ["x"], ["y"])], {"x": np.zeros(1, np.float32)}, {}, 1).run
