"""ONNX's own test cases, for every operator that the manual lists."""

import re
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

import loopwright
from onnx_graphs import run

MANUAL = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text()
OPERATORS = sorted(
    name for row in re.findall(r"^\|.*", MANUAL, re.MULTILINE) for name in re.findall(r"`(\w+)`", row)
)

# The limits that the manual states. Any other refusal is a failure.
LIMITS = re.compile(
    r"the element type (B?FLOAT16|FLOAT[468]\w+|U?INT[24]|STRING) is not supported"
    r"|values other than tensors are not supported"
    r"|(Dropout|BatchNormalization) node .*: training mode is not supported"
    r"|MaxPool node .*: output 1 .* is not supported"
    r"|Mod node .*: floating-point operands are not supported"
)

# It counts the cells beyond the padding, unlike ONNX's other ceil_mode cases and ONNX Runtime.
FAULTY_CASE = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        everything = collect_testcases(None)
    by_operator = defaultdict(list)
    for case in everything:
        if len(case.model.graph.node) == 1 and case.name != FAULTY_CASE:
            # A case names the opset that last changed its operator, so any later one means the same.
            for opset in case.model.opset_import:
                opset.version = max(opset.version, 7)
            by_operator[case.model.graph.node[0].op_type].append(case)
    return by_operator


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def passes(case):
    """False for a case that is refused for a stated limit."""
    for inputs, outputs in case.data_sets:
        feed = {
            info.name: as_array(value) for info, value in zip(case.model.graph.input, inputs, strict=True)
        }
        try:
            results = run(case.model, {k: np.asarray(v) if np.isscalar(v) else v for k, v in feed.items()})
        except loopwright.Error as error:
            if LIMITS.search(str(error)):
                return False
            pytest.fail(f"{case.name}: {error}")
        for actual, output in zip(results, outputs, strict=True):
            expected = np.asarray(as_array(output))
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case.name
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(
                    actual, expected, case.rtol, max(case.atol, 1e-6), err_msg=case.name
                )
            else:
                np.testing.assert_array_equal(actual, expected, err_msg=case.name)
    return True


@pytest.mark.parametrize("operator", OPERATORS)
def test_each_case_passes_or_meets_a_stated_limit(operator, cases):
    passed = [case.name for case in cases[operator] if passes(case)]
    assert passed
