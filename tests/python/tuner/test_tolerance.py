"""Precision within a tolerance. Which formats are fast depends on the machine, so most tests set them."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from command import call, error_of, json_of, text_of
from onnx_graphs import from_text, noise

# Each with the largest relative error that it may have on one layer of normal data.
FORMATS = {
    "bf16": 5e-3,
    "f16 weights": 5e-4,
    "int8 weights": 2e-2,
    "int16": 2e-3,
    "int8": 3e-2,
    "int8, 7-bit weights": 4e-2,
}
IMAGE = (2, 16, 9, 9)
LAYERS = {
    "padded": (IMAGE, "y = Conv<pads=[1,1,1,1]>(x, w)", (24, 16, 3, 3)),
    "grouped": (IMAGE, "y = Conv<group=2, strides=[2,2]>(x, w)", (24, 8, 3, 3)),
    "rows": ((2, 5, 70), "y = MatMul(x, w)", (70, 33)),
    "transposed": ((70, 5), "y = Gemm<transA=1, transB=1>(x, w)", (33, 70)),
    "on the left": ((70, 5), "y = MatMul(w, x)", (33, 70)),
}


def save(shape, body, weights, path="net.onnx"):
    signature = f"(float[{','.join(map(str, shape))}] x) => (float[] y)"
    Path(path).write_bytes(from_text(signature, body, w=weights))
    return path


def dense(seed=1, path="net.onnx"):
    return save(
        ("rows", 256), "h = MatMul(x, w) r = Relu(h) y = MatMul(r, w)", noise(256, 256, seed=seed) / 16, path
    )


def feeds(*shapes):
    return [{"x": noise(*shape, seed=seed)} for seed, shape in enumerate(shapes, 5)]


def tune(samples, tolerance=1e-2, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the model stays in f32")
        return lw.tune(
            "net.onnx", tolerance=tolerance, samples=samples, trials=0, db="t.db", progress=False, **options
        )


def set_format(name, tolerance=1e-2, speedup=2, reach=5):
    """Makes `set.db` from `t.db`, with one format for every layer."""
    text_of("db", "export", "t.jsonl", "--db", "t.db")
    record = json.loads(Path("t.jsonl").read_text().splitlines()[-1])
    record["precision"].update(tolerance=tolerance, speedup=speedup)
    for layer in record["precision"]["layers"]:
        layer.update(format=name, least=-reach, most=reach)
    header = {"format": "loopwright-records", "version": 2, "records": 1}
    Path("set.jsonl").write_text(f"{json.dumps(header)}\n{json.dumps(record)}\n")
    text_of("db", "import", "set.jsonl", "--db", "set.db")


def error_on(feed, **options):
    [exact] = lw.InferenceSession("net.onnx").run(None, feed)
    [result] = lw.InferenceSession("net.onnx", **options).run(None, feed)
    return np.linalg.norm(result - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("layer", LAYERS)
def test_every_format_rounds_a_layer_as_little_as_it_should(layer):
    shape, body, weights = LAYERS[layer]
    # Channels of very different sizes need scales of their own.
    save(
        shape,
        body,
        noise(*weights)
        * np.geomspace(0.1, 1, weights[0], dtype=np.float32).reshape(-1, *[1] * (len(weights) - 1)),
    )
    tune(feeds(shape, shape), 1e-9)
    for name, most in FORMATS.items():
        Path("set.db").unlink(missing_ok=True)
        set_format(name)
        assert most / 100 < error_on(feeds(shape)[0], db="set.db", tolerance=1e-2) < most, name


def test_sums_of_16_bits_do_not_overflow_and_rows_keep_their_own_scales():
    save((3, 5000), "y = MatMul(x, w)", np.ones((5000, 16), np.float32) / 3)
    tune(feeds((3, 5000), (3, 5000)), 1e-9)
    set_format("int16")
    x = np.outer([1e20, 0, -1e-20], np.ones(5000)).astype(np.float32)
    [y] = lw.InferenceSession("net.onnx", db="set.db", tolerance=1e-2).run(None, {"x": x})
    np.testing.assert_allclose(y[:, 0], x[:, 0] * 5000 / 3, 1e-2)


def test_the_tuned_model_keeps_its_tolerance_at_any_size():
    dense()
    samples = feeds((64, 256), (40, 256), (64, 256), (7, 256))
    precision = tune(samples).precision
    assert len(precision.layers) == 2
    errors = [error_on(sample, db="t.db", tolerance=1e-2) for sample in samples]
    assert max(errors) == pytest.approx(precision.error, 0.05, 1e-6)
    assert precision.error <= 1e-2
    assert error_on(feeds((99, 256))[0], db="t.db", tolerance=1e-2) < 1.5e-2
    assert lw.InferenceSession("net.onnx", db="t.db", tolerance=1).tuned_precision == precision


def test_samples_without_a_relative_error_are_left_out_by_number():
    dense()
    samples = feeds((0, 256), (8, 256), (8, 256), (8, 256), (8, 256))
    samples[2]["x"][:] = 0
    samples[4]["x"][0, 0] = np.nan
    with pytest.warns(RuntimeWarning, match="left out.*number 1, 3, 5"):
        assert len(tune(samples).precision.layers) == 2
    with pytest.raises(lw.Error, match="no sample is of use"):
        tune(samples[::2])


def test_a_layer_whose_input_is_zero_in_every_sample_stays_in_f32():
    shape = (1, 64, 16, 16)
    save(shape, "r = Relu(x) c = Conv(r, w) y = Add(c, x)", noise(64, 64, 1, 1))
    [layer] = tune([{"x": -abs(feed["x"])} for feed in feeds(shape, shape)]).precision.layers
    assert layer.format == "f32"


def test_a_tolerance_that_nothing_can_use_says_so():
    dense()
    with pytest.warns(RuntimeWarning, match="stays in f32: no faster format"):
        result = lw.tune(
            "net.onnx", tolerance=1e-7, samples=feeds((8, 256), (8, 256)), trials=0, db="t.db", progress=False
        )
    assert {layer.format for layer in result.precision.layers} == {"f32"}
    assert all(layer.f32_ms > 0 for layer in result.precision.layers)
    assert error_on(feeds((8, 256))[0], db="t.db", tolerance=1e-7) == 0


def test_a_result_is_only_for_its_weights_and_for_tolerances_that_allow_it():
    dense()
    [feed] = feeds((8, 256))
    tune([feed, feed], 1e-9)
    set_format("int16", 1e-2, speedup=1.5)
    set_format("int8", 1e-1)
    assert error_on(feed, db="set.db") == 0
    assert 0 < error_on(feed, db="set.db", tolerance=5e-2) < 3e-3 < error_on(feed, db="set.db", tolerance=1)
    with pytest.warns(RuntimeWarning, match="has not been tuned"):
        assert error_on(feed, db="set.db", tolerance=5e-3) == 0
    dense(seed=2)
    with pytest.warns(RuntimeWarning, match="has not been tuned"):
        assert error_on(feed, db="set.db", tolerance=1) == 0


def test_the_commands_take_a_folder_of_samples_and_a_tolerance():
    dense()
    Path("samples").mkdir()
    first, second = feeds((8, 256), (8, 256))
    np.save("samples/a.npy", first["x"])
    np.savez("samples/b.NPZ.npz", label=[1], **second)
    Path("samples/._a.npy").write_text("not an array")
    tuned = json_of(
        "tune", "net.onnx", "--tolerance", "1e-9", "--samples", "samples", "--trials", "1", "--db", "t.db"
    )
    assert [layer["format"] for layer in tuned["precision"]["layers"]] == ["f32"] * 2

    set_format("int8")
    text_of("db", "merge", "set.db", "--db", "merged.db")
    options = ("net.onnx", "--dim", "rows=8", "--db", "merged.db")
    assert "u8" in text_of("show", *options, "--computation", "--tolerance", "0.01")
    assert "has not been tuned" in call("show", *options, "--tolerance", "0.001").stderr
    sizes = [
        json_of("compile", *options, *more, "-o", "libnet.so")["weight_bytes"]
        for more in ([], ["--tolerance=1"])
    ]
    assert sizes[1] < 0.6 * sizes[0]
    text_of("report", *options, "--tolerance", "0.01")
    assert Path("report.html").read_text().count("<td>int8</td>") == 2
    assert "no tolerance" in error_of("verify", *options, "--tolerance", "0.01")
    assert "positive" in error_of("tune", *options, "--tolerance", "1%", status=2)
    assert "no .npz" in error_of("tune", *options, "--tolerance", "0.1", "--samples", ".")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"samples": []}, lw.Error, "needs samples"),
        ({"tolerance": None}, lw.Error, "give a tolerance"),
        ({"tolerance": -1}, lw.Error, "positive"),
        ({"tolerance": "1%"}, TypeError, "a number"),
        ({"samples": feeds((8, 256))[0]}, TypeError, "a list of feeds"),
        ({"samples": feeds((8, 256), (8, 9))}, lw.Error, "sample 2 of 2: input 'x' has shape"),
    ],
)
def test_mistakes_are_named(arguments, error, message):
    dense()
    with pytest.raises(error, match=message):
        tune(**{"samples": feeds((8, 256)), **arguments})
