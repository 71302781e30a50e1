"""How a model file is read, and how a bad one is refused."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import loopwright
from onnx_graphs import assert_close, integers, model_of, node, noise, run

X = {"x": noise(2, 300)}
W = noise(300, seed=1)


def adder():
    return model_of([node("Add", ["x", "w"], ["y"])], X, {"w": W})


def assert_refused(path, message):
    with pytest.raises(loopwright.Error, match=message) as refusal:
        loopwright.InferenceSession(str(path))
    assert "\n" not in str(refusal.value)


def assert_model_refused(model, message):
    Path("bad.onnx").write_bytes(model.SerializeToString())
    assert_refused("bad.onnx", message)


def assert_adds(path):
    assert_close(loopwright.InferenceSession(str(path)).run(None, X)[0], X["x"] + W)


@pytest.fixture
def external():
    Path("folder").mkdir()
    onnx.save(adder(), "folder/model.onnx", save_as_external_data=True, location="weights")
    return Path("folder/model.onnx")


def test_files_that_are_no_models():
    assert_refused("absent.onnx", "absent.onnx.*No such file")
    whole = adder().SerializeToString()
    for contents, message in [
        (b"", "is empty"),
        (b"<html>", "is not an ONNX model"),
        (whole[:-900], "is truncated"),
    ]:
        Path("bad.onnx").write_bytes(contents)
        assert_refused("bad.onnx", message)


LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


def test_a_git_lfs_pointer_is_named():
    Path("pointer.onnx").write_text(LFS_POINTER)
    assert_refused("pointer.onnx", "pointer.onnx is a Git LFS pointer.*git lfs pull")
    with pytest.raises(loopwright.Error, match="given as bytes is a Git LFS pointer"):
        loopwright.InferenceSession(LFS_POINTER.encode())


@pytest.mark.parametrize("elements", [2, 300])
def test_so_is_one_for_external_data_even_if_it_is_long_enough(elements):
    model = model_of([node("Add", ["x", "w"], ["y"])], {"x": W[:elements]}, {"w": W[:elements]})
    onnx.save(model, "model.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    Path("weights").write_text(LFS_POINTER)
    assert_refused("model.onnx", 'its data file "weights" is a Git LFS pointer')


def test_one_error_lists_every_unsupported_operator():
    nodes = [node(op, ["x"], [op]) for op in ["Det", "Relu", "Det", "Gelu", "TfIdfVectorizer"]]
    nodes.append(node("Relu", ["x"], ["y"], domain="com.example"))
    message = r"unsupported operators: Det, Gelu \(not in opset 18\), TfIdfVectorizer, com.example.Relu$"
    assert_model_refused(model_of(nodes, X, {"half": np.float16(1)}), message)


@pytest.mark.parametrize("opset", [6, 1000])
def test_opsets_out_of_range(opset):
    assert_model_refused(
        model_of([node("Relu", ["x"], ["y"])], X, opset=opset), f"opset {opset} is not supported"
    )


def test_inconsistent_graphs():
    assert_model_refused(model_of([node("Relu", ["z"], ["y"])], X), '"z" is not defined')
    assert_model_refused(model_of([node("Relu", ["x"], ["y"])] * 2, X), '"y" is defined twice')
    assert_model_refused(model_of([node("Not", ["x"], ["y"])], X), 'Not node "y"')
    assert_model_refused(model_of([node("IsNaN", ["x"], ["y"])], X), "declared as f32, but is bool")
    short = adder()
    short.graph.initializer[0].raw_data = bytes(8)
    assert_model_refused(short, 'initializer "w": it has 8 bytes of data, but its shape needs 1200')


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
def test_weights_stored_as_lists(dtype):
    weights = np.array([0, 1, -3]).astype(dtype)
    inputs = {"i": integers(2, 0, 1)}
    model = model_of([node("Gather", ["w", "i"], ["y"])], inputs, output_type=dtype)
    code = helper.np_dtype_to_tensor_dtype(weights.dtype)
    model.graph.initializer.append(helper.make_tensor("w", code, [3], weights.tolist()))
    np.testing.assert_array_equal(run(model, inputs)[0], weights[[2, 0, 1]])


def test_an_input_with_an_initializer_is_a_weight():
    model = adder()
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, [300]))
    assert_close(run(model, X)[0], X["x"] + W)


def test_an_input_may_decide_a_shape():
    nodes = [node("Neg", ["minus"], ["shape"]), node("Reshape", ["x", "shape"], ["y"])]
    onnx.save(model_of(nodes, X | {"minus": integers(0, 0)}), "model.onnx")
    session = loopwright.InferenceSession("model.onnx")
    for shape in [(20, 30), (600, 1), (20, 30)]:
        assert_close(session.run(None, X | {"minus": -integers(*shape)})[0], X["x"].reshape(shape))


def test_external_data(external):
    assert_adds(external)


def test_external_data_linked_as_in_a_download_cache(external):
    Path("snapshot").mkdir()
    for name in ["model.onnx", "weights"]:
        Path("snapshot", name).symlink_to(external.with_name(name).absolute())
    assert_adds("snapshot/model.onnx")


def test_external_data_that_is_short_or_missing(external):
    weights = external.with_name("weights")
    weights.write_bytes(bytes(100))
    assert_refused(external, 'initializer "w": its data file "weights" is truncated')
    weights.unlink()
    assert_refused(external, 'its data file "weights" is missing')


def test_external_data_stays_in_the_folder(external):
    outside = external.with_name("weights").rename("outside").absolute()
    external.with_name("link").symlink_to(outside)
    model = onnx.load(external, load_external_data=False)
    for location in ["../outside", str(outside), "link"]:
        model.graph.initializer[0].external_data[0].value = location
        external.write_bytes(model.SerializeToString())
        assert_refused(external, "is outside the model's folder")
