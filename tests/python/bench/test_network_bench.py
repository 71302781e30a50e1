import subprocess
import sys

import onnx
import pytest

import small_models
from bench import ROOT
from bench.common import lineup, workload
from bench.common.node_classes import NodeClass, convolution_class
from bench.common.paired import Comparison, Result
from bench.networks import breakdown, summary
from bench.networks.progress import Measurement


@pytest.fixture
def run_compare(tmp_path):
    """A network whose file is there is not exported, so small ones stand in."""
    for name in ("resnet18", "resnet18-batch8"):
        small_models.dense(tmp_path / f"{name}.onnx")
    places = ["--models", tmp_path, "--db", tmp_path / "bench.db", "--results", tmp_path / "results"]
    brief = ["--networks", "resnet18", "--contenders", "untuned", "--rounds", "1", "--block", "0.01"]

    def run(*options, status=0):
        command = [sys.executable, "-m", "bench.networks", *places, *brief, *options]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result

    return run


def table_rows(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if "|" in line]


def measurement(name, latencies_ms):
    results = [Result(contender, 0, 0, latencies_ms=times) for contender, times in latencies_ms.items()]
    return Measurement(Comparison(name, 10**8, results, [100, 100, 100]), 0, [])


def test_finished_tuning_and_timing_are_repeated_only_on_request(run_compare):
    tuned = ["--contenders", "tuned", "--time", "0.5"]
    first = run_compare(*tuned)
    assert "Tuning resnet18" in first.stderr
    assert "Tuned over ONNX Runtime" in first.stdout

    second = run_compare(*tuned)
    assert second.stdout == first.stdout
    assert "Measuring" not in second.stderr

    again = run_compare(*tuned, "--again", "timing")
    assert "Measuring resnet18" in again.stderr
    assert "Tuning" not in again.stderr

    assert "Measuring resnet18" in run_compare(*tuned, "--block", "0.02").stderr


def test_each_scenario_has_its_table(run_compare):
    text = run_compare("--scenarios", "batch-8", "one-thread", "busy-core", "accuracy").stdout
    for part in ("| resnet18-batch8 |", "threads over 1: Loopwright", "Slower than idle", "## Accuracy"):
        assert part in text


def test_a_network_that_fails_does_not_stop_the_others(run_compare, tmp_path):
    (tmp_path / "dcgan.onnx").write_text("not a model")
    result = run_compare("--networks", "dcgan", "resnet18", status=1)
    assert "compare: dcgan, standard:" in result.stderr
    assert "| resnet18 |" in result.stdout


def test_a_damaged_result_is_named(run_compare, tmp_path):
    stored = tmp_path / "results/1-threads/standard/resnet18.json"
    stored.parent.mkdir(parents=True)
    stored.write_text('{"format": 1, "comp')
    assert f"{stored} is not a result" in run_compare("--threads", "1", status=1).stderr


def test_the_fastest_peer_is_chosen_for_each_network():
    names = [lineup.ONNX_RUNTIME.name, lineup.OPENVINO.name, lineup.UNTUNED.name]
    found = [
        measurement("a", dict(zip(names, [[8, 8, 8], [4, 4, 6], [2, 2, 2]], strict=True))),
        measurement("b", dict(zip(names, [[4, 4, 4], [9, 9, 9], [4, 4, 4]], strict=True))),
    ]
    _, _, a, b, mean, lowest = table_rows(summary.report({"standard": found}, 2))
    assert a[4:7] == ["4.00x (4.00-4.00)", "2.00x (2.00-3.00)", "50%"]
    assert b[5] == "1.00x (1.00-1.00)"
    assert mean[4:6] == ["2.00x", "1.41x"]
    assert lowest[4:6] == ["1.00x", "1.00x"]


def test_a_wrong_network_stays_out_of_the_mean():
    names = [lineup.ONNX_RUNTIME.name, lineup.UNTUNED.name]
    right = measurement("a", dict(zip(names, [[4] * 3, [2] * 3], strict=True)))
    wrong = measurement("b", dict(zip(names, [[9] * 3, [1] * 3], strict=True)))
    wrong.comparison.results[1].error = 0.5
    *_, mean, _ = table_rows(summary.report({"standard": [right, wrong]}, 2))
    assert (mean[0], mean[3]) == ("Geometric mean of 1", "2.00x")


def test_a_slowdown_compares_each_contender_with_itself():
    theirs, ours = lineup.ONNX_RUNTIME.name, lineup.UNTUNED.name
    times = {theirs: [4] * 3, ours: [2] * 3, f"{theirs}, busy core": [12] * 3, f"{ours}, busy core": [3] * 3}
    *_, row = table_rows(summary.report({"busy-core": [measurement("a", times)]}, 2))
    assert [cell.split()[0] for cell in row[1:6]] == ["12.00", "3.00", "4.00x", "1.50x", "3.00x"]


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([8, 8, 3, 3], NodeClass.WINDOW),
        ([8, 8, 1, 1], NodeClass.POINTWISE),
        ([8, 4, 3, 3], NodeClass.GROUPED),
        ([8, 1, 3, 3], NodeClass.DEPTHWISE),
    ],
)
def test_convolutions_are_told_apart_by_their_weights(weights, expected):
    assert convolution_class([1, 8, 9, 9], weights) == expected


def test_kernels_count_under_their_heaviest_node():
    classes = {"conv": NodeClass.WINDOW, "pool": NodeClass.POOLING}
    kernels = [
        {"nodes": ["pool", "conv"], "latency_ms": 1, "gflops": 100},
        {"nodes": ["conv"], "latency_ms": 3, "gflops": 20},
        {"nodes": ["unknown"], "latency_ms": 2, "gflops": 1},
    ]
    parts = [breakdown.Part(NodeClass.WINDOW, 4, 40), breakdown.Part(NodeClass.OTHER, 2, 1)]
    assert breakdown.sum_by_class(kernels, classes) == parts


def test_the_commands_nodes_are_those_of_the_model(convnet):
    model = onnx.load(convnet)
    for node in model.graph.node:
        node.name = f"the {node.op_type}"
    onnx.save(model, convnet)
    parts = breakdown.measure(workload.prepare(convnet, {}), None, 1, 0.01)
    assert {NodeClass.WINDOW, NodeClass.PRODUCT} <= {part.name for part in parts}
