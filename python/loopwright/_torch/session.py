"""An `InferenceSession` that takes and returns PyTorch's tensors."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from .._session import InferenceSession
from .export import input_name


def as_array(tensor: Tensor) -> NDArray[Any]:
    """Not `numpy()`, after which PyTorch refuses to resize the caller's tensor."""
    return np.from_dlpack(tensor.detach().contiguous())


def check_options(options: Mapping[str, Any]) -> None:
    """Raises what any session with these options would."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "check", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)])
    InferenceSession(model.SerializeToString(), **options)


class TensorSession:
    """`constants` are compiled in, by their positions among the arguments. `strides` are the results'."""

    def __init__(
        self,
        model: onnx.ModelProto,
        constants: Mapping[int, Tensor],
        strides: Sequence[tuple[int, ...]],
        options: Mapping[str, Any],
    ) -> None:
        bound = onnx.ModelProto()
        bound.CopyFrom(model)
        for position, tensor in constants.items():
            bound.graph.initializer.append(numpy_helper.from_array(as_array(tensor), input_name(position)))
        # Through a file, because a model in memory can have at most 2 GB of weights.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "piece.onnx")
            onnx.save(bound, path, save_as_external_data=True)
            self.session = InferenceSession(path, **options)
        self.fed = {declared.name for declared in self.session.get_inputs()}
        self.strides = strides

    def __call__(self, *arguments: Any) -> list[Tensor]:
        named = ((input_name(position), value) for position, value in enumerate(arguments))
        arrays = self.session.run(None, {name: as_array(value) for name, value in named if name in self.fed})
        # The copy gives each result its strides, and memory of its own that PyTorch may resize.
        return [
            result.new_empty_strided(result.shape, strides).copy_(result)
            for result, strides in zip(map(torch.from_numpy, arrays), self.strides, strict=True)
        ]
