"""Shapes that change on every call."""

import ctypes
import mmap
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import parser

import loopwright
from onnx_graphs import assert_close, from_text, integers, noise

WEIGHTS = {
    "w": noise(24, 24, seed=1) / 4,
    "table": noise(200, 24, seed=2),
    "gain": noise(24, seed=3),
    "gates": noise(2, 24, 24, seed=4) / 4,
    "feedback": noise(2, 24, 6, seed=5) / 4,
    "gru_feedback": noise(2, 24, 8, seed=5) / 4,
    "filters": noise(32, 32, 3, 3, seed=6) / 16,
    "depthwise": noise(32, 1, 5, 5, seed=7) / 4,
    "scales": np.float32([1, 1, 2, 2]),
    "pads": integers(0, 0, 1, 2, 0, 0, 2, 1),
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
    ours.finish_compiling()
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
    "pad": (3, "p = Constant<value = int64[6] {0, 1, 0, 0, 2, 0}>() y = Pad(x, p)"),
    "pad by edges": (3, 'p = Constant<value = int64[6] {0, 1, 0, 0, 2, 0}>() y = Pad<mode = "edge">(x, p)'),
    "reversed": (3, "e = Constant<value = int64[1] {-99999}>() y = Slice(x, i_1, e, i1, i_1)"),
    "first few": (3, "y = Slice(x, i0, i8, i1)"),
    "tiled": (3, "r = Constant<value = int64[3] {1, 2, 1}>() y = Tile(x, r)"),
    "split": (3, "a = Concat<axis = 1>(x, x) b, c = Split<axis = 1, num_outputs = 2>(a) y = Mul(b, c)"),
    "best": (3, "y, i = TopK<axis = 1>(x, i1)"),
    "scatter": (3, "a = ArgMax<axis = 1>(x) u = ReduceMin(x, i1) y = ScatterElements<axis = 1>(x, a, u)"),
    "lstm": (4, 'y = LSTM<hidden_size = 6, direction = "bidirectional">(x, gates, feedback)'),
    "gru": (3, 'o, y = GRU<hidden_size = 8, direction = "bidirectional">(x, gates, gru_feedback)'),
    "ones": (
        3,
        "s = Shape(x) o = ConstantOfShape<value = float[1] {2}>(s) a = ReduceSum(o, i1) y = Expand(a, s)",
    ),
}


@pytest.mark.parametrize("name", STAYING_OPEN)
def test_the_second_shape_is_the_last_to_compile(name):
    rank, body = STAYING_OPEN[name]
    sizes = [(3, 20), (2, 9), (4, 12), *SIZES]
    assert compilations_for(of_x(body, rank), [{"x": noise(b, n, 24)} for b, n in sizes]) == 2


WINDOWS = {
    "winograd": "a = Conv<pads = [1, 1, 1, 1]>(x, filters) r = Relu(a) y = Conv(r, filters)",
    "strided": 'y = Conv<strides = [2, 2], auto_pad = "SAME_UPPER">(x, filters)',
    "depthwise": "y = Conv<group = 32, pads = [2, 2, 2, 2]>(x, depthwise)",
    "transposed": "y = ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1]>(x, filters)",
    "largest": "y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(x)",
    "average": "y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)",
    "global": "g = GlobalAveragePool(x) y = Mul(x, g)",
    "nearest": 'y = Resize(x, "", scales)',
    "linear": 'y = Resize<mode = "linear">(x, "", scales)',
    "reflected": 'y = Pad<mode = "reflect">(x, pads)',
}


def before_a_hole(array):
    """A copy whose last byte is followed by a page that cannot be read."""
    end = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + end), mmap.PAGESIZE, 0) == 0
    copy = memory[end - array.nbytes : end].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.mark.parametrize("name", WINDOWS)
def test_images_of_any_size_ignore_what_an_earlier_one_left(name):
    model = parse("(float[b, 32, h, w] x) => (float[?,?,?,?] y)", WINDOWS[name])
    ours, theirs = loopwright.InferenceSession(model, threads=2), onnxruntime.InferenceSession(model)
    for shape in [(1, 32, 20, 24), (2, 32, 26, 31), (3, 32, 45, 50)]:
        ours.run(None, {"x": np.full(shape, np.nan, np.float32)})
    for b, h, w in [(1, 4, 4), (2, 7, 41), (1, 33, 5), (3, 16, 16), (1, 44, 49)]:
        feed = {"x": before_a_hole(noise(b, 32, h, w))}
        assert_close(ours.run(None, feed)[0], theirs.run(None, feed)[0], 2e-4)
    assert ours.compilations == 1


def test_no_call_waits_within_declared_ranges():
    model = of_x(STAYING_OPEN["attention"][1], 4)
    ours = loopwright.InferenceSession(model, dims={"b": (1, 8), "n": (1, 30, 128)})
    assert ours.compilations == 1
    for b, n in SIZES:
        feed = {"x": before_a_hole(noise(b, n, 24))}
        assert_close(ours.run(None, feed)[0], onnxruntime.InferenceSession(model).run(None, feed)[0], 2e-4)
    assert ours.compilations == 1


def test_a_range_that_the_model_forbids_names_the_node():
    with pytest.raises(loopwright.Error, match=r"MatMul node .* needs n to be one fixed size"):
        loopwright.InferenceSession(
            parse("(float[2, n] x) => (float[?,?] y)", "y = MatMul(x, w)"), dims={"n": (1, 24, 99)}
        )


LEAVING_WHILE_COMPILING = """
import os, numpy as np, loopwright
session = loopwright.InferenceSession("model.onnx")
feeds = [{"x": np.ones((1, 32, n, n), np.float32)} for n in (8, 9, 12, 12, 12, 12)]
expected = [session.run(None, feed)[0] for feed in feeds][-1]
child = os.fork()
for _ in range(1 if child else 6):
    np.testing.assert_allclose(session.run(None, feeds[-1])[0], expected, atol=1e-4)
if child:
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_fork_and_an_exit_are_safe_while_code_is_being_made(monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_CODE_CACHE", "off")
    Path("model.onnx").write_bytes(parse("(float[1, 32, h, w] x) => (float[?,?,?,?] y)", WINDOWS["winograd"]))
    assert subprocess.run([sys.executable, "-c", LEAVING_WHILE_COMPILING], timeout=100).returncode == 0


# The range comes from the code cache, so that the background is the first to use LLVM.
LEAVING_A_SERVER = """
import sys, threading, time, numpy as np, loopwright
session = loopwright.InferenceSession("model.onnx", dims={"h": (1, 99), "w": (1, 99)})
threading.Thread(target=lambda kept=session: time.sleep(99), daemon=True).start()
for _ in range(4):
    session.run(None, {"x": np.ones((1, 32, 20, int(sys.argv[1])), np.float32)})
time.sleep(int(sys.argv[1]) / 1000)
"""


def test_an_exit_is_safe_while_a_thread_keeps_the_session():
    Path("model.onnx").write_bytes(parse("(float[1, 32, h, w] x) => (float[?,?,?,?] y)", WINDOWS["winograd"]))
    for width in (10, 30, 60, 90):
        subprocess.run([sys.executable, "-c", LEAVING_A_SERVER, str(width)], timeout=100, check=True)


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
    assert compilations_for(model, feeds) == 2


def test_single_steps_after_a_prompt_get_code_of_their_own_at_once():
    model = parse(
        "(float[1, 3, n, 8] q, float[1, 3, p, 8] past) => (float[?,?,?,?] y, float[?,?,?,?] k)",
        'y, k, v = Attention(q, q, q, "", past, past)',
    )
    sizes = [(7, 0), *((1, p) for p in range(7, 40)), (20, 0), (1, 20), (3, 21), (1, 24)]
    feeds = [{"q": noise(1, 3, n, 8, seed=p), "past": noise(1, 3, p, 8)} for n, p in sizes]
    assert compilations_for(model, feeds[:2]) == compilations_for(model, feeds) == 3


def test_what_lay_beyond_a_size_fails_no_check():
    model = parse("(int64[1, n] ids) => (float[?,?,?] y)", "a = CumSum(ids, s1) y = Gather(table, a)")
    session = loopwright.InferenceSession(model)
    for length in (3, 9, 5):
        session.run(None, {"ids": np.ones((1, length), np.int64)})
    with pytest.raises(loopwright.Error, match="index 200 is out of range"):
        session.run(None, {"ids": np.full((1, 20), 10)})
    assert_close(session.run(None, {"ids": np.full((1, 19), 10)})[0], WEIGHTS["table"][None, 10::10])
    assert session.compilations == 2


def test_a_shape_that_recurs_gets_code_of_its_own():
    model = of_x(STAYING_OPEN["product"][1])
    changing = [{"x": noise(1, n, 24)} for n in (3, 9, 5, 6)]
    assert compilations_for(model, changing + changing[-1:] * 2) == 2
    assert compilations_for(model, changing + changing[-1:] * 9) == 3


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


def test_many_open_dimensions_share_the_room():
    model = parse("(float[a, b, c, d, e] x) => (float[a, b, c, d, e] y)", "y = Relu(x)")
    assert compilations_for(model, [{"x": noise(*[n] * 5)} for n in (2, 3, 4, 6)]) == 1


def test_a_size_that_is_recovered_from_a_product_stays_open():
    body = (
        "s = Shape(x) b = Gather(s, s0) n = Gather(s, s1) k = Mul(b, n) d = Div(k, b) r = Range(s0, d, s1)"
        " f = Cast<to = 1>(r) y = Add(x, f)"
    )
    model = parse("(float[b, n] x) => (float[?,?] y)", body)
    assert compilations_for(model, [{"x": noise(*size)} for size in SIZES]) == 2


def test_memory_does_not_grow_with_the_number_of_shapes():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    body = "a = Exp(x) b = Softmax<axis = 0>(a) c = Softmax<axis = 1>(b) y = ReduceSum(c)"
    model = parse("(float[h, w, 1024] x) => (float[?,?,?] y)", body)
    session = loopwright.InferenceSession(model, dims={"h": (1, 4096), "w": (1, 4096)})
    x = np.ones(4096 * 1024, np.float32)
    resident = [resident_bytes()]
    for power in range(13):
        session.run(None, {"x": x.reshape(2**power, -1, 1024)})
        resident.append(resident_bytes())
    assert max(resident) - resident[0] < 3 * max(resident[1] - resident[0], x.nbytes)


def test_a_constant_of_halves_keeps_its_open_size():
    body = """s = Shape(x) ones = ConstantOfShape<value = float16[1] {15360}>(s) a = CumSum(ones, first)
        b = Mul(a, a) y = Sqrt(b)"""
    model = from_text("(float[n] x) => (float16[?] y)", body, first=np.int64(0))
    session = loopwright.InferenceSession(model, dims={"n": (1, 40)})
    for n in (3, 17):
        np.testing.assert_array_equal(session.run(None, {"x": noise(n)})[0], np.arange(1, n + 1))
    assert session.compilations == 1
