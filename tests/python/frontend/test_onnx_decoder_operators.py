"""ONNX Runtime's operators for language models, beside ONNX Runtime."""

import numpy as np
import pytest

import loopwright
from onnx_graphs import assert_close, from_text, noise, session_that_matches

ANGLES = np.arange(64)[:, None] * 0.7 ** np.arange(8)
TABLES = {"cos": np.float32(np.cos(ANGLES)), "sin": np.float32(np.sin(ANGLES))}
WEIGHTS = {**TABLES, "sinks": noise(4), "gain": noise(16)}

ATTENTION = {
    "plain": ("", ""),
    "rotated": (", do_rotary = 1", ", cos, sin"),
    "interleaved": (", do_rotary = 1, rotary_interleaved = 1, scale = 0.3", ", cos, sin"),
    "with positions": (", do_rotary = 1", ", cos, sin, positions"),
    "in a window": (", local_window_size = 3", ""),
    "capped": (", softcap = 1.5", ""),
    "with a bias": ("", ', "", "", "", bias'),
    "with sinks": ("", ', "", "", "", "", sinks'),
    "smooth": (", smooth_softmax = 1", ""),
}


def attention(attributes="", inputs="", is_packed=False):
    return from_text(
        """(float[b, n, 64] q, float[b, n, 32] k, float[b, n, 32] v,
            float[b, 2, p, 16] keys, float[b, 2, p, 16] values,
            int32[b] lengths, int32 total, int64[b, n] positions, float[b, 1, n, t] bias)
           => (float[?,?,?] y, float[?,?,?,?] all_keys, float[?,?,?,?] all_values)""",
        f"""x = Concat<axis = 2>(q, k, v)
            y, all_keys, all_values =
            com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2{attributes}>(
                {'x, "", ""' if is_packed else "q, k, v"}, keys, values, lengths, total{inputs})""",
        **WEIGHTS,
    )


def feed(batch, count, past):
    sizes = {
        "q": (count, 64),
        "k": (count, 32),
        "v": (count, 32),
        "keys": (2, past, 16),
        "values": (2, past, 16),
    }
    random = np.random.default_rng(past)
    return {
        **{name: random.standard_normal((batch, *shape), np.float32) for name, shape in sizes.items()},
        "lengths": np.full(batch, past + count - 1, np.int32),
        "total": np.array(past + count, np.int32),
        "positions": np.tile(np.arange(count) + past + 2, (batch, 1)),
        "bias": noise(batch, 1, count, past + count),
    }


@pytest.mark.parametrize("name", ATTENTION)
def test_grouped_attention(name):
    model = attention(*ATTENTION[name], is_packed=name in ("rotated", "capped"))
    session_that_matches(model, [feed(2, 5, 0), feed(2, 1, 5), feed(1, 4, 9), feed(3, 1, 20)])


def test_the_past_follows_from_the_lengths_and_not_from_the_buffer():
    model = attention(*ATTENTION["rotated"])
    session = loopwright.InferenceSession(model)
    both = feed(2, 1, 12) | {"lengths": np.int32([3, 7]), "total": np.array(8, np.int32)}
    both["keys"][0, :, 4:] = both["values"][0, :, 4:] = np.nan
    [y, *_] = session.run(None, both)
    for member, past in enumerate([3, 7]):
        alone = feed(1, 1, past) | {name: both[name][member : member + 1] for name in "qkv"}
        alone |= {name: both[name][member : member + 1, :, :past] for name in ("keys", "values")}
        assert_close(y[member], session_that_matches(model, [alone]).run(None, alone)[0][0])


def test_padding_is_hidden_from_queries_that_are_not_causal():
    model, padded = attention(", causal = 0"), feed(2, 5, 0) | {"lengths": np.int32([2, 4])}
    short = feed(1, 3, 0) | {name: padded[name][:1, :3] for name in "qkv"}
    session = session_that_matches(model, [short])
    assert_close(session.run(None, padded)[0][0, :3], session.run(None, short)[0][0])


def test_a_state_that_another_update_reads_is_not_overwritten_first():
    body = "c = TensorScatter(a, r, at) old = Gather<axis = 1>(a, at) d = TensorScatter(b, old, at)"
    signature = "(float[1, 4, 2] a, float[1, 4, 2] b, float[1, 1, 2] r, int64[1] at) => (c, d)"
    session = loopwright.InferenceSession(from_text(signature, body, opset=24))
    inputs = {"a": noise(1, 4, 2), "b": noise(1, 4, 2) + 5, "r": noise(1, 1, 2) + 9, "at": np.int64([2])}
    expected, binding = session.run(None, inputs), session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for output, name in ("ca", "db"):
        binding.bind_ortvalue_output(output, loopwright.OrtValue.ortvalue_from_numpy(inputs[name]))
    session.run_with_iobinding(binding)
    np.testing.assert_equal([inputs["a"], inputs["b"]], expected)


def test_a_length_beyond_the_total_fails_the_run():
    with pytest.raises(loopwright.Error, match="out of range"):
        loopwright.InferenceSession(attention()).run(None, feed(1, 1, 4) | {"lengths": np.int32([9])})


def test_a_binding_to_a_shared_buffer_writes_only_the_new_rows():
    model = attention(*ATTENTION["rotated"])
    session, plain = loopwright.InferenceSession(model), loopwright.InferenceSession(model)
    buffers = {name: np.full((2, 2, 40, 16), np.nan, np.float32) for name in ("keys", "values")}
    past = 0
    for count in (5, 1, 1, 3, 1):
        inputs = feed(2, count, past) | {name: buffer[:, :, :past].copy() for name, buffer in buffers.items()}
        expected = plain.run(None, inputs)
        binding = session.io_binding()
        for name, array in (inputs | buffers).items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("y")
        for name, buffer in buffers.items():
            binding.bind_ortvalue_output(f"all_{name}", loopwright.OrtValue.ortvalue_from_numpy(buffer))
        session.run_with_iobinding(binding)
        past += count
        assert_close(binding.get_outputs()[0].numpy(), expected[0])
        for buffer, present in zip(buffers.values(), expected[1:], strict=True):
            assert_close(buffer[:, :, :past], present)
            assert np.isnan(buffer[:, :, past:]).all()


@pytest.mark.parametrize(
    "body",
    [
        "next = TensorScatter(state, rows, starts) y = Relu(next)",
        "next = TensorScatter(state, rows, starts) y = Add(next, state)",
        "next = Add(state, rows) y = Mul(next, state)",
    ],
)
def test_any_output_may_be_bound_to_an_input(body):
    signature = "(float[2, 6, 4] state, float[2, 1, 4] rows, int64[2] starts) => (next, y)"
    session = loopwright.InferenceSession(from_text(signature, body, opset=24))
    inputs = {"state": noise(2, 6, 4), "rows": noise(2, 1, 4) + 3, "starts": np.int64([5, 2])}
    expected = session.run(None, inputs)
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    binding.bind_ortvalue_output("next", loopwright.OrtValue.ortvalue_from_numpy(inputs["state"]))
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    np.testing.assert_equal([inputs["state"], binding.get_outputs()[1].numpy()], expected)


@pytest.mark.parametrize(
    ("shape", "positions", "attributes"),
    [
        ((2, 5, 32), [3], "interleaved = 0"),
        ((2, 3, 5, 16), [[1, 5, 2, 0, 9]] * 2, "interleaved = 1"),
        ((1, 5, 48), [[4, 5, 6, 7, 8]], "num_heads = 2, rotary_embedding_dim = 16"),
    ],
)
def test_rotation(shape, positions, attributes):
    node = f"y = com.microsoft.RotaryEmbedding<{attributes}>(x, at, cos, sin)"
    model = from_text(
        f"(float{list(shape)} x, int64{list(np.shape(positions))} at) => (float{list(shape)} y)",
        node,
        **TABLES,
    )
    session_that_matches(model, [{"x": noise(*shape), "at": np.int64(positions)}])


@pytest.mark.parametrize(
    "body",
    [
        "y = SimplifiedLayerNormalization(x, gain)",
        'a, "", "", b = com.microsoft.SkipSimplifiedLayerNormalization(x, x, gain) y = Add(a, b)',
        "y = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.1>(x, x, gain, gain)",
    ],
)
def test_simplified_normalisations(body):
    model = from_text("(float[2, 3, 16] x) => (float[2, 3, 16] y)", body, gain=noise(16))
    # Small enough for the default epsilon to matter.
    session_that_matches(model, [{"x": noise(2, 3, 16) * scale} for scale in np.float32([1, 1e-3])])
