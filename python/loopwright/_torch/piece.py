"""Finds or makes the session that runs a piece for a call's shapes and weights."""

import os
import threading
import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import onnx
import torch
from torch import Tensor
from torch.fx import GraphModule

from .._core import Error
from .export import export
from .memory import fills_its_storage
from .session import TensorSession, check_options
from .weights import Weights, layout_of

MOST_SHAPES = 32
MOST_MODULES = 64

Runner = Callable[..., Sequence[Tensor]]
Value = TypeVar("Value")


def cached(cache: OrderedDict[Hashable, Value], key: Hashable, make: Callable[[], Value]) -> Value:
    if key not in cache:
        cache[key] = make()
    cache.move_to_end(key)
    if len(cache) > MOST_SHAPES:
        cache.popitem(last=False)
    return cache[key]


@dataclass
class Translation:
    model: onnx.ModelProto
    strides: list[tuple[int, ...]]


@dataclass
class Instance:
    """Dynamo uses one graph for all modules of a class, and each module needs sessions of its own."""

    weights: Weights
    parameters: list[weakref.ref[Tensor]] = field(default_factory=list)
    runners: OrderedDict[Hashable, Runner] = field(default_factory=OrderedDict)


class Piece:
    def __init__(
        self, graph: GraphModule, weight_positions: Sequence[int], options: Mapping[str, Any]
    ) -> None:
        self.graph = graph
        self.weight_positions = weight_positions
        self.options = options
        self.threads = options["threads"] or torch.get_num_threads()
        self.translations: OrderedDict[Hashable, Translation | None] = OrderedDict()
        self.instances: OrderedDict[Hashable, Instance] = OrderedDict()
        self.lock = threading.Lock()
        PIECES.add(self)

    def run(self, *given: Any) -> Sequence[Tensor]:
        arguments = [value.resolve_neg() if isinstance(value, Tensor) else value for value in given]
        shapes = tuple(layout_of(value) if isinstance(value, Tensor) else repr(value) for value in arguments)
        with self.lock:
            instance = self.instance_for(arguments)
            runner = cached(
                instance.runners, shapes, lambda: self.compile(shapes, arguments, instance.weights)
            )
        try:
            return runner(*arguments)
        except Error:
            # For an index out of range, callers expect the exception that PyTorch raises.
            self.graph.forward(*arguments)
            raise

    def instance_for(self, arguments: Sequence[Any]) -> Instance:
        """The parameters' identities only say where to look. The comparison decides what can be reused."""
        parameters = [arguments[position] for position in self.weight_positions]
        key = tuple(map(id, parameters))
        instance = self.instances.pop(key, None) or self.take_unused_instance()
        if instance is None:
            check_options(self.options)
            instance = Instance(Weights(arguments, self.weight_positions))
        elif instance.weights.update(arguments, self.threads):
            instance.runners.clear()
        instance.parameters = list(map(weakref.ref, parameters))
        self.instances[key] = instance
        return instance

    def take_unused_instance(self) -> Instance | None:
        """A module whose parameter was replaced goes on with its own snapshots, and its count of changes."""
        for key, instance in self.instances.items():
            if any(parameter() is None for parameter in instance.parameters):
                return self.instances.pop(key)
        return self.instances.popitem(last=False)[1] if len(self.instances) >= MOST_MODULES else None

    def compile(self, shapes: Hashable, arguments: Sequence[Any], weights: Weights) -> Runner:
        in_pytorch: Runner = self.graph.forward
        translation = cached(self.translations, shapes, lambda: self.translate(arguments))
        if translation is None:
            return in_pytorch
        constants = {position: snapshot.tensor for position, snapshot in weights.snapshots.items()}
        try:
            return TensorSession(translation.model, constants, translation.strides, self.options)
        except Error as error:
            warn_of_refusal(error)
            return in_pytorch

    def translate(self, arguments: Sequence[Any]) -> Translation | None:
        # Only running the operators tells which strides they choose.
        with torch.no_grad():
            results = self.graph.forward(*arguments)
        # A later `as_strided` could read the memory around a result, which a session does not compute.
        if not all(result.numel() and fills_its_storage(result) for result in results):
            return None
        try:
            return Translation(export(self.graph, arguments), [result.stride() for result in results])
        except torch.onnx.OnnxExporterError as error:
            warn_of_refusal(error.__cause__ or error)
            return None


PIECES: weakref.WeakSet[Piece] = weakref.WeakSet()


def renew_locks() -> None:
    """A lock's holder does not survive a fork. What it was working on had not reached a cache yet."""
    for piece in PIECES:
        piece.lock = threading.Lock()


os.register_at_fork(after_in_child=renew_locks)


def warn_of_refusal(cause: BaseException) -> None:
    warnings.warn(
        f"PyTorch runs a part of the graph that Loopwright cannot: {cause}", RuntimeWarning, stacklevel=2
    )
