"""The fused operators of ONNX Runtime's own domain, beside their makers' results."""

import numpy as np
import pytest

from onnx_graphs import from_text, noise, session_that_matches

WEIGHTS = {
    "bias": noise(16, seed=1),
    "gain": noise(16, seed=2),
    "w": noise(16, 16, seed=3) / 4,
    "qkv": noise(16, 48, seed=4) / 4,
    "qkv_bias": noise(48, seed=5),
    "words": noise(50, 16, seed=6),
    "places": noise(40, 16, seed=7),
}
CASES = {
    "BiasGelu": "y = com.microsoft.BiasGelu(x, bias)",
    "FastGelu": "y = com.microsoft.FastGelu(x, bias)",
    "QuickGelu": "y = com.microsoft.QuickGelu(x)",
    "FusedMatMul": "y = com.microsoft.FusedMatMul<alpha = 0.5, transB = 1>(x, x)",
    "SkipLayerNormalization": """
        s = Tanh(x)
        a, "", "", t = com.microsoft.SkipLayerNormalization(x, s, gain, bias, bias)
        y = Add(a, t)""",
    "EmbedLayerNormalization": """
        y, m = com.microsoft.EmbedLayerNormalization(ids, "", words, places, "", gain, bias, mask)""",
    "Attention": "y = com.microsoft.Attention<num_heads = 2>(x, qkv, qkv_bias, mask)",
    "causal Attention": """
        y = com.microsoft.Attention<num_heads = 4, unidirectional = 1>(x, qkv, qkv_bias, ends)""",
    "MultiHeadAttention": """
        k = MatMul(x, w)
        y = com.microsoft.MultiHeadAttention<num_heads = 2>(x, k, x, qkv_bias, mask)""",
}


@pytest.mark.parametrize("name", CASES)
def test_at_changing_sizes(name):
    model = from_text(
        "(float[b, n, 16] x, int32[b, n] ids, int32[b, n] mask, int32[b] ends) => (float[?,?,?] y)",
        CASES[name],
        **WEIGHTS,
    )

    def feed(b, n):
        ends = np.maximum(n - np.arange(b, dtype=np.int32), 1)
        ids = np.arange(b * n, dtype=np.int32).reshape(b, n) % 50
        return {
            "x": noise(b, n, 16),
            "ids": ids,
            "mask": np.int32(np.arange(n) < ends[:, None]),
            "ends": ends,
        }

    assert session_that_matches(model, [feed(2, 5), feed(3, 9), feed(1, 33), feed(4, 2)]).compilations == 2


@pytest.mark.parametrize("activation", ['"Relu"', '"Clip", activation_params = [-1.0, 0.5]'])
def test_a_convolution_with_its_activation(activation):
    model = from_text(
        "(float[1, 3, 9, 9] x) => (float[?,?,?,?] y)",
        f"y = com.microsoft.FusedConv<activation = {activation}>(x, w, bias)",
        w=noise(16, 3, 3, 3),
        bias=WEIGHTS["bias"],
    )
    session_that_matches(model, [{"x": noise(1, 3, 9, 9)}])


def test_the_last_causal_query_sees_every_key():
    model = from_text(
        "(float[1, m, 16] q, float[1, n, 16] k) => (float[?,?,?] y)",
        "y = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(q, k, k)",
    )
    lengths = [(1, 3), (2, 4), (5, 5), (3, 9), (1, 7)]
    session_that_matches(model, [{"q": noise(1, m, 16), "k": noise(1, n, 16)} for m, n in lengths])
