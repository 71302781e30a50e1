"""Each mistake gives the command's one line and status 1, and the same words as an exception in Python."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from command import call, error_of
from small_models import DENSE_INPUT, random

MODEL_VERBS = ["run", "tune", "bench", "verify", "show"]


def raised_by(function, *arguments, **keywords):
    with pytest.raises(lw.Error) as caught:
        function(*arguments, **keywords)
    return f"loopwright: {caught.value}"


BAD_MODELS = {
    "missing": (lambda path, good: None, "No such file"),
    "folder": (lambda path, good: path.mkdir(), "directory"),
    "empty": (lambda path, good: path.touch(), "not an ONNX model"),
    "truncated": (lambda path, good: path.write_bytes(good[: len(good) // 2]), "truncated"),
    "text": (lambda path, good: path.write_text("<html>Not found</html>\n"), "not an ONNX model"),
}


@pytest.mark.parametrize(("write", "cause"), BAD_MODELS.values(), ids=BAD_MODELS)
def test_a_bad_model_file(dense, write, cause):
    write(Path("bad.onnx"), dense.read_bytes())
    line = raised_by(lw.InferenceSession, "bad.onnx")
    assert "bad.onnx" in line
    assert cause in line
    assert raised_by(lw.tune, "bad.onnx", trials=1) == line
    assert {error_of(verb, "bad.onnx") for verb in MODEL_VERBS} == {line}


def test_a_mistake_in_kernel_text_is_located():
    Path("bad.lw").write_text("input A: f32[4]\noutput B[i < 4] = C[i]\n")
    result = call("show", "bad.lw")
    message, source, caret = result.stderr.splitlines()
    assert result.returncode == 1
    assert "bad.lw:2:19" in message
    assert source[caret.index("^") :] == "C[i]"
    assert raised_by(lw.InferenceSession, "bad.lw") + "\n" == result.stderr


X = random(*DENSE_INPUT)
BAD_INPUTS = {
    "name": ({"image": X}, ["image", "x"]),
    "extra": ({"x": X, "mask": X}, ["mask"]),
    "none": ({}, ["x", "missing"]),
    "shape": ({"x": random(24, 41)}, ["[24, 41]", "[24, 40]"]),
    "rank": ({"x": random(960)}, ["[960]", "[24, 40]"]),
    "type": ({"x": X.astype(np.float64)}, ["f64", "f32"]),
}


@pytest.mark.parametrize(("inputs", "words"), BAD_INPUTS.values(), ids=BAD_INPUTS)
def test_a_wrong_input(dense, inputs, words):
    for name, array in inputs.items():
        np.save(name, array)
    line = error_of("run", dense, "--output-dir", "out", *(f"--input={name}={name}.npy" for name in inputs))
    assert all(word in line for word in words), line
    assert not Path("out").exists()

    session = lw.InferenceSession(dense)
    assert raised_by(session.run, None, inputs) == line
    assert session.run(None, {"x": X})[0].shape == (24, 56)


@pytest.mark.parametrize(
    ("flags", "keywords", "cause"),
    [
        ([], {}, "batch"),
        (["--dim", "bach=2"], {"dims": {"bach": 2}}, "bach"),
        (["--shape", "z=2x40"], {"shapes": {"z": (2, 40)}}, "z"),
        (["--shape", "x=2x41"], {"shapes": {"x": (2, 41)}}, "[2, 41]"),
        (["--dim", "batch=2", "--target", "abacus"], {"dims": {"batch": 2}, "target": "abacus"}, "abacus"),
    ],
)
def test_a_wrong_option(dynamic, flags, keywords, cause):
    line = error_of("tune", dynamic, "--trials", "1", *flags)
    assert cause in line
    assert raised_by(lw.tune, dynamic, trials=1, **keywords) == line


def overwrite_with_text(db):
    db.write_text("These are notes, not records.\n" * 50)


def truncate(db):
    db.write_bytes(db.read_bytes()[:5000])


def scramble_after_first_page(db):
    content = db.read_bytes()
    db.write_bytes(content[:4096] + b"\xa5" * (len(content) - 4096))


def replace_with_another_programs(db):
    db.unlink()
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("CREATE TABLE recipes (name TEXT)")


@pytest.mark.parametrize(
    "damage", [overwrite_with_text, truncate, scramble_after_first_page, replace_with_another_programs]
)
def test_a_damaged_database_is_named_and_left_alone(dense, damage):
    db = Path("tuned.db")
    lw.tune(dense, trials=4, db=db)
    damage(db)
    before = db.read_bytes()

    lines = [
        *(error_of(verb, dense, "--db", db) for verb in MODEL_VERBS),
        error_of("db", "list", "--db", db),
        error_of("db", "export", "out.jsonl", "--db", db),
        error_of("db", "merge", db, "--db", "new.db"),
        raised_by(lw.InferenceSession, dense, db=db),
        raised_by(lw.tune, dense, trials=1, db=db),
    ]
    assert all("tuned.db" in line and "database" in line for line in lines), lines
    assert all("move it away" in line for line in lines if "damaged" in line)
    assert db.read_bytes() == before


def test_kernel_text_under_another_name():
    Path("kernel.txt").write_text("input A: f32[4]\noutput B[i < 4] = A[i]\n")
    assert "kernel text must be named *.lw" in error_of("show", "kernel.txt")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("time", "1s"),
        ("threads", "2"),
        ("trials", 1.5),
        ("seed", None),
        ("db", 3),
        ("target", None),
        ("progress", "yes"),
        ("shapes", {"x": "1x3"}),
        ("shapes", {"x": [1.5]}),
        ("shapes", [1, 3]),
        ("dims", {"batch": "2"}),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(dense, name, value):
    with pytest.raises(TypeError, match=rf"^[\w ]*{name}\S* must be"):
        lw.tune(dense, **{name: value})


def test_inputs_must_come_by_name(dense):
    with pytest.raises(TypeError, match="input_feed must be a dict from names to arrays, not list"):
        lw.InferenceSession(dense).run(None, [X])
