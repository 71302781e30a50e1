"""Matrix instructions on other processors, bf16 as a type, and bf16 as a precision."""

import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest

import loopwright
from bench.pretrained.exported import Program
from command import error_of, json_of
from onnx_graphs import assert_close, model_of, node, noise

IS_X86 = "x86_64" in subprocess.check_output(["cc", "-dumpmachine"], text=True)
cross_compiles = pytest.mark.skipif(not IS_X86, reason="it cross-compiles from x86-64")
TYPES = {"u8": np.uint8, "i8": np.int8, "bf16": ml_dtypes.bfloat16}


def product(left, right, rows=13, columns=23, depth=43):
    sums = "f32" if left == "bf16" else "i32"
    Path("product.lw").write_text(
        f"input A: {left}[{rows}, {depth}]\nconst B: {right}[{depth}, {columns}]\n"
        f"output C[i < {rows}, j < {columns}] = sum(k < {depth}) {sums}(A[i, k]) * {sums}(B[k, j])"
    )
    random = np.random.default_rng(0)
    a, b = random.integers(-128, 128, (rows, depth)), random.integers(-128, 128, (depth, columns))
    feed = {"A": a.astype(TYPES[left]), "B": b.astype(TYPES[right])}
    return feed, (feed["A"].astype(int) @ feed["B"].astype(int)).astype(
        np.float32 if left == "bf16" else np.int32
    )


def disassembly(folder):
    return subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", folder / "libnet.so"], text=True)


@cross_compiles
@pytest.mark.parametrize(
    ("instruction", "feature", "left", "right", "depth"),
    [
        ("sdot", "dotprod", "i8", "i8", 4),
        ("udot", "dotprod", "u8", "u8", 4),
        ("usdot", "i8mm", "u8", "i8", 4),
        ("smmla", "i8mm", "i8", "i8", 8),
        ("usmmla", "i8mm", "u8", "i8", 8),
        ("bfmmla", "bf16", "bf16", "bf16", 4),
    ],
)
def test_arms_instructions_run_under_qemu(tmp_path, instruction, feature, left, right, depth):
    feed, expected = product(left, right)
    Path("tile.schedule").write_text(
        f"tile C.i, C.j, C.k by 5, 8, {depth}\nreorder C.k.i, C.i.i, C.j.i\nunroll C.i.i\nvectorize C.j.i\n"
        f"tensorize C.k.i with {instruction}\ncache_read B in C as P\n"
        f"pack P dim 1 by 8\npack P dim 0 by {depth}"
    )
    program = Program(
        Path("product.lw"), tmp_path, "--target", f"neon+{feature}", "--schedule-file", "tile.schedule"
    )
    np.testing.assert_array_equal(program.run(feed, [expected])[0][0], expected)
    assert f"\t{instruction}\t" in disassembly(tmp_path)


@cross_compiles
def test_a_library_needs_only_the_extensions_that_it_uses(tmp_path):
    for left, is_refused in (("u8", True), ("bf16", False)):
        feed, expected = product(left, left.replace("u", "i"))
        folder = tmp_path / left
        folder.mkdir()
        program = Program(Path("product.lw"), folder, "--target", "avx2+avxvnni")
        program.command = ["qemu-x86_64", "-cpu", "Haswell", *program.command]
        if not is_refused:
            np.testing.assert_array_equal(program.run(feed, [expected])[0][0], expected)
            continue
        with pytest.raises(subprocess.CalledProcessError) as caught:
            program.run(feed, [expected])
        assert "this processor lacks avx2+avxvnni" in caught.value.stderr


def test_an_unknown_extension_is_named():
    product("u8", "i8")
    assert "no extension 'vnni'; it has" in error_of(
        "compile", "product.lw", "-o", "liba.so", "--target", "avx2+vnni"
    )


def test_arrays_of_ml_dtypes_go_in_and_come_out():
    x = noise(50).astype(ml_dtypes.bfloat16)
    triple = loopwright.kernel("input X: bf16[50]\noutput Y[i < 50] = X[i] * 3")
    np.testing.assert_array_equal(triple(x), x * ml_dtypes.bfloat16(3), strict=True)
    nibbles = np.arange(-8, 8).astype(ml_dtypes.int4)
    shifted = loopwright.kernel("input X: i4[16]\noutput Y[i < 16] = X[i] + 1")(nibbles)
    np.testing.assert_array_equal(shifted, np.roll(nibbles, -1), strict=True)
    with pytest.raises(loopwright.Error, match="bf16"):
        triple(x.view(np.uint16))


def two_layers():
    nodes = [
        node("Conv", ["x", "w"], ["c"], pads=[1] * 4),
        node("Relu", ["c"], ["r"]),
        node("Conv", ["r", "v"], ["y"]),
    ]
    feed, weights = (
        {"x": noise(1, 8, 6, 7)},
        {"w": noise(12, 8, 3, 3, seed=1), "v": noise(16, 12, 1, 1, seed=2)},
    )
    onnx.save(model_of(nodes, feed, weights), "model.onnx")
    return feed


@cross_compiles
def test_bf16_precision_uses_the_instruction_and_stays_near_f32(tmp_path):
    feed = two_layers()
    [exact] = loopwright.InferenceSession("model.onnx").run(None, feed)
    program = Program(Path("model.onnx"), tmp_path, "--target", "neon+bf16", "--precision", "bf16")
    [rounded], _ = program.run(feed, [exact])
    assert 1e-4 < np.abs(rounded - exact).max() / np.abs(exact).max() < 2e-2
    assert "bfmmla" in disassembly(tmp_path)


@pytest.mark.skipif(not IS_X86, reason="it names a target of x86-64")
def test_a_target_that_gains_nothing_runs_f32_and_says_so():
    feed = two_layers()
    with pytest.warns(UserWarning, match="no faster in bf16, so the model runs in f32"):
        session = loopwright.InferenceSession("model.onnx", target="sse2", precision="bf16")
    assert_close(
        session.run(None, feed)[0], loopwright.InferenceSession("model.onnx").run(None, feed)[0], 1e-4
    )
    assert json_of("show", "model.onnx", "--precision", "bf16")["tasks"]
    with pytest.raises(loopwright.Error, match="write f32 or bf16"):
        loopwright.InferenceSession("model.onnx", precision="fp16")


def in_halves():
    text = "input A: f32[20, 300]\nconst B: f32[300, 40]\n"
    text += "output C[i < 20, j < 40] = sum(k < 300) A[i, k] * B[k, j]"
    return loopwright.kernel(text, schedule="variant bf16x3"), loopwright.kernel(text, variants=False)


def test_three_products_of_bf16_are_nearly_as_accurate_as_f32():
    a, b = noise(20, 300), noise(300, 40, seed=1)
    exact = a.astype(float) @ b
    errors = [np.abs(product(a, b) - exact).max() / np.abs(exact).max() for product in in_halves()]
    assert errors[1] < errors[0] < 1e-5


@pytest.mark.parametrize("value", [np.inf, np.nan, 3.4e38])
@pytest.mark.parametrize("side", [0, 1])
def test_their_guard_keeps_what_is_finite(value, side):
    operands = [noise(20, 300) / 8, noise(300, 40, seed=1) / 8]
    operands[side][3, 5] = value
    split, written = (product(*operands) for product in in_halves())
    np.testing.assert_allclose(split, written, rtol=1e-4, atol=1e-5)


def test_their_guard_keeps_tiny_values_and_whole_weights():
    split, _ = in_halves()
    a, b = noise(20, 300), noise(300, 40, seed=1)
    assert_close(split(a * np.float32(1e-36), b * np.float32(1e6)) * 1e30, a @ b, 1e-4)
    np.testing.assert_array_equal(split(a, np.eye(300, 40, dtype=np.float32)), a[:, :40])
