"""Shapes that change on every call."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import parser

import loopwright
from onnx_graphs import assert_close, integers, noise

WEIGHTS = {
    "w": noise(24, 24, seed=1) / 4,
    "table": noise(200, 24, seed=2),
    "gain": noise(24, seed=3),
    "triangle": np.tril(np.ones((200, 200), np.float32)),
    **{f"i{n}".replace("-", "_"): integers(n) for n in (-1, 0, 1, 2, 3, 8, 24)},
    **{f"s{n}".replace("-", "_"): np.int64(n) for n in (-1, 0, 1)},
}
SIZES = [(2, 5), (3, 9), (4, 7), (1, 1), (8, 128), (5, 33), (2, 64), (1, 97), (7, 6), (3, 31)]


def parse(signature, body):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["" : 23]> g {signature} {{ {body} }}')
    used = {name for each in model.graph.node for name in each.input}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(WEIGHTS[name]), name) for name in used & set(WEIGHTS)
    )
    return model.SerializeToString()


def compilations_for(model, feeds):
    ours, theirs = loopwright.InferenceSession(model, threads=2), onnxruntime.InferenceSession(model)
    for feed in feeds:
        for actual, expected in zip(ours.run(None, feed), theirs.run(None, feed), strict=True):
            assert_close(actual, expected, 2e-4)
    return ours.compilations


def of_x(body, rank=3):
    return parse(f"(float[b, n, 24] x) => (float[{','.join('?' * rank)}] y)", body)


LENGTH = "n = Shape<start = 1, end = 2>(x)"
HEADS = "s = Concat<axis = 0>(i0, i0, i3, i8) r = Reshape(x, s) q = Transpose<perm = [0, 2, 1, 3]>(r)"
STAYING_OPEN = {
    "product": (3, "a = MatMul(x, w) b = Add(a, gain) y = Gelu(b)"),
    "normalisation": (3, "a = MatMul(x, w) y = LayerNormalization(a, gain)"),
    "mean": (3, "y = ReduceMean(x, i1)"),
    "largest": (3, "a = Abs(x) b = Neg(a) y = ReduceMax(b)"),
    "position": (3, "a = ArgMax<axis = 1>(x) y = Cast<to = 1>(a)"),
    "softmax": (3, "y = Softmax<axis = 1>(x)"),
    "running sum": (3, "y = CumSum(x, s1)"),
    "gram": (3, "t = Transpose<perm = [0, 2, 1]>(x) y = MatMul(t, x)"),
    "attention": (
        4,
        f"{HEADS} k = Transpose<perm = [0, 1, 3, 2]>(q) a = MatMul(q, k) p = Softmax(a) y = MatMul(p, q)",
    ),
    "causal attention": (3, "y = Attention<is_causal = 1, q_num_heads = 3, kv_num_heads = 3>(x, x, x)"),
    "rows": (
        3,
        "s = Concat<axis = 0>(i_1, i24) r = Reshape(x, s) a = MatMul(r, w) z = Shape(x) y = Reshape(a, z)",
    ),
    "flat": (2, "y = Flatten<axis = 2>(x)"),
    "positions": (3, f"{LENGTH} m = Squeeze(n) r = Range(s0, m, s1) e = Gather(table, r) y = Add(x, e)"),
    "sliced table": (3, f"{LENGTH} e = Slice(table, i0, n) y = Add(x, e)"),
    "sliced mask": (3, f"{LENGTH} a = Slice(triangle, i0, n, i0) m = Slice(a, i0, n, i1) y = MatMul(m, x)"),
    "last": (2, "y = Gather<axis = 1>(x, s_1)"),
    "last by slice": (3, f"{LENGTH} y = Slice(x, i_1, n, i1)"),
    "doubled": (3, "a = Neg(x) y = Concat<axis = 1>(x, a)"),
    "length as a number": (3, f"{LENGTH} f = Cast<to = 1>(n) a = MatMul(x, w) y = Div(a, f)"),
    "ones": (
        3,
        "s = Shape(x) o = ConstantOfShape<value = float[1] {2}>(s) a = ReduceSum(o, i1) y = Expand(a, s)",
    ),
}


@pytest.mark.parametrize("name", STAYING_OPEN)
def test_the_third_new_shape_is_the_last_to_compile(name):
    rank, body = STAYING_OPEN[name]
    sizes = [(3, 20), (2, 9), (4, 12), *SIZES]
    assert compilations_for(of_x(body, rank), [{"x": noise(b, n, 24)} for b, n in sizes]) == 3


@pytest.mark.parametrize(
    "body",
    [
        "p = Constant<value = int64[6] {0, 1, 0, 0, 2, 0}>() y = Pad(x, p)",
        "e = Constant<value = int64[1] {-999}>() y = Slice(x, i_1, e, i1, i_1)",
        "y = Slice(x, i0, i8, i1)",
        "y = AveragePool<kernel_shape = [2]>(x)",
        "r = Constant<value = int64[3] {1, 2, 1}>() y = Tile(x, r)",
    ],
)
def test_what_may_need_fixed_sizes_is_right_all_the_same(body):
    compilations_for(of_x(body), [{"x": noise(b, n, 24)} for b, n in SIZES[:7]])


def test_a_cache_and_its_mask_grow_together():
    model = parse(
        "(float[1, 3, 1, 8] q, float[1, 3, p, 8] past, bool[1, t] mask)"
        " => (float[?,?,?,?] y, float[?,?,?,?] k)",
        "y, k, v = Attention(q, q, q, mask, past, past)",
    )
    feeds = [
        {"q": noise(1, 3, 1, 8, seed=p), "past": noise(1, 3, p, 8), "mask": np.arange(p + 1)[None] % 3 != 1}
        for p in range(140)
    ]
    assert compilations_for(model, feeds[:100]) == 3
    assert compilations_for(model, feeds) == 4


def test_what_lay_beyond_a_size_fails_no_check():
    model = parse("(int64[1, n] ids) => (float[?,?,?] y)", "a = CumSum(ids, s1) y = Gather(table, a)")
    session = loopwright.InferenceSession(model)
    for length in (3, 9, 5):
        session.run(None, {"ids": np.ones((1, length), np.int64)})
    with pytest.raises(loopwright.Error, match="index 200 is out of range"):
        session.run(None, {"ids": np.full((1, 20), 10)})
    assert_close(session.run(None, {"ids": np.full((1, 19), 10)})[0], WEIGHTS["table"][None, 10::10])
    assert session.compilations == 3


def test_a_shape_that_recurs_gets_code_of_its_own():
    model = of_x(STAYING_OPEN["product"][1])
    changing = [{"x": noise(1, n, 24)} for n in (3, 9, 5, 6)]
    assert compilations_for(model, changing + changing[-1:] * 2) == 3
    assert compilations_for(model, changing + changing[-1:] * 9) == 4


def test_shapes_that_the_model_forbids_are_refused_in_a_range_too():
    session = loopwright.InferenceSession(parse("(float[n] a, float[n] b) => (float[n] y)", "y = Add(a, b)"))
    for n in (3, 9, 5):
        session.run(None, {"a": noise(n), "b": noise(n)})
    with pytest.raises(loopwright.Error, match=r"the shapes \[4\] and \[6\] do not broadcast"):
        session.run(None, {"a": noise(4), "b": noise(6)})


def test_many_threads_with_their_own_sizes():
    model = of_x(STAYING_OPEN["causal attention"][1])
    ours, theirs = loopwright.InferenceSession(model), onnxruntime.InferenceSession(model)
    feeds = [{"x": noise(1, n % 50 + 1, 24, seed=n)} for n in range(0, 1400, 7)]
    with ThreadPoolExecutor(6) as pool:
        for feed, [y] in zip(feeds, pool.map(lambda feed: ours.run(None, feed), feeds), strict=True):
            assert_close(y, theirs.run(None, feed)[0], 2e-4)


def test_a_range_is_not_taken_if_its_room_would_dwarf_the_arrays():
    def compilations_at_rank(rank):
        dimensions = ", ".join("abcde"[:rank])
        model = parse(f"(float[{dimensions}] x) => (float[{dimensions}] y)", "y = Relu(x)")
        return compilations_for(model, [{"x": noise(*[n] * rank)} for n in (2, 3, 4, 6)])

    # The range of the third call holds the fourth, unless it would need room for 8 x 128^4 elements.
    assert compilations_at_rank(2) == 3
    assert compilations_at_rank(5) == 4


def test_a_size_that_is_recovered_from_a_product_stays_open():
    body = (
        "s = Shape(x) b = Gather(s, s0) n = Gather(s, s1) k = Mul(b, n) d = Div(k, b) r = Range(s0, d, s1)"
        " f = Cast<to = 1>(r) y = Add(x, f)"
    )
    model = parse("(float[b, n] x) => (float[?,?] y)", body)
    assert compilations_for(model, [{"x": noise(*size)} for size in SIZES]) == 3
