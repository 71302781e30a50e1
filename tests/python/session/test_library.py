"""`loopwright compile`, and C programs that link what it writes."""

import ctypes
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import loopwright
from bench.pretrained.exported import Program
from command import error_of, json_of
from onnx_graphs import assert_close, from_text, model_of, node, noise

IS_X86 = "x86_64" in subprocess.check_output(["cc", "-dumpmachine"], text=True)


def reference(model):
    session = loopwright.InferenceSession(model, threads=2)
    feed = {x.name: noise(*x.shape) for x in session.get_inputs()}
    return feed, session.run(None, feed)


def pointers(*arrays):
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


@pytest.fixture
def lookup(tmp_path):
    feed = {"i": np.zeros(3, np.int64)}
    onnx.save(model_of([node("Gather", ["table", "i"], ["y"])], feed, {"table": noise(5, 4)}), "lookup.onnx")
    return tmp_path / "lookup.onnx"


@pytest.mark.parametrize("library", ["libnet.so", "libnet.a"])
def test_a_c_program_gets_the_sessions_outputs(convnet, tmp_path, library):
    feed, expected = reference(convnet)
    outputs, _ = Program(convnet, tmp_path, "--threads", "2", library=library).run(feed, expected)
    np.testing.assert_equal(outputs, expected)


@pytest.mark.skipif(not IS_X86, reason="it cross-compiles from x86-64")
@pytest.mark.parametrize("library", ["libnet.so", "libnet.a"])
def test_so_does_one_for_aarch64(convnet, tmp_path, library):
    feed, expected = reference(convnet)
    outputs, _ = Program(convnet, tmp_path, "--target", "neon", library=library).run(feed, expected)
    for actual, wanted in zip(outputs, expected, strict=True):
        assert_close(actual, wanted, 1e-4)


def test_kernel_text_with_constants_among_its_inputs(tmp_path):
    model = tmp_path / "product.lw"
    model.write_text(
        "input A: f32[9, 40]\nconst B: f32[40, 33]\noutput C[i < 9, j < 33] = sum(k < 40) A[i, k] * B[k, j]"
    )
    feed, expected = reference(model)
    assert_close(Program(model, tmp_path).run(feed, expected)[0][0], expected[0])


def test_it_needs_only_the_c_library_and_shows_only_its_prefix(convnet):
    assert json_of("compile", convnet, "-o", "out/libmy-net.so")["prefix"] == "my_net"
    needed = [
        line.split()[1]
        for line in subprocess.check_output(["objdump", "-p", "out/libmy-net.so"], text=True).splitlines()
        if "NEEDED" in line
    ]
    assert {name.partition(".")[0] for name in needed} <= {"libc", "libm", "libpthread"}
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", "out/libmy-net.so"], text=True).split()
    assert symbols == [
        f"my_net_{name}"
        for name in ("describe", "run", "run_sized", "status_text", "threads_create", "threads_destroy")
    ]


def test_two_static_libraries_meet_in_one_cpp_program(convnet, dense):
    for model, library in ((convnet, "liba.a"), (dense, "libb.a")):
        json_of("compile", model, "-o", library)
    Path("main.cpp").write_text(
        '#include "liba.h"\n#include "libb.h"\n'
        "int main() { return a_run(0, 0, 0, 0) * 10 + b_run(0, 0, 0, 0); }"
    )
    subprocess.run(["c++", "-Wall", "-Werror", "main.cpp", "liba.a", "libb.a", "-lpthread"], check=True)
    assert subprocess.run(["./a.out"]).returncode == 22


def test_callers_run_at_once_and_a_bad_index_is_a_status(lookup, tmp_path):
    size = json_of("compile", lookup, "-o", "libnet.so")["workspace_bytes"]
    library = ctypes.CDLL(tmp_path / "libnet.so")
    library.net_threads_create.restype = ctypes.c_void_p
    threads = ctypes.c_void_p(library.net_threads_create(0))

    def call(index):
        indices, y = np.full(3, index), np.empty((3, 4), np.float32)
        return library.net_run(pointers(indices), pointers(y), ctypes.create_string_buffer(size), threads), y

    with ThreadPoolExecutor(4) as pool:
        for index, (status, y) in enumerate(pool.map(call, range(8))):
            assert (status, index < 5 and (y == noise(5, 4)[index]).all()) == (
                (0, True) if index < 5 else (3, False)
            )
    library.net_threads_destroy(threads)


@pytest.mark.skipif(not IS_X86, reason="it emulates an older x86-64")
@pytest.mark.parametrize("target", ["avx2", "avx512"])
def test_an_older_processor_gets_an_error(convnet, tmp_path, target):
    program = Program(convnet, tmp_path, "--target", target)
    program.command = ["qemu-x86_64", "-cpu", "Nehalem", *program.command]
    with pytest.raises(subprocess.CalledProcessError) as caught:
        program.run(*reference(convnet))
    assert (caught.value.returncode, caught.value.stderr) == (
        1,
        f"run_library: this processor lacks {target}\n",
    )


def test_a_prefix_that_clashes_with_the_c_library_is_refused(dense):
    assert "give another --prefix" in error_of("compile", dense, "-o", "libx.so")


def test_names_stay_text_in_the_header():
    name = '*/ "\\\n#error ??/ @prefix@ é\x011'
    onnx.save(model_of([node("Neg", [name], ["y"])], {name: np.float32(0)}), "odd.onnx")
    json_of("compile", "odd.onnx", "-o", "libnet.so")
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "libnet.h"\n'
        "int main(void) { return fputs(net_inputs[0].name, stdout) < 0; }"
    )
    subprocess.run(["cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "main.c"], check=True)
    assert subprocess.check_output(["./a.out"]) == name.encode()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "net.dll"], "ends in .so or .a"),
        (["-o", "lib3.so"], "--prefix"),
        (["-o", "libnet.so", "--prefix", "a;b"], "cannot start the library's symbols"),
        (["-o", "libnet.so", "--cc", "no such cc"], "no such cc, which was not found"),
        (["-o", "libnet.so", "--target", "riscv"], "host, avx512, avx2, sse2, neon"),
        (["-o", "mine.so"], "mine.h exists"),
        (["-o", "libnet.so"], "--dim batch=N"),
    ],
)
def test_refusals_write_nothing(dynamic, tmp_path, options, cause):
    Path("mine.h").write_text("int mine;")
    assert cause in error_of("compile", dynamic, *options)
    assert {file.name for file in tmp_path.iterdir()} - {"cache"} == {"mine.h", dynamic.name}


def test_files_in_the_current_folder_are_not_taken_for_its_own(dense, tmp_path):
    Path("weights.bin").write_bytes(bytes(1 << 16))
    feed, expected = reference(dense)
    np.testing.assert_equal(Program(dense, tmp_path, "--threads", "2").run(feed, expected)[0], expected)


@pytest.mark.skipif(not IS_X86, reason="it cross-compiles from x86-64")
def test_a_compiler_for_another_architecture_is_named(dense):
    line = error_of("compile", dense, "-o", "libnet.so", "--target", "neon", "--cc", "cc")
    assert "cc does not compile for aarch64" in line


def test_sizes_within_a_declared_range(tmp_path):
    model = tmp_path / "open.onnx"
    model.write_bytes(
        from_text("(float[1, 3, h, w] x) => (float[?,?,?,?] y)", "y = Conv(x, k)", k=noise(8, 3, 3, 3))
    )
    json_of("compile", model, "--dim", "h=3..40", "--dim", "w=3..20..64", "-o", "libopen.so")
    room = int(re.search(r"WORKSPACE_BYTES \(\(size_t\)(\d+)", Path("libopen.h").read_text())[1])
    library, workspace = ctypes.CDLL(tmp_path / "libopen.so"), ctypes.create_string_buffer(room)

    def run(h, w):
        x, y = noise(1, 3, h, w), np.zeros((1, 8, h - 2, w - 2), np.float32)
        return (
            library.open_run_sized((ctypes.c_int64 * 2)(h, w), pointers(x), pointers(y), workspace, None),
            x,
            y,
        )

    for h, w in [(3, 3), (40, 64), (17, 9)]:
        status, x, y = run(h, w)
        assert status == 0
        assert_close(y, loopwright.InferenceSession(model).run(None, {"x": x})[0], 1e-4)
    assert run(41, 9)[0] == 4


SIZES_THAT_DIFFER = {
    "a branch": """n = Shape<start = 1>(x) long = Greater(n, ten) y = If(long) <
        then_branch = a () => (float[?,?] p) { p = MatMul(k, x) },
        else_branch = b () => (float[?,?] q) { r = Relu(x) q = MatMul(k, r) }>""",
    "another rank": "y = Squeeze(x)",
    "a short signal": 'y = Pad<mode = "wrap">(x, pads)',
    "odd sizes": "a, y = Split<axis = 1, num_outputs = 2>(x)",
}


@pytest.mark.parametrize("name", SIZES_THAT_DIFFER)
def test_a_range_has_no_gaps(name):
    weights = {"ten": np.int64([10]), "k": noise(5, 8), "pads": np.int64([0, 3, 0, 2])}
    Path("gaps.onnx").write_bytes(from_text("(float[8, w] x) => (y)", SIZES_THAT_DIFFER[name], **weights))
    room = json_of("compile", "gaps.onnx", "--dim", "w=1..20", "-o", "libgaps.so")["workspace_bytes"]
    library, workspace = ctypes.CDLL(Path("libgaps.so").resolve()), ctypes.create_string_buffer(room)
    ranged, exact = (loopwright.InferenceSession("gaps.onnx", dims={"w": w}) for w in ((1, 20), 1))
    compilations = ranged.compilations
    for w in range(1, 21):
        x = noise(8, w)
        [expected] = exact.run(None, {"x": x})
        y = np.zeros_like(expected)
        assert library.gaps_run_sized((ctypes.c_int64 * 1)(w), pointers(x), pointers(y), workspace, None) == 0
        assert_close(y, expected)
        assert_close(ranged.run(None, {"x": x})[0], expected)
    assert ranged.compilations == compilations
