"""Compiled code on disk."""

import numpy as np
import pytest

import loopwright
from onnx_graphs import noise


@pytest.fixture
def files(tmp_path):
    return lambda: sorted((tmp_path / "cache/loopwright/code").glob("*"))


def result_of(model, **options):
    session = loopwright.InferenceSession(model, **options)
    return session.run(None, {x.name: noise(*x.shape) for x in session.get_inputs()})[0]


def test_a_second_load_writes_nothing_and_gives_the_same(convnet, files):
    first = result_of(convnet)
    written = [file.stat().st_ino for file in files()]
    assert written
    np.testing.assert_array_equal(result_of(convnet), first)
    assert [file.stat().st_ino for file in files()] == written


def test_other_options_get_other_code(convnet, files):
    result_of(convnet, threads=1)
    count = len(files())
    result_of(convnet, threads=2)
    assert len(files()) == 2 * count


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"", lambda data: data[:-99] + b"\xcc" * 99]
)
def test_damaged_code_is_compiled_again(convnet, files, damage):
    first = result_of(convnet)
    whole = [file.read_bytes() for file in files()]
    for file in files():
        file.write_bytes(damage(file.read_bytes()))
    np.testing.assert_array_equal(result_of(convnet), first)
    assert [len(file.read_bytes()) for file in files()] == list(map(len, whole))


def test_the_cache_can_be_off_or_out_of_reach(convnet, files, monkeypatch):
    for place in ("off", str(convnet / "below a file")):
        monkeypatch.setenv("LOOPWRIGHT_CODE_CACHE", place)
        result_of(convnet)
        assert not files()


def test_the_oldest_code_goes_when_the_cache_is_full(convnet, dense, files):
    result_of(dense)
    old = files()[0].with_stem("old")
    with old.open("wb") as file:
        file.truncate(129 << 20)
    result_of(convnet)
    assert files()
    assert not old.exists()
