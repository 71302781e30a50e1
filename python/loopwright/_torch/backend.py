"""Takes a graph from Dynamo through AOTAutograd.

AOTAutograd gives us a graph of ATen operators that changes nothing in place. Around it, it writes changed
inputs back and records the call for autograd.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from functorch.compile import default_partition, make_boxed_func, min_cut_rematerialization_partition
from torch._dynamo.backends.common import aot_autograd
from torch._functorch import config
from torch._guards import TracingContext
from torch.fx import GraphModule, Node

from .._core import Error
from .memory import any_overlap, any_shared_storage
from .operators import has_effect
from .partition import partition
from .piece import Piece
from .signature import Signature
from .weights import is_compiled_in


class Compilers:
    """What AOTAutograd calls for one graph."""

    def __init__(self, options: Mapping[str, Any], result_count: int) -> None:
        self.options = options
        self.result_count = result_count
        self.changes_inputs = False
        self.keeps_activations = False

    def split_gradient(self, joint: GraphModule, inputs: Any, **settings: Any) -> Any:
        """Fused kernels keep no activations, so the backward pass computes them again from the inputs."""
        # That cannot be done once an input has changed, or a random number has been drawn.
        # AOTAutograd returns each changed input as one more result.
        may_change_inputs = settings["num_fwd_outputs"] > self.result_count
        self.keeps_activations = may_change_inputs or any(map(has_effect, joint.graph.nodes))
        if self.keeps_activations:
            return default_partition(joint, inputs, **settings)
        with config.patch(activation_memory_budget=0):
            return min_cut_rematerialization_partition(joint, inputs, **settings)

    def forward(self, graph: GraphModule, example_inputs: Sequence[Any]) -> Any:
        changed = changed_inputs()
        self.changes_inputs = bool(changed)
        if self.keeps_activations:
            return make_boxed_func(graph.forward)
        # Dynamo marks a module's parameters and buffers as static.
        static = set(TracingContext.get().fw_metadata.static_input_indices) - changed
        inputs = graph.graph.find_nodes(op="placeholder")
        weights = {
            node for position, node in enumerate(inputs) if position in static and is_compiled_in(node)
        }

        def compile_piece(part: GraphModule, reads: Sequence[Node]) -> Callable[..., Any]:
            positions = [position for position, node in enumerate(reads) if node in weights]
            return Piece(part, Signature(reads), positions, self.options).run

        return make_boxed_func(partition(graph, compile_piece).forward)

    def backward(self, graph: GraphModule, example_inputs: Sequence[Any]) -> Any:
        return make_boxed_func(graph.forward)


def changed_inputs() -> set[int]:
    inputs = TracingContext.get().fw_metadata.input_info
    return {position for position, info in enumerate(inputs) if info.mutates_data or info.mutates_metadata}


def compile_graph(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """`options` go to `InferenceSession`. `mode` and `name` steer only PyTorch's own compiler."""
    for value in example_inputs:
        if isinstance(value, torch.Tensor) and value.device.type != "cpu":
            raise Error(f"Loopwright runs on the CPU, but a tensor is on {value.device}")
    compilers = Compilers(
        {"threads": torch.get_num_threads(), **(options or {})}, len(graph.graph.output_node().args[0])
    )
    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=compilers.forward, bw_compiler=compilers.backward, partition_fn=compilers.split_gradient
    )(graph, example_inputs)
    if not compilers.changes_inputs:
        return compiled

    # A write to one input must show in any other that overlaps it. AOTAutograd assumes that inputs overlap
    # on every call as they did on the first, so such calls are left to the graph as it was written.
    as_written: Callable[..., Any] = graph.forward
    if any_shared_storage(example_inputs):
        return as_written
    return lambda *arguments: (as_written if any_overlap(arguments) else compiled)(*arguments)
