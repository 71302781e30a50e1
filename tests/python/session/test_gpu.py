"""Whole models on the first OpenCL device, which is PoCL where there is no GPU."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from command import error_of, json_of, text_of
from onnx_graphs import assert_close, integers, model_of, node, noise
from small_models import CONVNET_INPUT, assert_matches_onnxruntime, random

OPENCL = ("--target", "opencl")
OPERATORS = Path(__file__).parents[3] / "bench/operators"
MOCK_CUDA = Path(lw.__file__).parents[2] / "tests/support/driver"
SMALL_SIZES = {"H": 6, "L": 10, "D": 4, "CI": 16, "CO": 24, "C": 12, "M": 40, "N": 36, "HEADS": 3}


@pytest.fixture(autouse=True)
def one_kernel_cache(tmp_path_factory, monkeypatch):
    """PoCL reads this once for each process."""
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "pocl"))


def assert_matches_cpu(model, inputs):
    model = model.SerializeToString()
    expected = lw.InferenceSession(model).run(None, inputs)
    for actual, wanted in zip(
        lw.InferenceSession(model, target="opencl").run(None, inputs), expected, strict=True
    ):
        assert_close(actual, wanted)


def test_a_network_serves_several_callers(convnet):
    session = lw.InferenceSession(convnet, target="opencl")
    feeds = [{"x": random(*CONVNET_INPUT, seed=seed)} for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        for feed, outputs in zip(feeds, pool.map(lambda feed: session.run(None, feed), feeds), strict=True):
            assert_matches_onnxruntime(convnet, feed, outputs)


def test_the_verbs_take_the_target(convnet):
    assert json_of("verify", convnet, *OPENCL)["matches"]
    timed = json_of("bench", convnet, *OPENCL, "--time", "1ms")
    assert min(kernel["latency_ms"] for kernel in timed["kernels"]) > 0
    assert "bind_threads" in text_of("show", convnet, *OPENCL, "--schedule")
    assert "KERNEL(" in text_of("show", convnet, *OPENCL, "--assembly")


def test_tuning_files_its_records_under_the_device(dense):
    result = lw.tune(dense, target="opencl", trials=4, db="t.db", progress=False)
    assert (result.trials, result.failed_trials) == (4, 0)
    [task] = json_of("db", "list", "--db", "t.db")["tasks"]
    assert task["target"].startswith("opencl/")
    assert json_of("verify", dense, *OPENCL, "--db", "t.db")["matches"]


@pytest.mark.skipif(not (MOCK_CUDA / "libcuda.so.1").exists(), reason="the C++ tests are not built")
def test_tuning_leaves_an_exclusive_gpu_to_one_worker_at_a_time(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(MOCK_CUDA))
    monkeypatch.setenv("MOCK_CUDA_EXCLUSIVE", "users")
    Path("copy.lw").write_text("size N = 8\ninput A: f32[N]\noutput B[i < N] = A[i]\n")
    result = json_of("tune", "copy.lw", "--dim", "N=4096", "--target", "cuda", "--trials", "2")
    assert (result["trials"], result["warnings"]) == (2, [])
    assert result["latency_ms_after"] == pytest.approx(1)
    assert set(Path("users").read_text().split()) == {"loopwright-worker"}


@pytest.mark.parametrize("file", sorted(OPERATORS.glob("*.lw")), ids=lambda file: file.stem)
def test_each_operator_of_the_suite_matches_the_cpu(file):
    dims = [f"--dim={name}={size}" for name, size in SMALL_SIZES.items() if f" {name} = " in file.read_text()]
    assert json_of("verify", file, *OPENCL, *dims)["matches"]


def test_a_shape_that_keeps_changing_compiles_for_each(dynamic):
    session = lw.InferenceSession(dynamic, target="opencl")
    for rows in (1, 2, 3, 4):
        feed = {"x": random(rows, 40)}
        assert_matches_onnxruntime(dynamic, feed, session.run(None, feed))
    assert session.compilations == 4


def test_views_that_start_between_vectors_are_read_rightly():
    nodes = [node("Slice", ["x", "from", "to"], ["part"]), node("Exp", ["part"], ["y"])]
    inputs = {"x": noise(4200)}
    assert_matches_cpu(model_of(nodes, inputs, {"from": integers(1), "to": integers(4097)}), inputs)


def test_constants_that_arrive_with_the_inputs_may_change():
    text = (
        "input A: f32[16, 24]\nconst B: f32[32, 24]\noutput C[i < 16, j < 32] = sum(k < 24) A[i, k] * B[j, k]"
    )
    product = lw.kernel(text, target="opencl")
    for seed in range(2):
        a, b = noise(16, 24), noise(32, 24, seed=seed)
        assert_close(product(a, b), a @ b.T)


def test_division_and_roots_are_correctly_rounded():
    text = "input A: f32[4096]\ninput B: f32[4096]\noutput Y[i < 4096] = sqrt(A[i]) / B[i]"
    a, b = np.abs(noise(4096)), noise(4096, seed=1)
    np.testing.assert_array_equal(lw.kernel(text, target="opencl")(a, b), np.sqrt(a) / b)


def test_an_index_out_of_range_is_an_error_and_the_next_run_is_right():
    gather = lw.kernel(
        "input T: f32[5]\ninput I: i64[3]\noutput Y[i < 3] = T[checked(I[i], 5)]", target="opencl"
    )
    table = noise(5)
    with pytest.raises(lw.Error, match="7"):
        gather(table, integers(0, 7, 1))
    np.testing.assert_array_equal(gather(table, integers(4, 0, 1)), table[[4, 0, 1]])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_an_error_and_does_not_hang():
    double = lw.kernel("input X: f32[4]\noutput Y[i < 4] = 2 * X[i]", target="opencl")
    if (child := os.fork()) == 0:
        try:
            signal.alarm(60)
            double(noise(4))
        except lw.Error as error:
            os._exit(0 if "spawn" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_rule_is_told_of_the_gpu_and_refused_a_cpus_steps(dense):
    def threaded(stage):
        assert stage.is_gpu
        return [f"parallel {stage.spatial_loops[0].name}"]

    with pytest.raises(lw.Error, match=r"the rule 'mine' fails.*that is for a CPU"):
        lw.tune(dense, target="opencl", trials=1, rules=[lw.DerivationRule("mine", threaded)], progress=False)


def test_what_is_missing_is_named(dense, monkeypatch):
    assert "device 9" in error_of("bench", dense, "--target", "opencl:0:9")
    assert "write cuda, cuda:DEVICE" in error_of("bench", dense, "--target", "cuda:first")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "driver" in error_of("bench", dense, "--target", "cuda")
    Path("none").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", "none/")
    assert "driver" in error_of("bench", dense, *OPENCL)


@pytest.mark.parametrize(
    "verb", [("compile", "-o", "libnet.so"), ("report", "-o", "r.html"), ("bench", "--max-scratch", "1k")]
)
def test_what_is_for_cpus_says_so(dense, verb):
    assert "is for CPU targets, not for opencl" in error_of(*verb, dense, *OPENCL)
