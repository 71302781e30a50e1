"""Finds or makes the session that runs a piece for a call's arguments."""

import os
import threading
import warnings
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

from .._core import Error
from .export import Export, export
from .memory import Layout, fills_its_storage
from .session import TensorSession, check_options
from .signature import Signature
from .weights import Weights

MOST_EXPORTS = 32
MOST_MODULES = 64


@dataclass(eq=False)
class Translation:
    fixed_part: Hashable
    # None where PyTorch has to run the piece.
    export: Export | None
    layouts: list[Layout]

    def serves(self, fixed_part: Hashable, open_sizes: Sequence[int]) -> bool:
        return fixed_part == self.fixed_part and (not self.export or self.export.guards.hold_for(open_sizes))


@dataclass
class Instance:
    """Dynamo uses one graph for all modules of a class, and each module needs sessions of its own."""

    weights: Weights
    parameters: list[weakref.ref[Tensor]] = field(default_factory=list)
    sessions: weakref.WeakKeyDictionary[Translation, TensorSession | None] = field(
        default_factory=weakref.WeakKeyDictionary
    )


class Piece:
    def __init__(
        self,
        graph: GraphModule,
        signature: Signature,
        weight_positions: Sequence[int],
        options: Mapping[str, Any],
    ) -> None:
        self.graph = graph
        self.signature = signature
        self.weight_positions = weight_positions
        self.options = options
        self.threads = options["threads"] or torch.get_num_threads()
        self.translations: deque[Translation] = deque(maxlen=MOST_EXPORTS)
        self.instances: OrderedDict[Hashable, Instance] = OrderedDict()
        self.lock = threading.Lock()
        PIECES.add(self)

    def run(self, *given: Any) -> Sequence[Tensor]:
        arguments = self.signature.carry(
            [value.resolve_neg() if isinstance(value, Tensor) else value for value in given]
        )
        with self.lock:
            instance = self.instance_for(arguments)
            translation = self.translation_for(given, arguments)
            if translation not in instance.sessions:
                instance.sessions[translation] = self.open_session(translation, instance.weights)
            session = instance.sessions[translation]
        in_pytorch: Callable[..., Sequence[Tensor]] = self.graph.forward
        try:
            return session(*arguments) if session else in_pytorch(*given)
        except Error as error:
            # For an index out of range, callers expect the exception that PyTorch raises.
            results = in_pytorch(*given)
            warn_of_refusal(error)
            return results

    def instance_for(self, arguments: Sequence[Any]) -> Instance:
        """The parameters' identities only say where to look. The comparison decides what can be reused."""
        parameters = [arguments[position] for position in self.weight_positions]
        key = tuple(map(id, parameters))
        instance = self.instances.pop(key, None) or self.take_unused_instance()
        if instance is None:
            check_options(self.options)
            instance = Instance(Weights(arguments, self.weight_positions))
        elif instance.weights.update(arguments, self.threads):
            instance.sessions.clear()
        instance.parameters = list(map(weakref.ref, parameters))
        self.instances[key] = instance
        return instance

    def take_unused_instance(self) -> Instance | None:
        """A module whose parameter was replaced goes on with its own snapshots, and its count of changes."""
        for key, instance in self.instances.items():
            if any(parameter() is None for parameter in instance.parameters):
                return self.instances.pop(key)
        return self.instances.popitem(last=False)[1] if len(self.instances) >= MOST_MODULES else None

    def open_session(self, translation: Translation, weights: Weights) -> TensorSession | None:
        if translation.export is None:
            return None
        constants = {position: snapshot.tensor for position, snapshot in weights.snapshots.items()}
        try:
            return TensorSession(translation.export.model, constants, translation.layouts, self.options)
        except Error as error:
            warn_of_refusal(error)
            return None

    def translation_for(self, given: Sequence[Any], arguments: Sequence[Any]) -> Translation:
        fixed_part, open_sizes = self.signature.fixed_part(arguments), self.signature.open_sizes(arguments)
        for known in self.translations:
            if known.serves(fixed_part, open_sizes):
                return known
        # Only running the operators tells which strides they choose.
        with torch.no_grad():
            results = self.graph.forward(*given)
        made = Translation(fixed_part, None, list(map(Layout, results)))
        # A later `as_strided` could read the memory around a result, which a session does not compute.
        if all(result.numel() and fills_its_storage(result) for result in results):
            try:
                made.export = export(self.graph, self.signature, arguments)
            except torch.onnx.OnnxExporterError as error:
                warn_of_refusal(error.__cause__ or error)
        self.translations.appendleft(made)
        return made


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
