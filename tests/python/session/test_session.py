import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import loopwright as lw
from command import PATIENCE_SECONDS
from small_models import CONVNET_INPUT, DENSE_INPUT, assert_matches_onnxruntime, dense, identity, random


def test_outputs_come_in_the_order_asked_for(convnet):
    session = lw.InferenceSession(convnet, threads=2)
    inputs = {"x": random(*CONVNET_INPUT)}
    assert_matches_onnxruntime(convnet, inputs, session.run(None, inputs))
    assert_matches_onnxruntime(convnet, inputs, session.run(["features", "scores"], inputs)[::-1])
    with pytest.raises(lw.Error, match="no output 'conv'; it has 'scores', 'features'"):
        session.run(["conv"], inputs)


@pytest.mark.parametrize("rows", [3, "batch", None])
def test_inputs_and_outputs_are_described_as_onnxruntime_does(rows):
    def described(session):
        return [
            (tensor.name, tensor.type, tensor.shape)
            for tensor in session.get_inputs() + session.get_outputs()
        ]

    model = dense("dense.onnx", rows)
    assert described(lw.InferenceSession(model)) == described(onnxruntime.InferenceSession(model))


def test_onnxruntimes_arguments_choose_the_threads(convnet):
    script = """
import os, sys, numpy, onnxruntime, loopwright
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
before = len(os.listdir("/proc/self/task"))
session = loopwright.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
session.run(None, {"x": numpy.ones((1, 3, 17, 17), "f4")})
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, convnet], timeout=PATIENCE_SECONDS) == b"0\n"
    )

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = -3
    with pytest.raises(lw.Error, match="cannot use -3 threads"):
        lw.InferenceSession(convnet, options)
    assert lw.InferenceSession(convnet, options, threads=1).get_inputs()[0].name == "x"


def test_each_new_shape_just_works(dynamic):
    session = lw.InferenceSession(dynamic, dims={"batch": 2})
    for rows in (2, 13, 1, 13):
        inputs = {"x": random(rows, 40, seed=rows)}
        assert_matches_onnxruntime(dynamic, inputs, session.run(None, inputs))


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1],
    "stepped": lambda x: np.repeat(x, 3, axis=1)[:, ::3],
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "offset": lambda x: np.append(np.float32(0), x)[1:].reshape(x.shape),
    "misaligned": misaligned,
    "big-endian": lambda x: x.astype(">f4"),
}


@pytest.mark.parametrize("lay_out", LAYOUTS.values(), ids=LAYOUTS)
def test_inputs_may_have_any_layout(lay_out):
    model = dense("dense.onnx")
    x = lay_out(random(*DENSE_INPUT))
    outputs = lw.InferenceSession(model).run(None, {"x": x})
    assert_matches_onnxruntime(model, {"x": np.array(x, np.float32, order="C")}, outputs)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_arrays_keep_their_type_and_shape(dtype, shape):
    x = (random(*shape) * 40 + 60).clip(0, 120).astype(dtype)
    (y,) = lw.InferenceSession(identity("identity.onnx", x)).run(None, {"x": x})
    np.testing.assert_array_equal(y, x, strict=True)
    assert not np.shares_memory(x, y)


@pytest.mark.parametrize("dtype", ["complex64", "object"])
def test_other_types_are_refused(dynamic, dtype):
    with pytest.raises(lw.Error, match=f"the input 'x' has the unsupported type {dtype}"):
        lw.InferenceSession(dynamic).run(None, {"x": np.zeros(DENSE_INPUT, dtype)})


def test_outputs_outlive_later_runs_and_the_session(convnet):
    session = lw.InferenceSession(convnet)
    inputs = {"x": random(*CONVNET_INPUT)}
    first = session.run(None, inputs)
    for output in session.run(None, {"x": random(*CONVNET_INPUT, seed=1)}):
        output.fill(0)
    del session
    gc.collect()
    assert_matches_onnxruntime(convnet, inputs, first)


def test_threads_share_a_session(dynamic):
    session = lw.InferenceSession(dynamic, threads=2)
    feeds = [{"x": random(30 + seed % 3, 40, seed=seed)} for seed in range(48)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feed: session.run(None, feed), feeds))
    for feed, outputs in zip(feeds, results, strict=True):
        assert_matches_onnxruntime(dynamic, feed, outputs)


def test_run_releases_the_gil(convnet):
    # With so long a switch interval, the main thread can set the flag only if `run` lets it.
    script = """
import sys, threading, numpy, loopwright
session = loopwright.InferenceSession(sys.argv[1])
inputs = {"x": numpy.ones((1, 3, 17, 17), "f4")}
session.run(None, inputs)
done = False
def work():
    while not done:
        session.run(None, inputs)
sys.setswitchinterval(1e6)
threading.Thread(target=work).start()
done = True
"""
    assert subprocess.run([sys.executable, "-c", script, convnet], timeout=PATIENCE_SECONDS).returncode == 0


def test_the_example_runs():
    example = Path(__file__).parents[3] / "examples" / "tune_and_run.py"
    assert "The result matches" in subprocess.check_output([sys.executable, example], text=True)


def test_onnxruntimes_arguments_have_their_names_and_places(convnet):
    inputs = {"x": random(*CONVNET_INPUT)}
    by_place = lw.InferenceSession(convnet, None, ["CPUExecutionProvider"], [{}])
    assert_matches_onnxruntime(convnet, inputs, by_place.run(None, inputs, onnxruntime.RunOptions()))
    by_name = lw.InferenceSession(path_or_bytes=convnet, provider_options=None)
    assert_matches_onnxruntime(convnet, inputs, by_name.run(None, inputs, run_options=None))


def test_a_model_runs_without_a_cache_folder(convnet, monkeypatch):
    inputs = {"x": random(*CONVNET_INPUT)}
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("HOME", raising=False)
    assert_matches_onnxruntime(convnet, inputs, lw.InferenceSession(convnet).run(None, inputs))

    # Unlike a permission, a link to itself stops root too.
    Path("loop").symlink_to("loop")
    monkeypatch.setenv("HOME", str(Path.cwd() / "loop"))
    assert_matches_onnxruntime(convnet, inputs, lw.InferenceSession(convnet).run(None, inputs))
    with pytest.raises(lw.Error, match="cannot open the database"):
        lw.InferenceSession(convnet, db="loop/records.db")


def test_a_fault_late_in_a_long_network_is_traced_to_its_kernel():
    nodes = [onnx.helper.make_node("MatMul", [f"v{i}", "w"], [f"v{i + 1}"]) for i in range(300)]
    nodes.append(onnx.helper.make_node("Gather", ["v300", "row"], ["y"]))
    inputs = [
        onnx.helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, [4, 7]),
        onnx.helper.make_tensor_value_info("row", onnx.TensorProto.INT64, [1]),
    ]
    outputs = [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 7])]
    rotation = onnx.numpy_helper.from_array(np.roll(np.eye(7, dtype=np.float32), 1, axis=1), "w")
    model = onnx.helper.make_model(onnx.helper.make_graph(nodes, "long", inputs, outputs, [rotation]))
    session = lw.InferenceSession(model.SerializeToString())
    x = random(4, 7)
    np.testing.assert_array_equal(session.run(None, {"v0": x, "row": [2]})[0], np.roll(x[2:3], 300, axis=1))
    with pytest.raises(lw.Error, match="Gather"):
        session.run(None, {"v0": x, "row": [4]})
