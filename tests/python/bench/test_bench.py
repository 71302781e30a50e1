import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from bench import ROOT
from bench.common import paired, table, workload
from bench.models import generated

DEMO = [sys.executable, "-m", "bench.demo"]


def test_the_demo_compares_a_users_model(dynamic):
    command = [*DEMO, dynamic, "--time", "1", "--dim", "batch=9", "--rounds", "1"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "x [9, 40]" in result.stderr
    for text in (
        "| ONNX Runtime",
        "| Loopwright, untuned",
        "| Loopwright, tuned",
        "FMA peak",
        "outputs match",
    ):
        assert text in result.stdout


def test_the_demos_network_is_resnet18_and_depends_on_its_input(tmp_path):
    generated.write_resnet18(tmp_path / "net.onnx")
    job = workload.prepare(tmp_path / "net.onnx", {})
    assert job.flops == pytest.approx(2 * 1.814e9, rel=1e-3)

    session = onnxruntime.InferenceSession(job.model)
    outputs = [session.run(None, {"x": x}) for x in (job.inputs["x"], -job.inputs["x"])]
    assert paired.relative_error(*outputs) > 10 * paired.TOLERANCE


@pytest.mark.parametrize("wrong", [[1, 2.01], [1, np.nan], [1, np.inf], [[1, 2]]])
def test_a_wrong_output_fails_the_check(wrong):
    right = np.float32([1, 2])
    error = paired.relative_error([right, np.float32(wrong)], [right, right])
    assert not paired.Comparison("net", 0, [paired.Result("ours", 0, error)], []).outputs_match


def test_ratios_are_taken_within_each_round():
    theirs = paired.Result("theirs", 0, 0, latencies_ms=[2, 12, 6])
    ours = paired.Result("ours", 0, 0, latencies_ms=[2, 4, 5])
    row = table.row(paired.Comparison("net", 10**8, [theirs, ours], [100, 100, 50]), ours)
    assert [cell.strip() for cell in row.split("|")[3:6]] == ["4.00", "1.20x (1.00-3.00)", "40%"]


def test_special_values_agree_with_themselves_and_hide_nothing():
    right = np.float32([np.nan, -np.inf, 4])
    assert paired.relative_error([right], [right]) == 0
    assert paired.relative_error([np.float32([np.nan, -np.inf, 5])], [right]) == 0.25
    assert paired.relative_error([np.float32([np.nan, np.inf, 4])], [right]) == np.inf


def test_the_demo_refuses_a_misspelt_dimension(dynamic):
    command = [*DEMO, dynamic, "--dim", "bach=9"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert "demo: there is no dimension 'bach'" in result.stderr
