"""ConvTranspose: its values in each form, and the work that each form takes."""

import re

import numpy as np
import onnx
import pytest

import loopwright
from command import text_of
from onnx_graphs import assert_close, assert_matches_onnx_runtime, model_of, node, noise, run_one


def by_definition(x, w, strides, dilations, pads, output_padding, group):
    rank = x.ndim - 2
    whole = (
        (np.array(x.shape[2:]) - 1) * strides + (np.array(w.shape[2:]) - 1) * dilations + 1 + output_padding
    )
    y = np.zeros((len(x), group, w.shape[1], *whole))
    x, w = x.reshape(len(x), group, -1, *x.shape[2:]), w.reshape(group, -1, *w.shape[1:])
    for tap in np.ndindex(w.shape[3:]):
        starts = np.array(tap) * dilations
        cells = (slice(k, k + n * s, s) for k, n, s in zip(starts, x.shape[3:], strides, strict=True))
        y[(..., *cells)] += np.einsum("ngc...,gcf->ngf...", x, w[(..., *tap)])
    kept = y[(..., *(slice(pads[d], whole[d] - pads[rank + d]) for d in range(rank)))]
    return kept.reshape(len(x), -1, *kept.shape[3:])


@pytest.mark.parametrize("seed", range(40))
def test_random_layers_match_the_definition(seed):
    dice = np.random.default_rng(seed)
    rank, group = 1 + seed % 3, int(dice.choice([1, 1, 2, 3]))
    image, strides = dice.integers(1, 9 - rank, rank), dice.integers(1, 7 - rank, rank)
    kernel, dilations = dice.integers(1, 5, rank), dice.integers(1, 5, rank)
    channels, filters = dice.choice([1, 2, 5]), dice.choice([1, 3, 17])
    if seed % 2:  # these can go by phases
        kernel, dilations = strides * dice.integers(1, 3, rank), np.where(strides == 1, dilations, 1)
        channels, filters = (1, 1) if seed % 8 == 1 else (channels, 17)
    room = (image - 1) * strides + (kernel - 1) * dilations
    attributes = {
        "strides": strides.tolist(),
        "dilations": dilations.tolist(),
        "pads": dice.integers(0, np.tile(np.minimum(room // 2, 4), 2) + 1).tolist(),
        "output_padding": dice.integers(0, strides).tolist(),
        "group": group,
    }
    x, w = (
        noise(1 + seed % 5 // 4, group * channels, *image),
        noise(group * channels, filters, *kernel, seed=1),
    )
    assert_close(run_one("ConvTranspose", x, w, **attributes), by_definition(x, w, **attributes), 1e-4)


@pytest.mark.parametrize(
    "attributes",
    [
        {"auto_pad": "SAME_UPPER"},
        {"auto_pad": "SAME_LOWER"},
        {"auto_pad": "VALID"},
        {"output_shape": [10, 13]},
        {"output_shape": [10, 13], "auto_pad": "SAME_UPPER"},
        {"output_shape": [12, 15], "output_padding": [1, 0]},
    ],
)
def test_the_size_of_the_result(attributes):
    assert_matches_onnx_runtime(
        [node("ConvTranspose", ["x", "w", "b"], ["y"], strides=[2, 2], **attributes)],
        {"x": noise(1, 3, 5, 6)},
        {"w": noise(3, 4, 3, 4, seed=1), "b": noise(4, seed=2)},
    )


@pytest.mark.parametrize("kernel", [3, 4])
def test_a_nan_reaches_only_its_own_window(kernel):
    x = noise(1, 2, 9)
    x[0, 0, 4] = np.nan
    y = run_one("ConvTranspose", x, noise(2, 16, kernel), strides=[2])
    assert np.flatnonzero(np.isnan(y[0, 0])).tolist() == list(range(8, 8 + kernel))


@pytest.mark.parametrize("is_fed", [False, True])
@pytest.mark.parametrize("value", [np.inf, np.nan])
@pytest.mark.parametrize(("stride", "group"), [(1, 1), (2, 1), (2, 4)])
def test_a_weight_that_is_not_finite_reaches_only_its_own_cells(is_fed, value, stride, group):
    x, w = {"x": 1 + noise(1, 4, 12, 12) ** 2}, {"w": noise(4, 16 if group == 1 else 1, 4, 4, seed=1)}
    w["w"][0, 0, 0, 0] = value
    nodes = [node("ConvTranspose", ["x", "w"], ["y"], strides=[stride] * 2, pads=[1] * 4, group=group)]
    assert_matches_onnx_runtime(nodes, x | w if is_fed else x, {} if is_fed else w)


@pytest.mark.parametrize(
    ("side", "kernel", "stride", "filters", "products"),
    [
        (8, 4, 2, 32, "sum(k0 < 2, k1 < 2, k2 < 24)"),
        (8, 3, 2, 32, "i3 < 288] = sum(k0 < 24)"),
        (8, 4, 2, 3, "i3 < 48] = sum(k0 < 24)"),
        (1, 4, 1, 32, "i3 < 512] = sum(k0 < 24)"),
    ],
)
def test_a_layer_is_one_task_that_multiplies_no_gaps(side, kernel, stride, filters, products):
    nodes = [
        node("ConvTranspose", ["x", "w"], ["t"], strides=[stride] * 2, pads=[stride - 1] * 4),
        node("BatchNormalization", ["t", "scale", "shift", "shift", "scale"], ["n"]),
        node("Relu", ["n"], ["y"]),
    ]
    x = {"x": noise(1, 24, side, side)}
    weights = {
        "w": noise(24, filters, kernel, kernel),
        "scale": 1 + noise(filters) ** 2,
        "shift": noise(filters),
    }
    assert_matches_onnx_runtime(nodes, x, weights)
    onnx.save(model_of(nodes, x, weights), "layer.onnx")
    listing = text_of("show", "layer.onnx", "--computation")
    assert len(re.findall(r"^output ", listing, re.MULTILINE)) == 1
    assert products in listing


@pytest.mark.parametrize(
    ("weights", "attributes", "message"),
    [
        ((3, 2, 2, 2), {}, "do not fit an image"),
        ((2, 2, 2, 2), {"group": 3}, "do not fit an image"),
        ((2, 2, 2), {}, "the kernel's shape must be 2 numbers"),
        ((2, 2, 2, 2), {"pads": [3, 0, 2, 0]}, "the pads leave nothing"),
        ((2, 2, 2, 2), {"output_shape": [5]}, "output_shape must be 2 numbers"),
    ],
)
def test_a_bad_node_is_refused(weights, attributes, message):
    with pytest.raises(loopwright.Error, match=message):
        run_one("ConvTranspose", noise(1, 2, 4, 4), noise(*weights), **attributes)


@pytest.mark.parametrize(("mode", "start"), [("SAME_UPPER", 2), ("SAME_LOWER", 1)])
def test_same_padding_also_shares_out_cells_that_no_window_reaches(mode, start):
    x, w = noise(1, 3, 5), noise(3, 4, 1, seed=1)
    expected = np.zeros((1, 4, 20), np.float32)
    expected[:, :, start::4] = np.einsum("nci,cf->nfi", x, w[:, :, 0])
    assert_close(run_one("ConvTranspose", x, w, strides=[4], auto_pad=mode), expected)


def test_output_padding_must_be_below_the_stride():
    with pytest.raises(loopwright.Error, match="output_padding 2 must be below the stride or the dilation"):
        run_one("ConvTranspose", noise(1, 3, 5), noise(3, 4, 3), strides=[2], output_padding=[2])
