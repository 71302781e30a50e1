"""Attention, merged products and fusion through views: that each happens, and that the values stay right."""

import re

import numpy as np
import pytest

import loopwright as lw
from command import json_of, text_of
from onnx_graphs import assert_matches_onnx_runtime, integers, model_of, node, noise, run

SOFTMAXES = {
    "operator": [node("Softmax", ["masked"], ["p"])],
    "spelled out": [
        node("ReduceMax", ["masked", "last"], ["top"]),
        node("Sub", ["masked", "top"], ["shifted"]),
        node("Exp", ["shifted"], ["e"]),
        node("ReduceSum", ["e", "last"], ["total"]),
        node("Div", ["e", "total"], ["p"]),
    ],
    "zero for NaN": [
        node("Softmax", ["masked"], ["raw"]),
        node("IsNaN", ["raw"], ["bad"]),
        node("Where", ["bad", "zero", "raw"], ["p"]),
    ],
}
NUMBERS = {"scale": np.float32(0.25), "zero": np.float32(0), "last": integers(-1)}


def calls():
    """The operators of each task of the model that was run last."""
    kernels = json_of("bench", "model.onnx", "--time", "0.001s")["kernels"]
    return sorted(
        re.sub(r" [\dx]+( \(\d+\))?$", "", kernel["name"])
        for kernel in kernels
        for _ in range(kernel["calls"])
    )


def attention(softmax="operator"):
    return [
        node("Transpose", ["k"], ["kt"], perm=[0, 1, 3, 2]),
        node("MatMul", ["q", "kt"], ["scores"]),
        node("Mul", ["scores", "scale"], ["scaled"]),
        node("Add", ["scaled", "mask"], ["masked"]),
        *SOFTMAXES[softmax],
        node("MatMul", ["p", "v"], ["y"]),
    ]


def operands(queries, keys, width, heads=3, key_heads=3):
    """The mask is causal, with -inf."""
    mask = np.triu(np.full((queries, keys), -np.inf, np.float32), 1 + keys // 2)
    return {
        "q": noise(2, heads, queries, width),
        "k": noise(2, key_heads, keys, width, seed=1),
        "v": noise(2, key_heads, keys, width, seed=2),
        "mask": mask,
    }


@pytest.mark.parametrize("softmax", SOFTMAXES)
def test_attention_is_one_task_however_its_softmax_is_written(softmax):
    assert_matches_onnx_runtime(attention(softmax), operands(37, 45, 24), NUMBERS)
    assert len(calls()) == 1
    assert "_panels at" in text_of("show", "model.onnx", "--schedule")


@pytest.mark.parametrize("sizes", [(1, 50, 16), (2, 3, 5), (19, 33, 16, 4, 1), (16, 2, 8), (50, 20, 1)])
def test_attention_is_right_at_awkward_sizes(sizes):
    assert_matches_onnx_runtime(attention(), operands(*sizes), NUMBERS)


def test_the_scores_of_a_long_sequence_are_never_stored_whole():
    assert_matches_onnx_runtime(attention(), operands(1000, 1000, 16, 1, 1), NUMBERS)
    loops = text_of("show", "model.onnx", "--after-pass", "build", "--threads", "2")
    assert max(map(int, re.findall(r"local \S+ f32\[(\d+)\]", loops))) <= 1000 * 1000 // 8


@pytest.mark.parametrize(("softmax", "of_nothing"), [("operator", np.nan), ("zero for NaN", 0)])
def test_fully_masked_rows_keep_their_meaning(softmax, of_nothing):
    inputs = operands(20, 24, 16)
    inputs["mask"][3] = -np.inf
    inputs["mask"][7] = np.finfo(np.float32).min
    [y] = run(model_of(attention(softmax), inputs, NUMBERS), inputs)
    np.testing.assert_array_equal(y[:, :, 3], np.full((2, 3, 16), of_nothing))
    np.testing.assert_allclose(y[:, :, 7], inputs["v"].mean(axis=2), atol=1e-6)
    assert np.isfinite(np.delete(y, 3, axis=2)).all()


def test_weights_of_attention_that_are_an_output_are_still_written():
    assert_matches_onnx_runtime(attention(), operands(20, 24, 16), NUMBERS, outputs=("y", "p"))
    assert calls() == ["MatMul", "MatMul+Mul+Add+Softmax"]


def test_attention_is_found_through_reshapes_of_its_heads():
    nodes = [
        node("MatMul", ["q", "k"], ["flat"]),
        node("Reshape", ["flat", "apart"], ["scores"]),
        node("Add", ["scores", "mask"], ["masked"]),
        node("Softmax", ["masked"], ["p"]),
        node("Reshape", ["p", "together"], ["weights"]),
        node("MatMul", ["weights", "v"], ["y"]),
    ]
    inputs = {"q": noise(3, 20, 16), "k": noise(3, 16, 24), "v": noise(3, 24, 16), "mask": noise(20, 24)}
    assert_matches_onnx_runtime(
        nodes, inputs, {"apart": integers(1, 3, 20, 24), "together": integers(3, 20, 24)}
    )
    assert calls() == ["MatMul+Add+Softmax+MatMul"]


def self_attention(key_heads):
    """Projections with 2 heads of queries, then attention."""
    nodes, weights = [], dict(NUMBERS)
    for seed, (name, heads) in enumerate({"q": 2, "k": key_heads, "v": key_heads}.items()):
        weights |= {
            f"w{name}": noise(32, 16 * heads, seed=seed) / 4,
            f"b{name}": noise(16 * heads, seed=seed),
            f"shape_{name}": integers(1, 20, heads, 16),
        }
        nodes += [
            node("MatMul", ["x", f"w{name}"], [f"{name}0"]),
            node("Add", [f"{name}0", f"b{name}"], [f"{name}1"]),
            node("Reshape", [f"{name}1", f"shape_{name}"], [f"{name}2"]),
            node("Transpose", [f"{name}2"], [name], perm=[0, 2, 1, 3]),
        ]
    return nodes + attention(), {"x": noise(1, 20, 32), "mask": noise(20)}, weights


@pytest.mark.parametrize("key_heads", [2, 1])
def test_projections_of_one_input_are_one_product(key_heads):
    assert_matches_onnx_runtime(*self_attention(key_heads))
    assert len(calls()) == 2
    assert f" 1x20x{32 + 32 * key_heads}" in text_of("show", "model.onnx")


def test_attention_can_be_tuned_and_verified():
    nodes, inputs, weights = self_attention(2)
    [untuned] = run(model_of(nodes, inputs, weights), inputs)
    lw.tune("model.onnx", trials=24, db="tuned.db")
    [tuned] = lw.InferenceSession("model.onnx", db="tuned.db").run(None, inputs)
    np.testing.assert_allclose(tuned, untuned, atol=1e-4)
    assert "matches" in text_of("verify", "model.onnx", "--db", "tuned.db")


@pytest.mark.parametrize(("second", "merged"), [("Relu", True), ("Tanh", False)])
def test_parallel_convolutions_merge_only_if_they_end_alike(second, merged):
    nodes = [
        node("Conv", ["x", "wa"], ["a0"]),
        node("Relu", ["a0"], ["a"]),
        node("Conv", ["x", "wb"], ["b0"]),
        node(second, ["b0"], ["b"]),
        node("Conv", ["a", "wy"], ["y"]),
        node("Conv", ["b", "wz"], ["z"]),
    ]
    shapes = {"wa": (8, 6, 1, 1), "wb": (12, 6, 1, 1), "wy": (4, 8, 3, 3), "wz": (4, 12, 3, 3)}
    weights = {name: noise(*shape) for name, shape in shapes.items()}
    assert_matches_onnx_runtime(nodes, {"x": noise(1, 6, 5, 5)}, weights, outputs=("y", "z"))
    assert len(calls()) == (3 if merged else 4)


def test_products_that_are_outputs_are_not_merged():
    nodes = [node("MatMul", ["x", "a"], ["y"]), node("MatMul", ["x", "b"], ["z"])]
    weights = {"a": noise(8, 16), "b": noise(8, 16, seed=1)}
    assert_matches_onnx_runtime(nodes, {"x": noise(5, 8)}, weights, outputs=("y", "z"))
    assert calls() == ["MatMul", "MatMul"]


def test_an_activation_joins_its_product_through_a_reshape_and_a_transpose():
    nodes = [
        node("MatMul", ["x", "w"], ["flat"]),
        node("Reshape", ["flat", "shape"], ["apart"]),
        node("Transpose", ["apart"], ["turned"], perm=[0, 2, 1]),
        node("Add", ["turned", "bias"], ["z"]),
        node("Sigmoid", ["z"], ["gate"]),
        node("Mul", ["z", "gate"], ["active"]),
        node("MatMul", ["active", "mix"], ["y"]),
    ]
    weights = {"w": noise(8, 40), "shape": integers(3, 7, 40), "bias": noise(40, 1), "mix": noise(7, 4)}
    assert_matches_onnx_runtime(nodes, {"x": noise(21, 8)}, weights)
    assert calls() == ["MatMul", "MatMul+Add+Sigmoid+Mul"]


def test_a_normalisation_joins_a_sum_through_a_reshape():
    nodes = [
        node("Add", ["a", "b"], ["flat"]),
        node("Reshape", ["flat", "shape"], ["apart"]),
        node("LayerNormalization", ["apart", "gain"], ["y"]),
    ]
    inputs = {"a": noise(6, 20), "b": noise(6, 20, seed=1)}
    assert_matches_onnx_runtime(nodes, inputs, {"shape": integers(2, 3, 20), "gain": noise(20)})
    assert calls() == ["Add+LayerNormalization"]


def test_a_node_that_depends_on_positions_stays_behind_its_view():
    nodes = [node("Relu", ["x"], ["a"]), node("Transpose", ["a"], ["b"]), node("Trilu", ["b"], ["y"])]
    assert_matches_onnx_runtime(nodes, {"x": noise(6, 6)})
    assert calls() == ["Relu", "Trilu"]


@pytest.mark.parametrize(("rows", "width"), [(131, 40), (20, 40), (100, 300)])
def test_a_normalisation_joins_its_product(rows, width):
    nodes = [
        node("MatMul", ["x", "w"], ["product"]),
        node("Add", ["product", "x"], ["sum"]),
        node("LayerNormalization", ["sum", "gain"], ["y"]),
    ]
    weights = {"w": noise(width, width), "gain": noise(width)}
    assert_matches_onnx_runtime(nodes, {"x": noise(2, rows, width)}, weights)
    assert calls() == ["MatMul+Add+LayerNormalization"]
    schedule = text_of("show", "model.onnx", "--schedule", "--task", "MatMul", "--threads", "2")
    assert (
        "compute t1 at" in schedule or width > 40
    )  # Whether large weights pay is for the cycle model to say.


def random_chain(random, length):
    """Views and nodes in any order, whose further operands are constants, inputs or earlier values."""
    shape = (2, 3, 4, 5)
    nodes, inputs, weights = [node("Tanh", ["x"], ["v0"])], {"x": noise(*shape)}, {}
    earlier = {}
    for step in range(length):
        last, result, operand = f"v{step}", f"v{step + 1}", f"w{step}"
        kind = random.choice(["Reshape", "Transpose", "Softmax", "Add", "Mul"])
        if kind == "Reshape":
            shapes = [(120,), (24, 5), (6, 20), (6, 4, 5), (1, 24, 5), (2, 3, 4, 5), (4, 6, 5, 1)]
            new_shape = shapes[random.integers(len(shapes))]
            weights[operand] = integers(*new_shape)
            nodes.append(node(kind, [last, operand], [result]))
        elif kind == "Transpose":
            order = random.permutation(len(shape)).tolist()
            new_shape = tuple(shape[d] for d in order)
            nodes.append(node(kind, [last], [result], perm=order))
        elif kind == "Softmax":
            new_shape = shape
            nodes.append(node(kind, [last], [result], axis=int(random.choice([-1, -1, 0]))))
        else:
            new_shape = shape
            if shape in earlier and random.random() < 0.5:
                operand = earlier[shape]
            else:
                own = [extent if random.random() < 0.6 else 1 for extent in shape][random.integers(2) :]
                (inputs if random.random() < 0.5 else weights)[operand] = noise(*own, seed=step)
            nodes.append(node(kind, [last, operand], [result]))
        earlier[shape] = last
        shape = new_shape
    return nodes, inputs, weights


@pytest.mark.parametrize("seed", range(12))
def test_views_can_move_past_any_chain_of_nodes(seed):
    assert_matches_onnx_runtime(
        *random_chain(np.random.default_rng(seed), 8), outputs=("v8", f"v{1 + seed % 7}")
    )
