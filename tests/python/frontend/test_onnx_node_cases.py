"""ONNX's own test cases."""

import unittest

import numpy as np
import onnx.backend.test
import pytest

import loopwright
import node_cases
from loopwright import backend
from onnx_graphs import node, noise


def test_each_case_passes_or_meets_a_stated_limit(monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_CODE_CACHE", "off")
    outcomes = [node_cases.outcome_of(case) for case in node_cases.all_cases()]
    assert [f"{outcome.name}: {outcome.fault}" for outcome in outcomes if outcome.fault] == []
    disputed = {outcome.name for outcome in outcomes if outcome.refusal == node_cases.DISPUTED}
    assert disputed == node_cases.DISPUTED_CASES
    assert node_cases.table(outcomes) in node_cases.PAGE.read_text(), "run tools/node_cases.py"


@pytest.mark.filterwarnings("ignore")
def test_the_backend_fits_the_runner_of_onnx():
    cases = onnx.backend.test.BackendTest(backend).test_cases["OnnxBackendNodeModelTest"]
    result = unittest.TestSuite(map(cases, ["test_abs_cpu", "test_top_k_cpu"])).run(unittest.TestResult())
    assert (result.testsRun, result.skipped, result.errors, result.failures) == (2, [], [], [])


def test_the_backend_runs_one_node():
    x = noise(2, 3)
    np.testing.assert_array_equal(
        backend.run_node(node("Clip", ["x", "", "top"], ["y"]), [x, np.float32(0)]).y, np.minimum(x, 0)
    )
    with pytest.raises(loopwright.Error, match="device CUDA"):
        backend.run_node(node("Abs", ["x"], ["y"]), [x], "CUDA")
