"""What libraries that were written for ONNX Runtime use beside `run`."""

import queue
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import loopwright
from loopwright.capi.onnxruntime_pybind11_state import InvalidArgument, InvalidProtobuf, NoSuchFile
from onnx_graphs import assert_close, from_text, noise

MODEL = from_text("(float[n, 3] x, float[3] b) => (float[n, 3] y)", "y = Add(x, b)", b=np.float32([1, 2, 3]))
X = noise(2, 3)
Y = X + np.array([1, 2, 3], np.float32)


@pytest.fixture
def session():
    return loopwright.InferenceSession(MODEL, providers=["CPUExecutionProvider"], disabled_optimizers=["A"])


def test_a_binding_writes_to_the_callers_memory(session):
    binding, y = session.io_binding(), np.zeros((2, 3), np.float32)
    binding.bind_input("x", "cpu", 0, np.float32, X.shape, X.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    assert_close(y, Y)


def test_a_binding_sees_a_value_that_is_updated(session):
    binding, x = session.io_binding(), loopwright.OrtValue.ortvalue_from_numpy(X * 0)
    binding.bind_ortvalue_input("x", x)
    binding.bind_output("y")
    x.update_inplace(X)
    session.run_with_iobinding(binding)
    assert_close(binding.copy_outputs_to_cpu()[0], Y)
    assert (binding.get_outputs()[0].shape(), x.data_type()) == ([2, 3], "tensor(float)")


def test_values_go_in_and_out(session):
    [y] = session.run_with_ort_values(["y"], {"x": loopwright.OrtValue.ortvalue_from_numpy(X)})
    assert_close(y.numpy(), Y)


def test_a_callback_gets_the_results_or_the_error(session):
    calls = queue.Queue()
    for x in (X, noise(2, 4), [[1], [2, 3]]):
        session.run_async(None, {"x": x}, lambda *arguments: calls.put(arguments), "mine")
        results, data, error = calls.get(timeout=60)
        assert (data, bool(error)) == ("mine", x is not X)
        assert error or np.allclose(results[0], Y)


def test_an_initializer_can_be_overridden_for_one_run(session):
    assert [each.name for each in session.get_overridable_initializers()] == ["b"]
    assert_close(session.run(None, {"x": X, "b": np.float32([0, 0, 0])})[0], X)
    assert_close(session.run(None, {"x": X})[0], Y)


def test_an_input_of_unknown_rank():
    model = onnx.load_from_string(MODEL)
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.tensor_type.ClearField("shape")
    session = loopwright.InferenceSession(model.SerializeToString())
    for x in (noise(3), noise(2, 4, 3), noise(5, 3)):
        assert_close(session.run(None, {"x": x})[0], x + np.array([1, 2, 3], np.float32))


def test_errors_have_the_classes_that_callers_catch(session):
    with pytest.raises(NoSuchFile):
        loopwright.InferenceSession("missing.onnx")
    with pytest.raises(InvalidProtobuf):
        loopwright.InferenceSession(b"no model at all")
    with pytest.raises(InvalidArgument):
        session.run(None, {"x": X.astype(np.float64)})


@pytest.mark.skipif("CUDAExecutionProvider" in loopwright.get_available_providers(), reason="there is a GPU")
def test_a_provider_that_is_missing_warns():
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = loopwright.InferenceSession(MODEL, providers=["CUDAExecutionProvider"])
    assert session.get_providers() == session._providers == ["CPUExecutionProvider"]


def test_one_call_redirects_a_library():
    Path("model.onnx").write_bytes(MODEL)
    program = """
import loopwright
loopwright.replace_onnxruntime()
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
onnxruntime.disable_telemetry_events()
print(type(onnxruntime.InferenceSession("model.onnx")).__module__, Fail.__module__)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert [name.split(".")[0] for name in printed.split()] == ["loopwright", "loopwright"]
