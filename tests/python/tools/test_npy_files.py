import io
from pathlib import Path

import numpy as np
import pytest

from command import error_of, text_of
from small_models import identity

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]


def encoded(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def assert_survives(array, version=None):
    Path("x.npy").write_bytes(encoded(array, version))
    text_of("run", identity("identity.onnx", array), "--input", "x=x.npy")
    np.testing.assert_array_equal(np.load("y.npy"), array.astype(array.dtype.newbyteorder("=")), strict=True)


@pytest.mark.parametrize("dtype", [*TYPES, ">i2", ">f8"])
def test_element_types(dtype):
    assert_survives(np.arange(-3, 3).reshape(2, 3).astype(dtype))


@pytest.mark.parametrize("shape", [(), (1,), (5,), (0, 3)])
def test_shapes(shape):
    assert_survives(np.full(shape, 1.5, np.float32))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_fortran_order_in_each_version(version):
    assert_survives(np.asfortranarray(np.arange(30, dtype=np.float32).reshape(2, 3, 5)), version)


GOOD = encoded(np.zeros((24, 40), np.float32))
REFUSED = {
    "empty": (b"", "not a .npy file"),
    "text": (b"1, 2, 3, 4, 5", "not a .npy file"),
    "cut header": (GOOD[:30], "truncated"),
    "cut data": (GOOD[:-1], "truncated"),
    "future": (GOOD[:6] + b"\4" + GOOD[7:], "version 4.0 of the .npy format is not supported"),
    "unknown key": (GOOD.replace(b"shape", b"shake"), "header is damaged"),
    "negative": (GOOD.replace(b"(24,", b"(-4,"), "header is damaged"),
    "huge": (GOOD.replace(b"40), }" + b" " * 12, b"40000000000000), }"), "truncated"),
    "overflow": (GOOD.replace(b"40), }" + b" " * 17, b"4000000000000000000), }"), "shape is too large"),
    "complex": (encoded(np.zeros(2, np.complex64)), "type '<c8' is not supported"),
    "pickle": (encoded(np.array([None])), "type '|O' is not supported"),
    "records": (encoded(np.zeros(2, [("a", "f4")])), "structured arrays are not supported"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_other_files_are_refused(dense, content, cause):
    Path("x.npy").write_bytes(content)
    line = error_of("run", dense, "--input", "x=x.npy")
    assert "cannot read x.npy" in line
    assert cause in line


def test_unreadable_inputs_and_unwritable_outputs(dense):
    Path("x.npy").write_bytes(GOOD)
    Path("taken/y.npy").mkdir(parents=True)
    run = ["run", dense, "--input", "x=x.npy"]
    assert "cannot read gone.npy: No such file" in error_of("run", dense, "--input", "x=gone.npy")
    assert "cannot read taken: Is a directory" in error_of("run", dense, "--input", "x=taken")
    assert "'x' is given twice" in error_of(*run, "--input", "x=x.npy", status=2)
    assert "cannot create x.npy" in error_of(*run, "--output-dir", "x.npy")
    assert "cannot write taken/y.npy: Is a directory" in error_of(*run, "--output-dir", "taken")
    assert list(Path("taken").iterdir()) == [Path("taken/y.npy")]


@pytest.mark.parametrize("given", ["x=x.npy", "x.npy"])
def test_a_git_lfs_pointer_is_named(given):
    Path("x.npy").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 136\n")
    assert "Git LFS pointer" in error_of("run", identity("identity.onnx", np.zeros(2)), "--input", given)
