"""Models whose sizes or steps depend on data."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import loopwright
from command import error_of, text_of
from onnx_graphs import assert_close, from_text, integers, noise, session_that_matches

FROM_DATA = {
    "nonzero": "m = Greater(x, zero) i = NonZero(m) t = Transpose(i) g = GatherND(x, t) y = Sqrt(g)",
    "compress": "m = Greater(x, zero) c = Compress(x, m) y = Softmax(c)",
    "unique": "r = Round(x) u, i, back, n = Unique(r) f = Cast<to = 1>(n) y = Mul(u, f)",
    "range": "n = ArgMax<keepdims = 0>(x) r = Range(start, n, step) y = Gather(x, r)",
    "slice": "n = ArgMax(x) s = Slice(x, first, n) y = Tanh(s)",
    "best": "a = ArgMax(x) k = Add(a, step) y, i = TopK(x, k)",
    "reshape": "n = ArgMax(x) s = Slice(x, first, n) z = Concat<axis = 0>(ones, n)"
    " r = Reshape<allowzero = 1>(s, z) y = Squeeze(r, first)",
}
NUMBERS = {
    "zero": np.float32(0),
    "start": np.int64(0),
    "step": np.int64(1),
    "first": integers(0),
    "ones": integers(1),
}


@pytest.mark.parametrize("name", FROM_DATA)
def test_sizes_from_data_need_no_code_of_their_own(name):
    model = from_text("(float[60] x) => (float[?] y)", FROM_DATA[name], **NUMBERS)
    feeds = [{"x": noise(60, seed=seed) * (1 + seed) + seed / 3} for seed in range(20)]
    early = session_that_matches(model, feeds[:2]).compilations
    assert session_that_matches(model, feeds).compilations <= early + 1
    session_that_matches(model, [feeds[0], {"x": np.full(60, -1, np.float32)}])


@pytest.mark.parametrize("centred", [0, 1])
def test_suppression_feeds_a_gather(centred):
    model = from_text(
        "(float[1, n, 4] boxes, float[1, 3, n] scores) => (int64[?, 3] kept, float[1, ?, 4] y)",
        f"kept = NonMaxSuppression<center_point_box = {centred}>(boxes, scores, most, overlap, least)"
        " which = Gather<axis = 1>(kept, two) y = Gather<axis = 1>(boxes, which)",
        most=integers(9),
        overlap=np.float32([0.2]),
        least=np.float32([0.5]),
        two=np.int64(2),
    )
    session_that_matches(
        model, [{"boxes": abs(noise(1, n, 4, seed=n)), "scores": noise(1, 3, n)} for n in (40, 1, 70, 13)]
    )


BRANCHES = from_text(
    "(float[n] x) => (float[?] y)",
    """s = ReduceSum<keepdims = 0>(x) c = Greater(s, zero)
    y = If(c) <then_branch = t () => (float[?] a) { a = Concat<axis = 0>(x, x) },
               else_branch = e () => (float[?] b) { b = Neg(x) }>""",
    zero=np.float32(0),
)


def test_branches_on_data_may_differ_in_shape():
    session_that_matches(BRANCHES, [{"x": noise(n, seed=n)} for n in range(1, 12)])


def test_threads_take_their_own_branches():
    session = loopwright.InferenceSession(BRANCHES)
    inputs = [np.full(n % 7 + 1, (-1) ** n, np.float32) for n in range(100)]
    with ThreadPoolExecutor(4) as pool:
        for x, [y] in zip(inputs, pool.map(lambda x: session.run(None, {"x": x}), inputs), strict=True):
            assert_close(y, np.tile(x, 2) if x[0] > 0 else -x)


def test_a_loop_carries_values_that_grow_and_stacks_others():
    model = from_text(
        "(int64 count, float[3] x) => (float[?] all, float[3] last, float[?, 3] each)",
        """all, last, each = Loop(count, yes, x, x) <body = b (int64 i, bool c, float[?] a, float[3] v)
            => (bool go, float[?] longer, float[3] next, float[3] kept) {
            next = Add(v, x) longer = Concat<axis = 0>(a, next) kept = Mul(next, next)
            top = ReduceMax<keepdims = 0>(next) go = Less(top, limit) }>""",
        yes=np.True_,
        limit=np.float32(40),
    )
    feeds = [{"count": np.array(count), "x": np.float32([1, 2, 0.5])} for count in (3, 1, 0, 99, 7)]
    assert session_that_matches(model, feeds).compilations <= 3


def test_a_loop_without_a_bound_is_stopped():
    model = from_text(
        "(bool go) => (bool y)",
        'y = Loop("", go, go) <body = b (int64 i, bool c, bool v) => (bool d, bool w)'
        " { d = Identity(c) w = Identity(v) }>",
    )
    with pytest.raises(loopwright.Error, match="1000000"):
        loopwright.InferenceSession(model).run(None, {"go": np.array(True)})


def test_a_scan_in_both_directions():
    model = from_text(
        "(float[4] h, float[n, 4] x) => (float[4] last, float[4, n] y)",
        """last, y = Scan<num_scan_inputs = 2, scan_input_directions = [0, 1], scan_output_axes = [1],
            body = b (float[4] s, float[4] a, float[4] c) => (float[4] t, float[4] o) {
            m = MatMul(s, w) p = Sum(m, a) t = Tanh(p) o = Mul(t, c) }>(h, x, x)""",
        w=noise(4, 4),
    )
    feeds = [{"h": noise(4), "x": noise(n, 4, seed=n)} for n in (5, 1, 30)]
    assert session_that_matches(model, feeds).compilations == 1


def test_sequences_go_in_and_out():
    model = from_text(
        "(seq(float[?]) parts, float[n] x) => (seq(float[?]) longer, float[?] y)",
        "e = Exp(x) longer = SequenceInsert(parts, e) y = ConcatFromSequence<axis = 0>(longer)",
    )
    session_that_matches(model, [{"parts": [noise(k) for k in range(1, n)], "x": noise(n)} for n in (2, 4)])


def test_a_fixed_value_makes_one_graph_of_branches(tmp_path):
    model = tmp_path / "branches.onnx"
    model.write_bytes(
        from_text(
            "(float[4] x, int64 rate) => (float[4] y)",
            """c = Equal(rate, usual) y = If(c) <then_branch = t () => (float[4] a) { a = Exp(x) },
                                                 else_branch = e () => (float[4] b) { b = Neg(x) }>""",
            usual=np.int64(16000),
        )
    )
    session = loopwright.InferenceSession(model, values={"rate": 8000})
    assert [each.name for each in session.get_inputs()] == ["x"]
    assert_close(session.run(None, {"x": noise(4)})[0], -noise(4))
    assert "exp" in text_of("show", model, "--value", "rate=16000").lower()
    assert "fix it with --value" in error_of("compile", model, "-o", "libnet.so")
    text_of("compile", model, "--value", "rate=16000", "-o", "libnet.so")


COUNTING = """total, numbers = Loop(count, "", x) <body = b (int64 i, bool c, float v) => (go, next, number) {
    next = Add(v, v) go = Less(next, limit) number = Identity(i) }>"""


@pytest.mark.parametrize(("count", "iterations"), [(10, 3), (2, 2), (0, 0)])
def test_a_body_without_types_ends_a_loop_without_a_condition(count, iterations):
    model = from_text(
        "(int64 count, float x) => (float total, int64[?] numbers)", COUNTING, limit=np.float32(8)
    )
    feed = {"count": np.array(count), "x": np.array(1, np.float32)}
    total, numbers = loopwright.InferenceSession(model).run(None, feed)
    assert total == 2**iterations
    np.testing.assert_array_equal(numbers, np.arange(iterations), strict=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_draw_their_own_random_numbers():
    session = loopwright.InferenceSession(
        from_text("(float[8] x) => (float[8] y)", "y = RandomUniformLike(x)")
    )
    context = multiprocessing.get_context("fork")
    draws = context.SimpleQueue()
    for _ in range(2):
        worker = context.Process(target=lambda: draws.put(session.run(None, {"x": noise(8)})[0]))
        worker.start()
        worker.join()
        assert worker.exitcode == 0
    assert not np.array_equal(draws.get(), draws.get())
