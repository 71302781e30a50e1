"""Scripts that were written for ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest

import loopwright
from onnx_graphs import assert_close, model_of, node, noise


def script(ort, source):
    ort.set_default_logger_severity(3)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("batch", 3)
    assert "CPUExecutionProvider" in ort.get_available_providers()
    session = ort.InferenceSession(source, sess_options=options, providers=["CPUExecutionProvider"])
    meta, [x], [y] = session.get_modelmeta(), session.get_inputs(), session.get_outputs()
    [result] = session.run([y.name], {x.name: noise(x.shape[1], 3).T}, ort.RunOptions())
    facts = [meta.producer_name, meta.graph_name, meta.description, meta.version, meta.custom_metadata_map]
    return [*facts, x.type, ort.get_device(), session.get_providers()], result


@pytest.mark.parametrize("as_bytes", [False, True])
def test_one_import_is_all_that_changes(dynamic, as_bytes):
    model = onnx.load(dynamic)
    model.producer_name, model.doc_string, model.model_version = "maker", "Ünïcode", 7
    onnx.helper.set_model_props(model, {"names": "{0: 'cat'}"})
    onnx.save(model, dynamic)
    source = dynamic.read_bytes() if as_bytes else str(dynamic)
    (facts, result), (their_facts, expected) = script(loopwright, source), script(onnxruntime, source)
    assert facts == their_facts
    assert_close(result, expected, 1e-4)


def test_a_misspelt_option_is_refused_and_one_for_a_file_warns(dense):
    options = loopwright.SessionOptions()
    with pytest.raises(AttributeError):
        options.intra_op_threads = 2
    options.enable_profiling = True
    with pytest.warns(RuntimeWarning, match="enable_profiling"):
        loopwright.InferenceSession(dense, options)


def test_bytes_that_are_no_whole_model_are_refused(dense):
    for data, cause in [
        (b"", "is empty"),
        (b"net.onnx", "not an ONNX model"),
        (dense.read_bytes()[:-20], "truncated"),
    ]:
        with pytest.raises(loopwright.Error, match=cause):
            loopwright.InferenceSession(data)
    onnx.save(onnx.load(dense), dense, save_as_external_data=True, size_threshold=0)
    with pytest.raises(loopwright.Error, match="must be given by its path"):
        loopwright.InferenceSession(dense.read_bytes())


class Foreign:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_arrays_come_through_dlpack_with_any_strides(dtype):
    x = noise(4, 6).astype(dtype)[::2, ::3]
    model = model_of([node("Neg", ["x"], ["y"])], {"x": x}, output_type=dtype)
    [y] = loopwright.InferenceSession(model.SerializeToString()).run(None, {"x": Foreign(x)})
    np.testing.assert_array_equal(np.from_dlpack(y), -x, strict=True)


def test_lists_and_unknown_overrides_are_taken_as_onnx_runtime_takes_them():
    x = np.ones(2, np.float32)
    options = loopwright.SessionOptions()
    options.add_free_dimension_override_by_name("batch", 1)
    session = loopwright.InferenceSession(
        model_of([node("Neg", ["x"], ["y"])], {"x": x}).SerializeToString(), options
    )
    np.testing.assert_array_equal(session.run(None, {"x": [1.0, 2]})[0], [-1, -2])
