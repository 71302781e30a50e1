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
from .export import input_name, input_position
from .memory import Layout


def as_array(tensor: Tensor) -> NDArray[Any]:
    """Not `numpy()`, after which PyTorch refuses to resize the caller's tensor."""
    return np.from_dlpack(tensor.detach().contiguous())


def as_result(array: NDArray[Any], layout: Layout) -> Tensor:
    """A copy, so that it has eager mode's strides and memory of its own that PyTorch may resize."""
    result = layout.empty_like(torch.from_numpy(array))
    # PyTorch's own copy would wake its threads, which then spin on the cores that ours need.
    np.copyto(np.from_dlpack(result), array)
    return result


def check_options(options: Mapping[str, Any]) -> None:
    """Raises what any session with these options would."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "check", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)])
    InferenceSession(model.SerializeToString(), **options)


class TensorSession:
    """`constants` are compiled in, by their positions among the arguments. `layouts` are the results'."""

    def __init__(
        self,
        model: onnx.ModelProto,
        constants: Mapping[int, Tensor],
        layouts: Sequence[Layout],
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
        self.fed = {each.name: input_position(each.name) for each in self.session.get_inputs()}
        self.layouts = layouts

    def __call__(self, *arguments: Any) -> list[Tensor]:
        arrays = self.session.run(None, {name: as_array(arguments[at]) for name, at in self.fed.items()})
        return list(map(as_result, arrays, self.layouts))
