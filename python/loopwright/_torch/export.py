"""Translates a piece to ONNX for all values of its open sizes. Weights are inputs of the model."""

import os
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils._pytree import tree_map_only

from . import attention
from .operators import COMPARISONS, is_view, name_of, tensors_of
from .signature import Signature, is_open

aten = torch.ops.aten

# PyTorch's exporter keeps its state in globals.
EXPORTING = threading.Lock()
# The child of a fork has no thread that would finish an export, so a fork waits for it.
os.register_at_fork(
    before=EXPORTING.acquire, after_in_parent=EXPORTING.release, after_in_child=EXPORTING.release
)


def split_with_sizes(tensor: Tensor, sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    return [tensor.narrow(dim, sum(sizes[:position]), size) for position, size in enumerate(sizes)]


def split(tensor: Tensor, size: int, dim: int = 0) -> list[Tensor]:
    length = tensor.shape[dim]
    return split_with_sizes(tensor, [min(size, length - start) for start in range(0, length, size)], dim)


def power(base: Tensor | float, exponent: Tensor | float) -> Any:
    """PyTorch takes these two as roots, which differ from powers at -0 and -inf."""
    if isinstance(base, Tensor) and not isinstance(exponent, Tensor) and abs(exponent) == 0.5:
        return base.sqrt() if exponent > 0 else base.rsqrt()
    return torch.pow(base, exponent)


REPLACEMENTS: dict[str, Callable[..., Any]] = {
    # The model's inputs are row-major, and a view that other strides allowed may need a copy of those.
    "view": torch.reshape,
    "_unsafe_view": torch.reshape,
    # The exporter would make ONNX sequences of these.
    "split": split,
    "unsafe_split": split,
    "split_with_sizes": split_with_sizes,
    "unbind": lambda tensor, dim=0: [tensor.select(dim, index) for index in range(tensor.shape[dim])],
    "pow": power,
    "_unsafe_index": aten.index.Tensor,
    "_safe_softmax": attention.safe_softmax,
    "_scaled_dot_product_flash_attention_for_cpu": attention.scaled_dot_product,
    "_native_multi_head_attention": attention.multi_head_attention,
    "_transformer_encoder_layer_fwd": attention.encoder_layer,
}


def convert(values: Any, source: torch.dtype, target: torch.dtype) -> Any:
    return tree_map_only(
        Tensor, lambda tensor: tensor.to(target) if tensor.dtype == source else tensor, values
    )


class Lowering(Interpreter):
    """Runs a piece in the operators that the exporter is to see."""

    def run_node(self, node: Node) -> Any:
        if not (name := name_of(node)):
            return super().run_node(node)
        function = REPLACEMENTS.get(name, node.target)
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        if name in COMPARISONS and len(args) == 2 and torch.result_type(*args) == torch.float16:
            # Unlike arithmetic, a comparison rounds a scalar operand first.
            tensor, other = args
            rounded = other.half() if isinstance(other, Tensor) else tensor.new_full((), other)
            return getattr(torch, name)(tensor.half().float(), rounded.float())
        if is_view(node) or not any(tensor.dtype == torch.float16 for tensor in tensors_of(node)):
            return function(*args, **kwargs)
        # PyTorch computes in float32 and then rounds. The exporter would round a scalar operand first.
        args, kwargs = convert((args, kwargs), torch.float16, torch.float32)
        return convert(function(*args, **kwargs), torch.float32, torch.float16)


class OfTensors(torch.nn.Module):
    """A piece as a function of its tensors alone."""

    def __init__(self, graph: GraphModule, signature: Signature, arguments: Sequence[Any]) -> None:
        super().__init__()
        self.lowering = Lowering(graph)
        self.carried = signature.numbers
        self.numbers = [None if isinstance(value, Tensor) else value for value in arguments]

    def forward(self, *tensors: Tensor) -> Any:
        given = iter(tensors)
        arguments = [next(given) if number is None else number for number in self.numbers]
        for position in self.carried:
            arguments[position] = arguments[position].shape[0]
        return self.lowering.run(*arguments)


def input_name(position: int) -> str:
    return f"argument{position}"


def input_position(name: str) -> int:
    return int(name.removeprefix("argument"))


class Guards:
    """What tracing assumed about the open sizes, such as that two are equal or that one is even."""

    def __init__(self, sizes: Sequence[Any]) -> None:
        self.constants = {position: int(size) for position, size in enumerate(sizes) if not is_open(size)}
        self.symbols = [position for position in range(len(sizes)) if position not in self.constants]
        symbols = [sizes[position] for position in self.symbols]
        text = symbols[0].node.shape_env.produce_guards_expression(symbols) if symbols else None
        self.code = compile(text or "True", "<guards>", "eval")

    def hold_for(self, sizes: Sequence[int]) -> bool:
        if any(sizes[position] != size for position, size in self.constants.items()):
            return False
        named = {f"t{number}": sizes[position] for number, position in enumerate(self.symbols)}
        return bool(eval(self.code, SYMPY_INTERP, {"L": named}))


@dataclass
class Export:
    model: onnx.ModelProto
    guards: Guards


def export(graph: GraphModule, signature: Signature, arguments: Sequence[Any]) -> Export:
    # Dispatch modes, autocast and inference mode would all disturb tracing. A new thread has none of them.
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(export_on_this_thread, graph, signature, arguments).result()
    finally:
        # Ctrl-C must not wait for the export.
        pool.shutdown(wait=False)


def export_on_this_thread(graph: GraphModule, signature: Signature, arguments: Sequence[Any]) -> Export:
    with EXPORTING, torch.no_grad(), warnings.catch_warnings():
        # They are about PyTorch's own code, and the caller can do nothing about them.
        warnings.simplefilter("ignore")
        examples = {
            position: torch.empty(value.shape, dtype=value.dtype)
            for position, value in enumerate(arguments)
            if isinstance(value, Tensor)
        }
        shapes = [dict.fromkeys(signature.axes.get(at, ()), torch.export.Dim.AUTO) for at in examples]
        program = torch.export.export(
            OfTensors(graph, signature, arguments).eval(),
            tuple(examples.values()),
            dynamic_shapes=(tuple(shapes),) if signature.axes else None,
            strict=False,
        )
        inputs = {node.name: node.meta["val"] for node in program.graph.find_nodes(op="placeholder")}
        traced = dict(zip(examples, map(inputs.get, program.graph_signature.user_inputs), strict=True))
        # The exporter's optimiser takes nearly 0 for 0, and so drops the epsilon of `x + 1e-9`.
        exported = torch.onnx.export(
            program, input_names=list(map(input_name, examples)), dynamo=True, optimize=False, verbose=False
        )
        sizes = signature.open_sizes([traced.get(position) for position in range(len(arguments))])
        return Export(exported.model_proto, Guards(sizes))
