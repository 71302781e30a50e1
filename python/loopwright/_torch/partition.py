"""Cuts a graph into pieces for Loopwright, and leaves what lies between them to PyTorch.

The nodes fall into stages that run in turn: PyTorch has the even ones, and each odd one is a piece.

A view belongs to no stage. It is repeated in every stage that reads it, so pieces hand over only whole
tensors. A result that is a view is thus made by PyTorch, and shares its memory as it does in eager mode.
Arithmetic on sizes is repeated in the same way.
"""

import logging
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_symbols

from .operators import has_effect, is_number, is_supported, is_view, name_of, tensors_of

# From a piece's graph, and the nodes of the whole graph that are its inputs.
CompilePiece = Callable[[GraphModule, Sequence[Node]], Callable[..., Any]]

logger = logging.getLogger("loopwright.torch")


def is_size_arithmetic(node: Node) -> bool:
    if node.op != "call_function" or not is_number(node) or has_effect(node):
        return False
    return name_of(node) in ("sym_size", "sym_numel") or all(map(is_number, node.all_input_nodes))


def assign_stages(graph: Graph) -> tuple[dict[int, list[Node]], set[Node]]:
    """Each stage's nodes, and the nodes that are repeated. A node goes as early as it can, for few pieces."""
    sizes = set(free_symbols([size for tensor in tensors_of(*graph.nodes) for size in tensor.shape]))
    stages: dict[int, list[Node]] = defaultdict(list)
    repeated: set[Node] = set()
    stage_of: dict[Node, int] = {}
    last_effect = 0
    for node in graph.nodes:
        inputs = node.all_input_nodes
        stage = max((stage_of[each] for each in inputs), default=0)
        # A piece is compiled for each value of a number that it reads, and a position changes on every call.
        is_fixed = all(set(free_symbols(each.meta["val"])) <= sizes for each in inputs if is_number(each))
        if node.target is operator.getitem:
            if inputs[0] in repeated:
                repeated.add(node)
        elif is_size_arithmetic(node) or (is_fixed and is_view(node)):
            repeated.add(node)
        elif is_fixed and is_supported(node):
            stage += 1 - stage % 2
        else:
            stage += stage % 2
            if has_effect(node):
                stage = last_effect = max(stage, last_effect)
        stage_of[node] = stage
        if node not in repeated and node.op != "output":
            stages[stage].append(node)
    return stages, repeated


class Copier:
    """Builds a graph from nodes of another. What they read is repeated if it may be, or else is an input."""

    def __init__(self, repeated: set[Node]) -> None:
        self.graph = Graph()
        self.repeated = repeated
        self.copies: dict[Node, Node] = {}
        self.inputs: list[Node] = []

    def copy(self, node: Node) -> None:
        self.copies[node] = self.graph.node_copy(node, self.read)

    def read(self, node: Node) -> Node:
        if node in self.copies:
            return self.copies[node]
        if node in self.repeated:
            self.copy(node)
        else:
            with self.graph.inserting_after(
                self.copies[self.inputs[-1]] if self.inputs else self.graph._root
            ):
                self.copies[node] = self.graph.placeholder(node.name)
            self.inputs.append(node)
        return self.copies[node]


def partition(module: GraphModule, compile_piece: CompilePiece) -> GraphModule:
    stages, repeated = assign_stages(module.graph)

    def is_read_outside(node: Node, inside: set[Node]) -> bool:
        return any(
            is_read_outside(user, inside) if user in repeated else user not in inside for user in node.users
        )

    whole = Copier(repeated)
    for stage, nodes in sorted(stages.items()):
        if stage % 2 == 0:
            for node in nodes:
                whole.copy(node)
                if name_of(node):
                    logger.info("PyTorch runs %s", node.target)
            continue
        inside = set(nodes)
        results = [node for node in nodes if is_read_outside(node, inside)]
        if not results:
            continue
        part = Copier(repeated)
        for node in nodes:
            part.copy(node)
        part.graph.output(tuple(map(part.read, results)))
        piece = compile_piece(GraphModule(torch.nn.Module(), part.graph), part.inputs)
        call = whole.graph.call_function(piece, tuple(map(whole.read, part.inputs)))
        for position, node in enumerate(results):
            whole.copies[node] = whole.graph.call_function(operator.getitem, (call, position))
    whole.copy(module.graph.output_node())
    return GraphModule(module, whole.graph)
