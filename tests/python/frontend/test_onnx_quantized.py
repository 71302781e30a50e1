"""Quantised layers against integer arithmetic in NumPy, and whole networks against ONNX Runtime."""

import itertools
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnxruntime import quantization

import loopwright
from bench.pretrained.exported import Program
from command import json_of
from onnx_graphs import assert_close, model_of, node, noise, run

IS_X86 = "x86_64" in subprocess.check_output(["cc", "-dumpmachine"], text=True)
BYTES = list(itertools.product([np.uint8, np.int8], repeat=2))


def extremes(dtype, *shape, seed=0):
    """Two thirds are the least or the greatest of the type."""
    random, limits = np.random.default_rng(seed), np.iinfo(dtype)
    values = random.integers(limits.min, limits.max + 1, shape)
    return np.choose(random.integers(3, size=shape), [values, limits.min, limits.max]).astype(dtype)


def convolved(x, w, stride=1, pad=0, groups=1):
    """Of centred integers."""
    x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate([np.einsum("ncyxrs,fcrs->nfyx", part, filters) for part, filters in parts], 1)


def schedules():
    return [task["schedule"] for task in json_of("show", "model.onnx", "--schedule")["tasks"]]


def exact_runtime(model):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options)


@pytest.mark.parametrize(("left", "right"), BYTES)
@pytest.mark.parametrize("has_constant_weights", [True, False])
def test_a_product_never_saturates(left, right, has_constant_weights):
    a, b = extremes(left, 2, 19, 301), extremes(right, 301, 37, seed=1)
    a[0, 0], b[:, 0], b[:, 1] = np.iinfo(left).max, np.iinfo(right).max, np.iinfo(right).min
    zeros = {"za": left(100), "zb": extremes(right, 37, seed=2)}
    feed, weights = ({"a": a}, {"b": b}) if has_constant_weights else ({"a": a, "b": b}, {})
    model = model_of(
        [node("MatMulInteger", ["a", "b", "za", "zb"], ["y"])], feed, weights | zeros, output_type=np.int32
    )
    np.testing.assert_array_equal(run(model, feed)[0], (a.astype(int) - 100) @ (b.astype(int) - zeros["zb"]))
    assert "tensorize" in schedules()[-1]


@pytest.mark.parametrize("largest", [64, 65])
def test_nor_does_one_with_small_weights(largest):
    a, b = np.full((24, 64), 255, np.uint8), np.tile(np.int8([largest, -largest]), (64, 16))
    model = model_of([node("MatMulInteger", ["a", "b"], ["y"])], {"a": a}, {"b": b}, output_type=np.int32)
    np.testing.assert_array_equal(run(model, {"a": a})[0], a.astype(int) @ b)


@pytest.mark.parametrize(("left", "right"), BYTES[:3])
@pytest.mark.parametrize(
    ("channels", "filters", "size", "stride", "pad", "groups"),
    [
        (3, 20, 5, 2, 2, 1),
        (33, 18, 3, 1, 1, 1),
        (32, 40, 1, 2, 0, 1),
        (8, 16, 1, 1, 1, 1),
        (24, 24, 3, 1, 1, 24),
        (32, 64, 3, 1, 1, 2),
    ],
)
def test_a_convolution_between_quantisers_sums_integers(
    left, right, channels, filters, size, stride, pad, groups
):
    x, w = (
        extremes(left, 1, channels, 9, 11),
        extremes(right, filters, channels // groups, size, size, seed=1),
    )
    zx, zw = left(17), np.full(filters, 0 if right is np.int8 else 128, right)
    sx, sw = np.float32(0.037), np.abs(noise(filters)) + 0.1
    nodes = [
        node("DequantizeLinear", ["x", "sx", "zx"], ["real"]),
        node("DequantizeLinear", ["w", "sw", "zw"], ["filters"], axis=0),
        node("Conv", ["real", "filters"], ["y"], strides=[stride] * 2, pads=[pad] * 4, group=groups),
    ]
    [y] = run(model_of(nodes, {"x": x}, {"w": w, "sx": sx, "zx": zx, "sw": sw, "zw": zw}), {"x": x})
    sums = convolved(x.astype(int) - zx, w.astype(int) - zw[0], stride, pad, groups)
    np.testing.assert_array_equal(y, sums.astype(np.float32) * (sx * sw)[:, None, None])


def test_a_sum_too_long_for_32_bits_stays_in_floats():
    a, b = np.full((2, 70_000), 255, np.uint8), np.full((70_000, 3), 127, np.int8)
    nodes = [node("DequantizeLinear", [x, "s"], [x + "f"]) for x in "ab"] + [
        node("MatMul", ["af", "bf"], ["y"])
    ]
    [y] = run(model_of(nodes, {"a": a}, {"b": b, "s": np.float32(1)}), {"a": a})
    assert_close(y, a.astype(int) @ b, 1e-4)


def test_scales_along_the_depth_stay_inside_the_sum():
    a, b, scales = extremes(np.uint8, 9, 40), extremes(np.int8, 24, 40), np.abs(noise(40))
    nodes = [
        node("DequantizeLinear", ["a", "one"], ["af"]),
        node("DequantizeLinear", ["b", "scales"], ["bf"], axis=1),
        node("Gemm", ["af", "bf"], ["y"], transB=1),
    ]
    [y] = run(model_of(nodes, {"a": a}, {"b": b, "scales": scales, "one": np.float32(1)}), {"a": a})
    expected = a.astype(float) @ (b * scales).T
    assert_close(y / np.abs(expected).max(), expected / np.abs(expected).max())


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.int8, ml_dtypes.int4])
def test_weights_stay_narrow(dtype):
    w, x = (noise(256, 256) * 2).astype(dtype), noise(3, 256, seed=1)
    is_float = dtype in (np.float16, ml_dtypes.bfloat16)
    nodes = [
        node("Cast", ["w"], ["wide"], to=1) if is_float else node("DequantizeLinear", ["w", "one"], ["wide"]),
        node("Transpose", ["wide"], ["turned"]),
        node("MatMul", ["x", "turned"], ["y"]),
    ]
    [y] = run(model_of(nodes, {"x": x}, {"w": w, "one": np.float32(1)}, opset=21), {"x": x})
    assert_close(y, x @ w.astype(np.float32).T, 1e-4)
    # The last panel may be padded.
    assert json_of("compile", "model.onnx", "-o", "libnet.so")["weight_bytes"] < 1.3 * w.nbytes


def float_network():
    nodes = [
        node("Conv", ["x", "w0", "b"], ["c0"], pads=[1] * 4),
        node("LeakyRelu", ["c0"], ["r"]),
        node("MaxPool", ["r"], ["m"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", ["m", "w1"], ["c1"], pads=[1] * 4, group=16),
        node("Conv", ["c1", "w2", "b"], ["c2"]),
        node("Sigmoid", ["c2"], ["gate"]),
        node("Mul", ["gate", "m"], ["gated"]),
        node("Add", ["gated", "c1"], ["added"]),
        node("Concat", ["added", "m"], ["joined"], axis=1),
        node("AveragePool", ["joined"], ["pooled"], kernel_shape=[3, 3], pads=[1] * 4),
        node("GlobalAveragePool", ["pooled"], ["mean"]),
        node("Flatten", ["mean"], ["flat"]),
        node("Gemm", ["flat", "w3", "b"], ["logits"], transB=1),
        node("MatMul", ["logits", "w4"], ["mixed"]),
        node("Softmax", ["mixed"], ["y"]),
    ]
    shapes = {
        "w0": (16, 3, 3, 3),
        "w1": (16, 1, 3, 3),
        "w2": (16, 16, 1, 1),
        "w3": (16, 32),
        "w4": (16, 12),
        "b": (16,),
    }
    weights = {name: noise(*shape, seed=seed) / 4 for seed, (name, shape) in enumerate(shapes.items())}
    feed = {"x": noise(8, 3, 12, 12)}
    onnx.save(onnx.shape_inference.infer_shapes(model_of(nodes, feed, weights)), "float.onnx")
    return feed


def quantize(form, activations):
    feed = float_network()

    class Samples(quantization.CalibrationDataReader):
        feeds = iter([feed])

        def get_next(self):
            return next(self.feeds, None)

    quantization.quantize_static(
        "float.onnx",
        "model.onnx",
        Samples(),
        quant_format=getattr(quantization.QuantFormat, form),
        per_channel=True,
        activation_type=getattr(quantization.QuantType, activations),
    )
    return feed


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize("activations", ["QUInt8", "QInt8"])
def test_what_onnx_runtimes_quantiser_writes(form, activations):
    feed = quantize(form, activations)
    [actual] = loopwright.InferenceSession("model.onnx").run(None, feed)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    is_exact_as_written = form == "QDQ" or activations == "QInt8"
    peer = (
        onnxruntime.InferenceSession("model.onnx", options)
        if is_exact_as_written
        else exact_runtime("model.onnx")
    )
    # A flipped rounding moves a few results by a few of the 255 steps.
    assert np.abs(actual - peer.run(None, feed)[0]).mean() < 1 / 255
    assert json_of("verify", "model.onnx")["matches"]


@pytest.mark.skipif(not IS_X86, reason="it cross-compiles from x86-64")
def test_a_quantised_library_for_arm_gives_the_same_results(tmp_path):
    feed = quantize("QOperator", "QUInt8")
    expected = loopwright.InferenceSession("model.onnx").run(None, feed)
    outputs, _ = Program(Path("model.onnx"), tmp_path, "--target", "neon+dotprod+i8mm").run(feed, expected)
    assert np.abs(outputs[0] - expected[0]).mean() < 0.1 / 255


def test_dynamic_quantisation_follows_a_changing_length():
    nodes = [node("MatMul", ["x", "w"], ["h"]), node("Relu", ["h"], ["r"]), node("MatMul", ["r", "v"], ["y"])]
    model = model_of(nodes, {"x": noise(1, 5, 48)}, {"w": noise(48, 64), "v": noise(64, 20, seed=1)})
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "length"
    onnx.save(model, "float.onnx")
    quantization.quantize_dynamic("float.onnx", "model.onnx")
    session, peer = loopwright.InferenceSession("model.onnx"), exact_runtime("model.onnx")
    for length in (31, 17, 25, 19, 30):
        feed = {"x": noise(1, length, 48, seed=length) * 40 / length}
        [actual], [expected] = session.run(None, feed), peer.run(None, feed)
        assert np.abs(actual - expected).mean() < 1e-4 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("DynamicQuantizeMatMul", "real b scales zeros bias", {}),
        ("MatMulIntegerToFloat", "a b s scales z zeros bias", {}),
        ("QGemm", "a s z b scales zeros", {"alpha": 0.5}),
        ("QLinearWhere", "mask a s z a t z t z", {}),
        ("QLinearReduceMean", "image s z t z", {"axes": [2, 3]}),
        ("QLinearGlobalAveragePool", "image s z t z", {"channels_last": 1}),
        (
            "QLinearAveragePool",
            "image s z t z",
            {"channels_last": 1, "kernel_shape": [2, 3], "auto_pad": "SAME_UPPER"},
        ),
    ],
)
def test_other_operators_of_microsoft(op, inputs, attributes):
    fed = {"a": extremes(np.uint8, 9, 40), "real": noise(9, 40), "image": extremes(np.uint8, 2, 5, 7, 9)}
    known = {
        "b": extremes(np.uint8, 40, 12),
        "scales": np.abs(noise(12)),
        "zeros": extremes(np.uint8, 12),
        "bias": noise(12),
    }
    known |= {"s": np.float32(0.3), "t": np.float32(0.47), "z": np.uint8(9), "mask": noise(9, 40) > 0}
    feed = {name: array for name, array in fed.items() if name in inputs.split()}
    is_quantised = op.startswith("QLinear")
    nodes = [node(op, inputs.split(), ["y"], domain="com.microsoft", **attributes)]
    model = model_of(nodes, feed, known, output_type=np.uint8 if is_quantised else np.float32)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    [actual] = run(model, feed)
    if op == "QLinearReduceMean":  # ONNX Runtime defines it, but cannot run it.
        expected = np.round((feed["image"] - 9.0).mean((2, 3), keepdims=True) * 0.3 / 0.47) + 9
    else:
        [expected] = exact_runtime("model.onnx").run(None, feed)
    np.testing.assert_allclose(
        actual, expected.astype(float), atol=1 if is_quantised else 1e-5 * np.abs(expected).max()
    )
