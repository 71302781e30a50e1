import signal
from pathlib import Path

import pytest

import loopwright
import small_models


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keeps each test, and the processes it starts, away from the user's cache and the checkout."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(Path(loopwright.__file__).parent.parent))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def convnet(tmp_path):
    return small_models.convnet(tmp_path / "convnet.onnx")


@pytest.fixture
def dense(tmp_path):
    return small_models.dense(tmp_path / "dense.onnx")


@pytest.fixture
def dynamic(tmp_path):
    return small_models.dense(tmp_path / "dynamic.onnx", rows="batch")


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, and the tests' children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
