"""Long sorts, long sequences and nodes with thousands of inputs: their values, and their cost."""

import math
import re

import numpy as np
import onnx
import pytest

import loopwright
from bench.pretrained.exported import Program
from command import text_of
from onnx_graphs import assert_close, integers, model_of, node, noise, run


def stages_of(model):
    """For each stage of each task: the elements that it gives, and the points that it visits."""
    onnx.save(model, "model.onnx")
    stages = []
    for line in text_of("show", "model.onnx", "--computation").splitlines():
        if match := re.match(r"(?:output )?\w+\[(.*?)\].*? = (?:\w+\((\w+ < [^)]*)\) )?", line):
            own, over = (math.prod(map(int, re.findall(r"< (\d+)", axes or ""))) for axes in match.groups())
            stages.append((own, own * over))
    assert stages
    return stages


def top_k(x, count, axis=-1, largest=1):
    nodes = [node("TopK", ["x", "k"], ["v", "i"], axis=axis, largest=largest)]
    model = model_of(nodes, {"x": x}, {"k": integers(count)}, "vi", output_type=x.dtype)
    model.graph.output[1].type.tensor_type.elem_type = onnx.TensorProto.INT64
    return model


def assert_is_stable_sort(outputs, x, count, axis=-1, largest=1):
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    expected = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(count), axis)
    np.testing.assert_array_equal(outputs[1], expected)
    np.testing.assert_array_equal(outputs[0], np.take_along_axis(x, expected, axis), strict=True)


def with_ties(*shape, dtype=np.float32):
    dice = np.random.default_rng(0)
    if np.issubdtype(dtype, np.integer):
        return dice.choice(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 7], dtype), shape)
    return dice.choice([np.nan, np.inf, -np.inf, -0.0, *range(-9, 9)], shape).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "axis", "count", "dtype"),
    [
        ((2, 65), 1, 65, np.float32),
        ((3, 700, 2), 1, 17, np.float32),
        ((700, 3), 0, 333, np.float16),
        ((1025,), 0, 1025, np.float64),
        ((2, 600), 1, 599, np.int64),
        ((2, 300), 1, 129, np.uint8),
    ],
)
@pytest.mark.parametrize("largest", [0, 1])
def test_merging_is_a_stable_sort(shape, axis, count, dtype, largest):
    x = with_ties(*shape, dtype=dtype)
    assert_is_stable_sort(run(top_k(x, count, axis, largest), {"x": x}), x, count, axis, largest)


def test_a_sort_takes_rows_that_are_in_order_already():
    x = np.stack([np.arange(900), -np.arange(900), np.zeros(900)]).astype(np.float32)
    assert_is_stable_sort(run(top_k(x, 900), {"x": x}), x, 900)


def test_a_device_and_an_exported_library_sort_too(tmp_path):
    x = with_ties(2, 500)
    onnx.save(top_k(x, 400), "sort.onnx")
    outputs = loopwright.InferenceSession("sort.onnx", target="opencl").run(None, {"x": x})
    assert_is_stable_sort(outputs, x, 400)
    assert_is_stable_sort(Program(tmp_path / "sort.onnx", tmp_path).run({"x": x}, outputs)[0], x, 400)


def test_no_stage_of_a_sort_is_quadratic():
    length = 5000
    stages = stages_of(top_k(noise(length), length))
    assert max(points for _, points in stages) <= 2 * 64 * length
    assert len(stages) <= 6 * math.log2(length)


def attention_by_definition(q, k, v, visible):
    k, v = (np.repeat(each, q.shape[1] // k.shape[1], 1) for each in (k, v))
    weights = np.exp(q @ k.swapaxes(2, 3) / math.sqrt(q.shape[3])) * visible
    return weights @ v / np.maximum(weights.sum(3, keepdims=True), 1e-30)


@pytest.mark.parametrize("groups", [1, 4])
@pytest.mark.parametrize("masking", ["none", "padding", "short", "window", "counts"])
def test_causal_attention_stores_no_square(groups, masking):
    length = 600
    feed = {"q": noise(2, 4, length, 8), "k": noise(2, groups, length, 8, seed=1)}
    feed["v"] = noise(2, groups, length, 8, seed=2)
    query, key = np.ogrid[:length, :length]
    inputs, attributes, visible = list(feed), {}, key <= query
    if masking in ("padding", "short"):
        mask = key >= integers(0, 50).reshape(2, 1, 1, 1)
        end = 500 if masking == "short" else length
        feed["mask"], visible = mask[..., :end], visible & mask & (key < end)
        inputs.append("mask")
    elif masking == "window":
        attributes, visible = {"left_window_size": 20}, visible & (query - key <= 20)
    elif masking == "counts":
        feed["counts"] = integers(length, 450)
        visible = key <= query + feed["counts"].reshape(2, 1, 1, 1) - length
        inputs += ["", "", "", "counts"]
    model = model_of([node("Attention", inputs, ["y"], is_causal=1, **attributes)], feed, opset=25)
    assert_close(run(model, feed)[0], attention_by_definition(feed["q"], feed["k"], feed["v"], visible), 1e-4)
    listing = text_of("show", "model.onnx", "--computation")
    assert not re.search(rf"^(input|const|output) .*{length}, (i\d < )?{length}\]", listing, re.MULTILINE)


def parts(count, widths=(8,)):
    return {f"x{i}": noise(4, widths[i % len(widths)], seed=i) for i in range(count)}


def most_inputs_of_a_task():
    tasks = re.split(r"^output ", text_of("show", "model.onnx", "--computation"), flags=re.MULTILINE)
    return max(len(re.findall(r"^input ", task, re.MULTILINE)) for task in tasks)


@pytest.mark.parametrize(("count", "widths"), [(33, (8,)), (100, (3, 0, 1, 9, 2)), (3000, (8,))])
@pytest.mark.parametrize("computed", [0, 1, 3])
def test_a_wide_concat(count, widths, computed):
    feed = parts(count, widths)
    negated = set(list(feed)[::computed]) if computed else set()
    nodes = [node("Neg", [name], [f"-{name}"]) for name in feed if name in negated]
    nodes.append(node("Concat", [f"-{name}" if name in negated else name for name in feed], ["y"], axis=1))
    expected = np.concatenate([-x if name in negated else x for name, x in feed.items()], 1)
    np.testing.assert_array_equal(run(model_of(nodes, feed), feed)[0], expected)
    assert most_inputs_of_a_task() <= 33


@pytest.mark.parametrize("op", ["Sum", "Mean", "Max", "Min"])
def test_a_wide_reduction_of_inputs(op):
    feed = parts(2049, (8, 1))
    expected = getattr(np, op.lower())(np.broadcast_arrays(*feed.values()), 0)
    assert_close(run(model_of([node(op, list(feed), ["y"])], feed), feed)[0], expected, 1e-4)
    assert most_inputs_of_a_task() <= 3 * 32


def test_a_wide_split():
    x, names = {"x": noise(4, 6000)}, [f"y{i}" for i in range(3000)]
    outputs = run(model_of([node("Split", ["x"], names, axis=1, num_outputs=3000)], x, outputs=names), x)
    np.testing.assert_array_equal(outputs, np.split(x["x"], 3000, 1))
