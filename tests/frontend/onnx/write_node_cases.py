"""Writes ONNX's small node cases into a folder, for node_cases_test.cpp and as the fuzzer's seeds."""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

MOST_BYTES = 3000


def forms(case):
    model = case.model
    yield model
    for declared, value in zip(model.graph.input[1:], case.data_sets[0][0][1:], strict=False):
        if isinstance(value, np.ndarray | np.generic) and value.size <= 32:
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), declared.name))
    yield model
    for declared in model.graph.input:
        for dimension in declared.type.tensor_type.shape.dim[:1]:
            dimension.dim_param = "n"
    yield model


warnings.simplefilter("ignore")
Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
for case in collect_testcases(None):
    for number, model in enumerate(forms(case)):
        if model.ByteSize() <= MOST_BYTES:
            Path(sys.argv[1], f"{case.name}-{number}").write_bytes(model.SerializeToString())
