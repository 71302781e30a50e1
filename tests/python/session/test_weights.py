"""Weights are held once, and no longer depend on the model's files."""

import mmap
from pathlib import Path

import numpy as np
import onnx
import pytest

import loopwright
from onnx_graphs import assert_close, from_text, noise

WIDTH = 1536


def write_model(layers, is_external=False):
    """Returns the function that it computes."""
    matrices = np.random.default_rng(1).standard_normal((layers, WIDTH, WIDTH), np.float32) / 40
    body = " ".join(f"x{k + 1} = MatMul(x{k}, w{k})" for k in range(layers))
    weights = {f"w{k}": matrix for k, matrix in enumerate(matrices)}
    model = from_text(f"(float[n, {WIDTH}] x0) => (float[n, {WIDTH}] x{layers})", body, **weights)
    onnx.save(
        onnx.load_from_string(model), "model.onnx", save_as_external_data=is_external, location="model.data"
    )
    return lambda x: np.linalg.multi_dot([x, *matrices])


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def test_shapes_and_sessions_share_one_copy():
    layers, sessions, resident = 20, [], []
    write_model(layers)
    for rows in (1, 50):
        sessions.append(loopwright.InferenceSession("model.onnx", threads=2))
        for count in (rows, rows + 100):
            sessions[-1].run(None, {"x0": noise(count, WIDTH)})
            resident.append(resident_bytes())
    assert resident[-1] - resident[0] < 0.7 * layers * WIDTH * WIDTH * 4


@pytest.mark.parametrize("is_external", [False, True])
def test_files_may_change_under_a_session(is_external):
    function = write_model(2, is_external)
    session = loopwright.InferenceSession("model.onnx")
    for file in Path().glob("model.*"):
        with file.open("r+b") as stream:
            stream.write(bytes(1 << 20))
            stream.truncate()
    for rows in (3, 20):
        assert_close(session.run(None, {"x0": noise(rows, WIDTH)})[0], function(noise(rows, WIDTH)), 1e-4)


def test_weights_that_differ_in_one_element_are_not_shared():
    first = noise(300, 300)
    second = first.copy()
    second[123, 234] += 1
    models = [
        from_text("(float[n, 300] x) => (float[n, 300] y)", "y = MatMul(x, w)", w=w) for w in (first, second)
    ]
    sessions = [loopwright.InferenceSession(model) for model in models]
    for session, matrix in zip(sessions, (first, second), strict=True):
        assert_close(session.run(None, {"x": np.eye(300, dtype=np.float32)})[0], matrix)


def test_a_cache_folder_that_cannot_be_made_is_no_obstacle(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null/cache")
    matrix = noise(200, 301)
    model = from_text("(float[2, 200] x) => (float[2, 301] y)", "y = MatMul(x, w)", w=matrix)
    session = loopwright.InferenceSession(model, db="records.db")
    assert_close(session.run(None, {"x": noise(2, 200)})[0], noise(2, 200) @ matrix)
