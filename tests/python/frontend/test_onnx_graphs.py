"""Graphs that the passes rewrite, compared with ONNX Runtime."""

import numpy as np
import pytest

from onnx_graphs import assert_matches_onnx_runtime, integers, model_of, node, noise, run


def batch_norm(source, result, channels):
    weights = {name: noise(channels, seed=seed) for seed, name in enumerate(["gain", "offset", "mean"], 10)}
    weights["variance"] = np.abs(noise(channels, seed=13)) + 0.1
    return node("BatchNormalization", [source, *weights], [result], epsilon=1e-3), weights


@pytest.mark.parametrize("groups", [1, 2, 6])
@pytest.mark.parametrize("outputs", [["y"], ["y", "c"]])
def test_batch_norm_after_a_convolution(groups, outputs):
    norm, weights = batch_norm("c", "n", 6)
    weights |= {"w": noise(6, 6 // groups, 3, 3, seed=1), "b": noise(6, seed=2)}
    conv = node("Conv", ["x", "w", "b"], ["c"], group=groups, pads=[1, 1, 1, 1])
    nodes = [conv, norm, node("Add", ["n", "x"], ["s"]), node("Relu", ["s"], ["y"])]
    assert_matches_onnx_runtime(nodes, {"x": noise(2, 6, 5, 5)}, weights, outputs=outputs)


def test_batch_norm_after_a_gemm():
    norm, weights = batch_norm("g", "y", 5)
    weights |= {"w": noise(5, 7, seed=1), "b": noise(5, seed=2)}
    nodes = [node("Gemm", ["x", "w", "b"], ["g"], transB=1, alpha=0.5, beta=2.0), norm]
    assert_matches_onnx_runtime(nodes, {"x": noise(3, 7)}, weights)


def test_batch_norm_across_the_rows_of_a_product_is_not_folded_into_its_columns():
    norm, weights = batch_norm("p", "y", 4)
    nodes = [node("MatMul", ["x", "w"], ["p"]), norm]
    assert_matches_onnx_runtime(nodes, {"x": noise(2, 4, 4)}, weights | {"w": noise(4, 4, seed=1)})


def test_squeeze_and_excitation_then_a_flattened_image():
    weights = {"w": noise(8, 3, 3, 3, seed=1), "e": noise(8, 8, 1, 1, seed=2), "d": noise(72, 5, seed=3)}
    nodes = [
        node("Conv", ["x", "w"], ["c"]),
        node("HardSwish", ["c"], ["a"]),
        node("GlobalAveragePool", ["a"], ["mean"]),
        node("Conv", ["mean", "e"], ["excited"]),
        node("HardSigmoid", ["excited"], ["gate"]),
        node("Mul", ["gate", "a"], ["gated"]),
        node("Flatten", ["gated"], ["flat"]),
        node("MatMul", ["flat", "d"], ["y"]),
    ]
    assert_matches_onnx_runtime(nodes, {"x": noise(2, 3, 5, 5)}, weights)


def test_attention_with_shapes_computed_in_the_graph():
    weights = {"w": noise(8, 24, seed=1), "zero": integers(0), "two": integers(2), "heads": integers(2, -1)}
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Slice", ["shape", "zero", "two"], ["leading"]),
        node("Concat", ["leading", "heads"], ["split_shape"], axis=0),
        node("MatMul", ["x", "w"], ["qkv"]),
        node("Split", ["qkv"], ["q", "k", "v"], axis=-1, num_outputs=3),
        *(node("Reshape", [name, "split_shape"], [f"{name}4"]) for name in "qkv"),
        node("Transpose", ["q4"], ["qt"], perm=[0, 2, 1, 3]),
        node("Transpose", ["k4"], ["kt"], perm=[0, 2, 3, 1]),
        node("Transpose", ["v4"], ["vt"], perm=[0, 2, 1, 3]),
        node("MatMul", ["qt", "kt"], ["scores"]),
        node("Softmax", ["scores"], ["attention"]),
        node("MatMul", ["attention", "vt"], ["context"]),
        node("Transpose", ["context"], ["merged"], perm=[0, 2, 1, 3]),
        node("Reshape", ["merged", "shape"], ["y"]),
    ]
    assert_matches_onnx_runtime(nodes, {"x": noise(2, 5, 8)}, weights)


def test_outputs_that_are_inputs_weights_views_or_one_another():
    nodes = [
        node("Relu", ["x"], ["y"]),
        node("Identity", ["y"], ["again"]),
        node("Transpose", ["y"], ["turned"]),
        node("Identity", ["w"], ["weight"]),
    ]
    outputs = ["turned", "y", "again", "x", "weight"]
    assert_matches_onnx_runtime(nodes, {"x": noise(2, 3)}, {"w": noise(4, seed=1)}, outputs=outputs)


def random_step(rng, source, result, shape, weights):
    """A node that reads `source`, and the shape of its result."""

    def constant(array):
        weights[f"{result}_{len(weights)}"] = array
        return list(weights)[-1]

    axis = int(rng.integers(len(shape)))

    def resized(extent):
        return [*shape[:axis], extent, *shape[axis + 1 :]]

    match rng.integers(8):
        case 0:
            order = rng.permutation(len(shape)).tolist()
            return node("Transpose", [source], [result], perm=order), [shape[d] for d in order]
        case 1:
            target = rng.permutation(shape).tolist()
            return node("Reshape", [source, constant(integers(*target))], [result]), target
        case 2:
            bounds = [constant(integers(value)) for value in (shape[axis] // 3, shape[axis], axis, 2)]
            return node("Slice", [source, *bounds], [result]), resized(
                len(range(shape[axis] // 3, shape[axis], 2))
            )
        case 3:
            return node("Concat", [source, source], [result], axis=axis), resized(2 * shape[axis])
        case 4:
            return node("Softmax", [source], [result], axis=axis), shape
        case 5:
            return node("Mul", [source, constant(noise(shape[axis], *[1] * (3 - axis)))], [result]), shape
        case 6:
            return node("MatMul", [source, constant(noise(shape[3], 3))], [result]), [*shape[:3], 3]
        case _:
            conv = node("Conv", [source, constant(noise(4, shape[1], 3, 1) / 3)], [result], pads=[1, 0, 1, 0])
            return conv, [shape[0], 4, *shape[2:]]


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs(seed):
    rng = np.random.default_rng(seed)
    shapes = {"x": [2, 3, 4, 5]}
    nodes, weights = [], {}
    for step in range(8):
        source = str(rng.choice(list(shapes)[-2:]))
        made, shapes[f"t{step}"] = random_step(rng, source, f"t{step}", shapes[source], weights)
        nodes.append(made)
    assert_matches_onnx_runtime(nodes, {"x": noise(*shapes["x"])}, weights, outputs=["t7", "t6"])


@pytest.mark.parametrize(
    ("weights", "scale", "expected"),
    [
        ([[2, 1e30], [-1, -1e30]], [np.inf, 1e10], [np.inf, 0]),
        ([[2, 1], [-1, 1]], [np.inf, 3], [np.inf, 6]),
        ([[2, 2.0**100], [-1, -(2.0**100)]], [2, 2.0**30], [2, 0]),
    ],
)
def test_a_scale_is_not_folded_where_that_would_overflow(weights, scale, expected):
    nodes = [node("MatMul", ["x", "w"], ["p"]), node("Mul", ["p", "s"], ["y"])]
    inputs = {"x": np.ones((1, 2), np.float32)}
    model = model_of(nodes, inputs, {"w": np.float32(weights), "s": np.float32(scale)})
    assert run(model, inputs)[0].tolist() == [expected]


@pytest.mark.parametrize("placeholder", ["?", "-1", "None"])
def test_placeholders_are_not_one_shared_dimension(placeholder):
    x = noise(1, 3, 4, 6)
    model = model_of([node("Neg", ["x"], ["y"])], {"x": x})
    for dimension in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_param = placeholder
    np.testing.assert_array_equal(run(model, {"x": x})[0], -x)
