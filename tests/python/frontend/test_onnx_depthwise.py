"""Convolutions in small groups, and the 1 x 1 convolutions that feed them."""

import onnx
import pytest

from command import json_of
from onnx_graphs import assert_matches_onnx_runtime, model_of, node, noise


def block(channels, kernel, stride, group_channels=1, group_filters=1):
    groups = channels // group_channels
    nodes = [
        node("Conv", ["x", "a", "b"], ["wide"]),
        node("HardSwish", ["wide"], ["image"]),
        node("Conv", ["image", "w"], ["d"], group=groups, strides=[stride] * 2, pads=[kernel // 2] * 4),
        node("Relu", ["d"], ["e"]),
        node("Conv", ["e", "p"], ["y"]),
    ]
    weights = {
        "a": noise(channels, 5, 1, 1, seed=1),
        "b": noise(channels, seed=2),
        "w": noise(groups * group_filters, group_channels, kernel, kernel, seed=3) / kernel,
        "p": noise(3, groups * group_filters, 1, 1, seed=4) / channels,
    }
    return nodes, weights


def tasks_of(nodes, inputs, weights, **options):
    onnx.save(model_of(nodes, inputs, weights, **options), "block.onnx")
    return [task["name"].split()[0] for task in json_of("show", "block.onnx")["tasks"]]


@pytest.mark.parametrize(
    ("image", "channels", "kernel", "stride"),
    [((1, 5, 45, 38), 24, 3, 2), ((2, 5, 7, 7), 136, 5, 1), ((1, 5, 9, 8), 100, 3, 1)],
)
def test_a_depthwise_layer_joins_the_one_that_widens_its_image(image, channels, kernel, stride):
    nodes, weights = block(channels, kernel, stride)
    assert_matches_onnx_runtime(nodes, {"x": noise(*image)}, weights)
    assert tasks_of(nodes, {"x": noise(*image)}, weights) == ["Conv+HardSwish+Conv+Relu", "Conv"]


def test_an_image_with_another_reader_is_made_whole():
    nodes, weights = block(16, 3, 1)
    x = {"x": noise(1, 5, 6, 6)}
    assert_matches_onnx_runtime(nodes, x, weights, outputs=("y", "image"))
    assert tasks_of(nodes, x, weights, outputs=("y", "image"))[0] == "Conv+HardSwish"


@pytest.mark.parametrize(
    ("channels", "filters", "stride"),
    [(4, 4, 1), (8, 8, 2), (1, 2, 1), (1, 3, 2), (6, 6, 1), (3, 3, 1), (12, 12, 2)],
)
def test_small_groups_and_channel_multipliers(channels, filters, stride):
    nodes, weights = block(24, 3, stride, channels, filters)
    assert_matches_onnx_runtime(nodes, {"x": noise(1, 5, 12, 11)}, weights)


def test_branches_with_one_input_join_in_a_concatenation():
    nodes, weights = [], {}
    for n in range(2):
        nodes += [
            node("Conv", ["x", f"a{n}"], [f"wide{n}"]),
            node("Conv", [f"wide{n}", f"w{n}"], [f"d{n}"], group=16, pads=[1] * 4),
        ]
        weights |= {f"a{n}": noise(16, 5, 1, 1, seed=n), f"w{n}": noise(16, 1, 3, 3, seed=2 + n)}
    for parts in (["d0", "d1"], ["wide0", "d0", "d1"]):
        ending = [node("Concat", parts, ["all"], axis=1), node("Relu", ["all"], ["y"])]
        assert_matches_onnx_runtime(nodes + ending, {"x": noise(1, 5, 6, 6)}, weights)


@pytest.mark.parametrize("pool", ["GlobalAveragePool", "GlobalMaxPool"])
@pytest.mark.parametrize(
    ("image", "channels", "stride"), [((1, 5, 45, 38), 24, 2), ((2, 5, 7, 7), 136, 1), ((1, 5, 9, 8), 100, 1)]
)
def test_a_squeeze_is_taken_as_the_image_is_made(image, channels, stride, pool):
    nodes, weights = block(channels, 3, stride)
    nodes[-1:] = [
        node(pool, ["e"], ["squeezed"]),
        node("Conv", ["squeezed", "q"], ["gain"]),
        node("Mul", ["e", "gain"], ["excited"]),
        node("Conv", ["excited", "p"], ["y"]),
    ]
    weights["q"] = noise(channels, channels, 1, 1, seed=5) / channels
    x = {"x": noise(*image)}
    assert_matches_onnx_runtime(nodes, x, weights, outputs=("y", "e"))
    assert_matches_onnx_runtime(nodes, x, weights)
    assert tasks_of(nodes, x, weights)[1:] == ["Conv", "Mul+Conv"]
    assert "merge" in str(json_of("show", "block.onnx", "--sketches")["tasks"][0])


@pytest.mark.parametrize(
    ("pool", "attributes"),
    [
        ("MaxPool", {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}),
        ("AveragePool", {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1}),
        ("GlobalAveragePool", {}),
    ],
)
@pytest.mark.parametrize(("side", "kernel", "filters"), [(27, 7, 24), (13, 1, 136)])
def test_a_pool_joins_the_convolution_that_makes_its_image(side, kernel, filters, pool, attributes):
    nodes = [
        node("Conv", ["x", "w"], ["sums"], strides=[2, 2], pads=[kernel // 2] * 4),
        node("Relu", ["sums"], ["image"]),
        node(pool, ["image"], ["y"], **attributes),
    ]
    x, weights = {"x": noise(1, 3, side, side + 2)}, {"w": noise(filters, 3, kernel, kernel, seed=1)}
    assert_matches_onnx_runtime(nodes, x, weights)
    assert tasks_of(nodes, x, weights) == [f"Conv+Relu+{pool}"]
