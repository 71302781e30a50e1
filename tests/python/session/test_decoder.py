"""Language models that keep their cache."""

import ctypes
import json
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import loopwright
from command import json_of
from onnx_graphs import assert_close, from_text

RANDOM = np.random.default_rng(0)
ANGLES = np.arange(600)[:, None] * 0.7 ** np.arange(8)
WEIGHTS = {
    **{
        name: RANDOM.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5 if name[0] == "w" else 1)
        for name, shape in {
            "words": (50, 32),
            "places": (600, 32),
            "wq": (32, 32),
            "wk": (32, 32),
            "wv": (32, 32),
            "wy": (32, 50),
        }.items()
    },
    "cos": np.float32(np.cos(ANGLES)),
    "sin": np.float32(np.sin(ANGLES)),
    "one": np.int64([1]),
    "heads": np.int64([0, 0, 2, 16]),
    "flat": np.int64([0, 0, 32]),
    "quarter": np.float32(0.25),
    "hidden": np.float32(-1e9),
    "zero": np.int64(0),
    "step": np.int64(1),
}
PROJECTIONS = "q = MatMul(x, wq) k = MatMul(x, wk) v = MatMul(x, wv)"

FUSED = f"""x = Gather(words, input_ids) {PROJECTIONS}
    count = ReduceSum<keepdims = 0>(attention_mask, one) less = Sub(count, one) lengths = Cast<to = 6>(less)
    size = Shape<start = 1>(attention_mask) total = Cast<to = 6>(size)
    a, all_keys, all_values = com.microsoft.GroupQueryAttention
        <num_heads = 2, kv_num_heads = 2, do_rotary = 1>(
        q, k, v, keys, values, lengths, total, cos, sin)
    h = Add(x, a) logits = MatMul(h, wy)"""

SPELLED_OUT = f"""e = Gather(words, input_ids) at = Gather(places, position_ids) x = Add(e, at) {PROJECTIONS}
    q2 = Reshape(q, heads) q3 = Transpose<perm = [0, 2, 1, 3]>(q2)
    k2 = Reshape(k, heads) k3 = Transpose<perm = [0, 2, 1, 3]>(k2) all_keys = Concat<axis = 2>(keys, k3)
    v2 = Reshape(v, heads) v3 = Transpose<perm = [0, 2, 1, 3]>(v2) all_values = Concat<axis = 2>(values, v3)
    kt = Transpose<perm = [0, 1, 3, 2]>(all_keys) ks = Mul(kt, quarter) s = MatMul(q3, ks)
    size = Shape<start = 1>(attention_mask) total = Squeeze(size) columns = Range(zero, total, step)
    rows = Transpose(position_ids) seen = LessOrEqual(columns, rows) m = Where(seen, s, hidden) p = Softmax(m)
    o = MatMul(p, all_values) o2 = Transpose<perm = [0, 2, 1, 3]>(o) a = Reshape(o2, flat)
    h = Add(x, a) scores = MatMul(h, wy) logits = Mul(scores, quarter)"""


def merged(body):
    """As Optimum joins the graphs for a first step and for later ones."""
    inner = re.sub(r"\b(logits|all_keys|all_values)\b", r"own_\1", body)
    outputs = "(float[?,?,?] own_logits, float[?,?,?,?] own_all_keys, float[?,?,?,?] own_all_values)"
    return f"""logits, all_keys, all_values = If(use_cache_branch) <
        then_branch = later () => {outputs} {{ {inner} }},
        else_branch = first () => {outputs} {{ {inner} }}>"""


BODIES = {"fused": FUSED, "spelled out": SPELLED_OUT, "merged": merged(SPELLED_OUT)}


def write_model(body, context=600, head="16"):
    signature = f"""(int64[b, n] input_ids, int64[b, t] attention_mask, int64[b, n] position_ids,
        bool[1] use_cache_branch, float[b, 2, p, {head}] keys, float[b, 2, p, {head}] values)
        => (float[b, n, 50] logits, float[b, 2, t, {head}] all_keys, float[b, 2, t, {head}] all_values)"""
    Path("model").mkdir(exist_ok=True)
    Path("model/model.onnx").write_bytes(from_text(signature, body, **WEIGHTS))
    Path("model/genai_config.json").write_text(
        json.dumps({"model": {"context_length": context, "decoder": {"head_size": 16}}})
    )
    return Path("model")


def logits_at_each_position(folder, tokens):
    nothing = np.zeros((1, 2, 0, 16), np.float32)
    ids = np.array([tokens])
    feed = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "position_ids": np.arange(len(tokens))[None],
    }
    feed |= {"use_cache_branch": np.array([False]), "keys": nothing, "values": nothing}
    return onnxruntime.InferenceSession(folder / "model.onnx").run(None, feed)[0][0]


TOKENS = RANDOM.integers(0, 50, 600).tolist()


@pytest.mark.parametrize("name", BODIES)
def test_steps_of_any_length_up_to_the_context(name):
    folder = write_model(BODIES[name], head="size" if name == "fused" else "16")
    expected = logits_at_each_position(folder, TOKENS)
    decoder = loopwright.Decoder(folder, threads=2)
    for ends in ([257, 258, 259, 262, 599, 600], [1, 2, 4, 5]):
        for end in ends:
            assert_close(decoder.step(TOKENS[decoder.length : end]), expected[end - 1], 1e-4)
        decoder.reset()


def test_a_cache_of_halves():
    folder = write_model(FUSED)
    expected = logits_at_each_position(folder, TOKENS[:9])
    model = onnx.load(folder / "model.onnx")
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and weight.name != "hidden":
            weight.CopyFrom(onnx.numpy_helper.from_array(np.float16(WEIGHTS[weight.name]), weight.name))
    for value in (*model.graph.input[-2:], *model.graph.output):
        value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    onnx.save(model, folder / "model.onnx")
    decoder = loopwright.Decoder(folder)
    for end in (5, 6, 9):
        assert_close(decoder.step(TOKENS[decoder.length : end]), expected[end - 1], 2e-2)


def test_a_branch_for_short_sequences_has_its_code():
    body = FUSED.replace(
        "logits = MatMul(h, wy)", "long = Greater(size, limit) limit = Constant<value_ints = [20]>()"
    )
    body += """ g = If(long) <then_branch = a () => (float[?,?,?] p) { p = Relu(h) },
        else_branch = b () => (float[?,?,?] r) { r = Neg(h) }> logits = MatMul(g, wy)"""
    folder = write_model(body)
    decoder = loopwright.Decoder(folder)
    for end in (5, 6, 20, 21, 30):
        assert_close(
            decoder.step(TOKENS[decoder.length : end]),
            logits_at_each_position(folder, TOKENS[:end])[-1],
            1e-4,
        )


def test_generating_leaves_every_token_in_the_decoder():
    folder = write_model(FUSED, context=24)
    decoder = loopwright.Decoder(folder / "model.onnx")
    new = decoder.generate(np.array([TOKENS[:5]]), 6)
    expected = logits_at_each_position(folder, TOKENS[:5] + new + [7])
    assert new == expected[4:10].argmax(1).tolist()
    assert_close(decoder.step(7), expected[-1], 1e-4)
    assert len(decoder.generate([3], 99)) == 24 - 13
    decoder.reset()
    assert decoder.generate(TOKENS[:5], 6, stop=[new[1]]) == new[: new.index(new[1]) + 1]


def test_a_refused_step_changes_nothing():
    folder = write_model(FUSED)
    decoder = loopwright.Decoder(folder, context=8)
    decoder.step(TOKENS[:5])
    for ids, cause in [
        ([1] * 4, "limit of 8"),
        ([50], "no token 50"),
        ([-1], "no token -1"),
        ([], "at least one"),
        ([[1], [2]], "one sequence"),
    ]:
        with pytest.raises(loopwright.Error, match=cause):
            decoder.step(ids)
    assert_close(decoder.step(TOKENS[5]), logits_at_each_position(folder, TOKENS[:6])[-1], 1e-4)


def test_models_that_do_not_fit_are_refused():
    with pytest.raises(loopwright.Error, match="from 4 to 600"):
        loopwright.Decoder(write_model(FUSED), context=601)
    changed = SPELLED_OUT.replace(
        "all_values = Concat<axis = 2>(values, v3)", "all_values = Concat<axis = 2>(v3, values)"
    )
    with pytest.raises(loopwright.Error, match='"all_values" is not just "values"'):
        loopwright.Decoder(write_model(changed))
    Path("other.onnx").write_bytes(from_text("(float[2] x) => (float[2] y)", "y = Relu(x)"))
    with pytest.raises(loopwright.Error, match="output named logits"):
        loopwright.Decoder("other.onnx")


class Sequence(ctypes.Structure):
    _fields_ = (("cache", ctypes.c_void_p), ("length", ctypes.c_int64))


def test_an_exported_decoder():
    folder = write_model(FUSED)
    room = json_of("compile", folder, "--decoder", "--context", "300", "-o", "libchat.so")["workspace_bytes"]
    cache_bytes = int(re.search(r"CACHE_BYTES \(\(size_t\)(\d+)", Path("libchat.h").read_text())[1])
    cache, workspace = np.full(cache_bytes, 255, np.uint8), ctypes.create_string_buffer(room)
    library, sequence = ctypes.CDLL(Path("libchat.so").resolve()), Sequence(cache.ctypes.data, 0)
    expected, logits = logits_at_each_position(folder, TOKENS[:300]), np.zeros(50, np.float32)

    def step_to(end):
        tokens = np.int64(TOKENS[sequence.length : end])
        return library.chat_step(
            ctypes.byref(sequence), tokens.ctypes, ctypes.c_int64(len(tokens)), logits.ctypes, workspace, None
        )

    for end in (280, 281, 300):
        assert step_to(end) == 0
        assert_close(logits, expected[end - 1], 1e-4)
    assert (step_to(301), sequence.length) == (4, 300)
