"""ONNX's backend interface, for its test runner: `onnx.backend.test.BackendTest(loopwright.backend)`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, defs, helper, shape_inference
from onnx.backend.base import BackendRep, namedtupledict

from ._core import Error
from ._session import InferenceSession

__all__ = ["prepare", "run_model", "run_node", "supports_device"]


class PreparedModel(BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict, a list in the model's order, or one array. The outputs go by position or by name."""
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, Sequence) else [inputs]
            names = [declared.name for declared in self.session.get_inputs()]
            if len(arrays) != len(names):
                raise Error(f"the model has {len(names)} inputs, not {len(arrays)}")
            inputs = dict(zip(names, arrays, strict=True))
        outputs = namedtupledict("Outputs", [declared.name for declared in self.session.get_outputs()])
        return outputs(*self.session.run(None, inputs))


def supports_device(device: str) -> bool:
    return device.partition(":")[0] == "CPU"


def prepare(model: ModelProto, device: str = "CPU", **options: Any) -> PreparedModel:
    """`options` go to `InferenceSession`, apart from the tolerances that ONNX's runner passes along."""
    if not supports_device(device):
        raise Error(f"the device {device} is not supported")
    options = {name: value for name, value in options.items() if name not in ("rtol", "atol")}
    return PreparedModel(InferenceSession(model.SerializeToString(), **options))


def run_model(model: ModelProto, inputs: Any, device: str = "CPU", **options: Any) -> tuple[Any, ...]:
    return prepare(model, device, **options).run(inputs)


def run_node(
    node: NodeProto,
    inputs: Sequence[Any],
    device: str = "CPU",
    outputs_info: object = None,
    opset_version: int | None = None,
    **options: Any,
) -> tuple[Any, ...]:
    """`inputs` has an array for each input that the node names."""
    feed = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feed.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opset = helper.make_opsetid("", opset_version or defs.onnx_opset_version())
    model = helper.make_model(helper.make_graph([node], "node", declared, results), opset_imports=[opset])
    return run_model(shape_inference.infer_shapes(model), feed, device, **options)
