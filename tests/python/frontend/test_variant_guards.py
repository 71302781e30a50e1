"""Where a model's convolution runs by Winograd's algorithm, and where it must not."""

import numpy as np
import onnx
import pytest

import loopwright as lw
from bench.pretrained.exported import Program
from command import text_of
from onnx_graphs import model_of, node, noise

SCALARS = {"half": np.float32(0.5), "two": np.float32(2), "epsilon": np.float32(1e-5), "byte": np.uint8(128)}


def convolution(readers=(), image=(1, 32, 24, 24), weights=None, output_type=np.float32, **attributes):
    """`readers` take the convolution's result as "c", and give "y"."""
    weights = noise(32, 32, 3, 3, seed=1) if weights is None else weights
    attributes.setdefault("pads", [1] * 2 * (len(image) - 2))
    nodes = [node("Conv", ["x", "w"], ["c" if readers else "y"], **attributes), *readers]
    constants = {"w": weights, "gain": noise(32), "slope": noise(32, 1, 1), **SCALARS}
    constants["pick"] = np.eye(8, 32, dtype=np.float32).reshape(8, 32, 1, 1)
    onnx.save(model_of(nodes, {"x": noise(*image)}, constants, output_type=output_type), "model.onnx")
    return "model.onnx"


def has_variant(model):
    return "variant winograd" in text_of("show", model, "--schedule", "--threads", "2")


def reader(op, *inputs, **attributes):
    return [node(op, ["c", *inputs], ["y"], **attributes)]


@pytest.mark.parametrize(
    ("readers", "output_type"),
    [
        (reader("Sqrt"), np.float32),
        (reader("Log"), np.float32),
        (reader("Reciprocal"), np.float32),
        (reader("Pow", "half"), np.float32),
        (reader("Floor"), np.float32),
        (reader("Sign"), np.float32),
        (reader("ThresholdedRelu"), np.float32),
        (reader("Greater", "half"), bool),
        (reader("Cast", to=onnx.TensorProto.INT32), np.int32),
        (reader("ArgMax", axis=1), np.int64),
        (reader("QuantizeLinear", "half", "byte"), np.uint8),
        ([node("Conv", ["c", "pick"], ["p"]), node("Sqrt", ["p"], ["y"])], np.float32),
        (
            [
                node("Relu", ["c"], ["r"]),
                node("MaxPool", ["r"], ["p"], kernel_shape=[2, 2]),
                node("Concat", ["p", "p"], ["j"], axis=1),
                node("Flatten", ["j"], ["f"]),
                node("Sqrt", ["f"], ["y"]),
            ],
            np.float32,
        ),
    ],
    ids=lambda value: value[0].op_type if isinstance(value, list) else "",
)
def test_no_variant_where_rounding_would_decide(readers, output_type):
    assert not has_variant(convolution(readers, output_type=output_type))


@pytest.mark.parametrize(
    "readers",
    [
        *map(reader, ["Relu", "LeakyRelu", "Elu", "Selu", "Sigmoid", "HardSwish", "Mish", "Softmax"]),
        reader("PRelu", "slope"),
        reader("Div", "two"),
        reader("InstanceNormalization", "gain", "gain"),
        [
            node("Pow", ["c", "two"], ["squares"]),
            node("ReduceMean", ["squares"], ["variance"]),
            node("Add", ["variance", "epsilon"], ["safe"]),
            node("Sqrt", ["safe"], ["deviation"]),
            node("Div", ["c", "deviation"], ["y"]),
        ],
    ],
    ids=lambda readers: readers[0].op_type,
)
def test_smooth_readers_keep_the_variant(readers):
    assert has_variant(convolution(readers))


@pytest.mark.parametrize("step", [1, 1 / 16])
def test_no_variant_for_a_hand_made_filter(step):
    assert not has_variant(convolution(weights=np.round(3 * noise(32, 32, 3, 3)) * np.float32(step)))


LAYERS = {
    "plain": {},
    "batch": {"image": (3, 32, 14, 18)},
    "causal": {"image": (1, 128, 256), "weights": noise(128, 128, 3), "pads": [2, 0]},
    "dilated": {"image": (1, 32, 31, 31), "dilations": [2, 2]},
    "grouped": {"image": (1, 128, 24, 24), "weights": noise(128, 32, 3, 3), "group": 4},
    "volume": {"image": (1, 32, 12, 12, 12), "weights": noise(32, 32, 3, 3, 3)},
}


def spoilt(x):
    """Copies of an image on which a tile's rounding would show, or would overflow."""
    middle = tuple(extent // 2 for extent in x.shape)
    for place, value in [
        (middle, np.nan),
        ((-1,) * x.ndim, np.inf),
        ((0,) * x.ndim, -3e38),
        (middle, 1e6),
        (np.s_[..., 7:], -9999),
        (np.s_[..., 5:], 0),
    ]:
        copy = x.copy()
        copy[place] = value
        yield copy
    yield np.sign(x) * np.float32(3e37)


def assert_as_written(actual, expected):
    # A fallback may pack its weights in another way, but takes the terms in the same order.
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("layer", LAYERS)
def test_awkward_images_get_the_results_as_written(layer):
    model = convolution(**LAYERS[layer])
    # With wider vectors, the default of these two is not Winograd's.
    options = {"threads": 2, "target": "avx2" if layer in ("causal", "grouped") else "host"}
    fast, written = (lw.InferenceSession(model, variants=allowed, **options) for allowed in (True, False))
    x = noise(*fast.get_inputs()[0].shape)
    for image in spoilt(x):
        assert_as_written(fast.run(None, {"x": image}), written.run(None, {"x": image}))
    (actual,), (expected,) = fast.run(None, {"x": x}), written.run(None, {"x": x})
    assert 0 < np.abs(actual - expected).max() < 1e-4 * np.abs(expected).max()


def test_an_outlier_counts_by_its_weights():
    x, weights = noise(1, 32, 24, 24), noise(32, 32, 3, 3)
    x[:, 0] *= 1e6
    weights[:, 0] *= 1e-6
    x[0, 5, 9, 9] = 1e5
    model = convolution(weights=weights)
    assert_as_written(*(lw.InferenceSession(model, variants=v).run(None, {"x": x}) for v in (True, False)))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ((3, 4, 0, 0), np.inf),
        ((3, 4, 0, 0), 1e6),
        (np.s_[..., 2], 0),
        (np.s_[16:, ..., 2], 0),
        (np.s_[16:, :16], 0),
    ],
)
def test_awkward_weights_get_the_results_as_written(place, value):
    x, weights = noise(1, 32, 24, 24), noise(32, 32, 3, 3)
    weights[place] = value
    model = convolution(weights=weights)
    assert_as_written(*(lw.InferenceSession(model, variants=v).run(None, {"x": x}) for v in (True, False)))


def test_dead_filters_and_channels_keep_the_variant():
    x, weights = noise(1, 32, 24, 24), noise(32, 32, 3, 3)
    weights[3] = 0
    weights[:, 5] = 0
    model = convolution(weights=weights)
    (fast,), (written,) = (lw.InferenceSession(model, variants=v).run(None, {"x": x}) for v in (True, False))
    assert 0 < np.abs(fast - written).max() < 1e-4 * np.abs(written).max()


@pytest.mark.parametrize(
    ("choice", "keeps_variant"),
    [
        ("select(C[y, x, f] < 0, A[f] * C[y, x, f], C[y, x, f])", True),
        ("select(C[y, x, f] < 0, A[f], B[f])", False),
        ("select(exp(A[f]) == 1, B[f], sqrt(C[y, x, f]))", False),
    ],
)
def test_a_select_in_kernel_text_keeps_the_variant_only_if_it_is_smooth(choice, keeps_variant):
    kernel = lw.kernel(f"""
        input X: f32[26, 26, 32]
        const W: f32[3, 3, 32, 32]
        input A: f32[32]
        input B: f32[32]
        C[y < 24, x < 24, f < 32] = sum(r < 3, s < 3, c < 32) X[y + r, x + s, c] * W[r, s, c, f]
        output Y[y < 24, x < 24, f < 32] = {choice}""")
    assert ("variant winograd" in kernel.schedule) == keeps_variant


def test_an_exported_library_has_the_guard(tmp_path):
    model = tmp_path / convolution()
    program = Program(model, tmp_path, "--threads", "2")
    written = lw.InferenceSession(model, threads=2, variants=False)
    for image in spoilt(noise(1, 32, 24, 24)):
        expected = written.run(None, {"x": image})
        assert_as_written(program.run({"x": image}, expected)[0], expected)
