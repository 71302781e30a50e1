"""`torch.compile(model, backend="loopwright")`, for inference. PyTorch finds it by its entry point."""

import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ._core import Error
from ._session import InferenceSession

MOST_SESSIONS = 32
SAMPLES_OF_A_WEIGHT = 16
FUSED_LAYERS = {"_transformer_encoder_layer_fwd", "_native_multi_head_attention"}


def is_weight(value: object) -> bool:
    """Dynamo passes a module's parameters and buffers as arguments, and marks them as staying in place."""
    return isinstance(value, torch.nn.Parameter) or bool(getattr(value, "_dynamo_static_input_type", None))


def is_fed(value: object) -> bool:
    return isinstance(value, torch.Tensor) and not is_weight(value)


def identity(value: Any) -> tuple[object, ...]:
    """What a session depends on. A weight that is changed in place gets a new version."""
    if not isinstance(value, torch.Tensor):
        return (type(value), value)
    if is_weight(value):
        return (
            value.data_ptr(),
            value.shape,
            value.stride(),
            None if value.is_inference() else value._version,
        )
    return (value.dtype, value.shape)


class Bound(torch.nn.Module):
    """A graph as a function of its fed tensors alone, with only its tensors as results."""

    def __init__(self, graph: torch.fx.GraphModule, arguments: Sequence[Any], results: list[Any]) -> None:
        super().__init__()
        self.graph = graph
        for position, value in enumerate(arguments):
            if is_weight(value):
                self.register_buffer(f"weight{position}", value.detach())
        constants = [None if isinstance(value, torch.Tensor) else value for value in arguments]
        fed = [position for position, value in enumerate(arguments) if is_fed(value)]

        def run(module: "Bound", inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
            given = dict(zip(fed, inputs, strict=True))
            values = [given.get(i, getattr(module, f"weight{i}", value)) for i, value in enumerate(constants)]
            outputs = module.graph(*values)
            results[:] = [torch.Tensor if isinstance(output, torch.Tensor) else output for output in outputs]
            return tuple(output for output in outputs if isinstance(output, torch.Tensor))

        self.run = run

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.run(self, inputs)


def check_nothing_is_changed(program: torch.export.ExportedProgram) -> None:
    signature = program.run_decompositions({}).graph_signature
    if signature.buffers_to_mutate:
        raise Error("the model changes a buffer in place; for inference, call eval() on it first")
    if signature.user_inputs_to_mutate:
        raise Error("the model changes an input in place; have it work on a copy")


class Specialised:
    """A graph for one set of shapes, numbers and weights."""

    def __init__(
        self, graph: torch.fx.GraphModule, arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> None:
        # Held so that no other tensor takes the addresses by which this is found.
        self.weights = [value.numpy(force=True) for value in arguments if is_weight(value)]
        self.exported = self.samples()
        # What the graph returns, with the class in place of each tensor.
        self.results: list[Any] = []
        with torch.inference_mode(False), torch.no_grad(), tempfile.TemporaryDirectory() as folder:
            inputs = tuple(value.detach().clone() for value in arguments if is_fed(value))
            program = torch.export.export(Bound(graph, arguments, self.results), inputs, strict=False)
            check_nothing_is_changed(program)
            path = Path(folder, "graph.onnx")
            torch.onnx.export(program, (), path, dynamo=True, external_data=True, verbose=False)
            self.session = InferenceSession(path, **options)
        self.names = [declared.name for declared in self.session.get_inputs()]

    def samples(self) -> list[bytes]:
        """Fused optimisers, batch statistics and `.data` change a weight and leave its version as it was."""
        return [each.flat[:: each.size // SAMPLES_OF_A_WEIGHT | 1].tobytes() for each in self.weights]

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        inputs = (value.numpy(force=True) for value in arguments if is_fed(value))
        outputs = iter(self.session.run(None, dict(zip(self.names, inputs, strict=True))))
        return [
            torch.from_numpy(next(outputs)) if result is torch.Tensor else result for result in self.results
        ]


def compile_graph(
    graph: torch.fx.GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., list[Any]]:
    """`options` go to `InferenceSession`. The examples may be symbolic, so each shape is exported on use."""
    for value in example_inputs:
        if isinstance(value, torch.Tensor) and value.device.type != "cpu":
            raise Error(f"Loopwright runs on the CPU, but a tensor is on {value.device}")
        if isinstance(value, torch.Tensor) and value.dtype == torch.bfloat16:
            raise Error("bfloat16 is not supported; convert the model with float()")
    if any(getattr(node.target, "__name__", "") in FUSED_LAYERS for node in graph.graph.nodes):
        raise Error(
            "ONNX has no fused transformer layer; call torch.backends.mha.set_fastpath_enabled(False)"
        )
    settings = {"threads": torch.get_num_threads(), **(options or {})}
    sessions: OrderedDict[Hashable, Specialised] = OrderedDict()
    lock = threading.Lock()

    def run(*arguments: Any) -> list[Any]:
        key = tuple(map(identity, arguments))
        with lock:
            if key not in sessions or sessions[key].samples() != sessions[key].exported:
                sessions[key] = Specialised(graph, arguments, settings)
            sessions.move_to_end(key)
            session = sessions[key]
            if len(sessions) > MOST_SESSIONS:
                sessions.popitem(last=False)
        return session(arguments)

    return run
