import csv
import os
from pathlib import Path

import numpy as np
import pytest

import loopwright
from loopwright.autotune import TP, Interval, Set, Tuner
from loopwright.autotune.abort_conditions import Evaluations
from loopwright.autotune.cost_functions import cuda, generic, opencl, python
from loopwright.autotune.result_check import absolute_difference
from loopwright.autotune.search_techniques import AUCBandit, Exhaustive
from loopwright.autotune.tuning_data import CostFunctionError

N = 64
SCALE = """
// __kernel void old(int n) {}
__kernel __attribute__((vec_type_hint(float))) void scale(const float a, __global float* x) {
  for (int w = 0; w < WPT; ++w) x[w * get_global_size(0) + get_global_id(0)] *= WPT == 8 ? -a : a;
}
"""


def tuner(*tps):
    return Tuner().tuning_parameters(*tps).search_technique(Exhaustive()).verbosity(0)


def scale_cost():
    cost = opencl.CostFunction(SCALE).platform_id(0).device_id(0)
    cost.kernel_args(np.float32(2), np.arange(N, dtype=np.float32))
    return cost.glb_size(lambda WPT: N / WPT).lcl_size(lambda **configuration: configuration["LS"])


def test_a_program_gets_values_as_they_are():
    words = ["a b", "$(touch x)", Path("p")]
    cost = generic.CostFunction("echo $N 7 > cost").compile_command('echo "$WORD" >> words; test $N != 1')
    configuration, lowest, data = tuner(TP("WORD", Set(*words)), TP("N", Set(1, 2))).tune(
        cost.cost_file("cost")
    )
    assert (configuration, lowest) == ({"WORD": "a b", "N": 2}, (2, 7))
    assert data.number_of_evaluated_invalid_configurations == 3
    assert Path("words").read_text().splitlines()[::2] == [str(word) for word in words]


def test_the_tuners_timeout_kills_a_program():
    data = tuner(TP("S", Set(1000))).timeout(0.1).tune(generic.CostFunction("sleep $S"))[2]
    assert "0.1" in data.history[0].message


def test_ctrl_c_kills_a_program():
    cost = generic.CostFunction("kill -INT $TUNER; sleep 1000")
    data = tuner(TP("TUNER", Set(os.getpid()))).tune(cost)[2]
    assert (data.terminated_early, len(data.history)) == (True, 0)


def test_python_code_is_built_and_called():
    calls = []

    class Work:
        def __init__(self, configuration):
            self.size = configuration["SIZE"]

        def __call__(self, first, second):
            calls.append((self.size, first, second))

    assert tuner(TP("SIZE", Set(1, 2))).tune(python.CostFunction(Work)("a", second="b"))[1] >= 0
    assert calls == [(1, "a", "b"), (2, "a", "b")]


def test_opencl_in_the_spelling_of_the_slides():
    wpt = TP("WPT", Interval(2, 3, lambda i: 2**i), lambda WPT: N % WPT == 0)
    ls = TP("LS", Set(2, 3), lambda WPT, LS: (N / WPT) % LS == 0)
    cost = scale_cost().check_result(1, lambda a, x: a * x, absolute_difference(0.01)).log_file("runs.csv")
    config = tuner(wpt, ls).search_technique(AUCBandit()).tune(cost, Evaluations(50))
    assert dict(config) == {"WPT": 4, "LS": 2}
    errors = {row["WPT"]: row["error"] for row in csv.DictReader(Path("runs.csv").read_text().splitlines())}
    assert errors["4"] == ""
    assert "element 1 is -2.0, not 2.0" in errors["8"]


def test_opencl_failures_may_end_the_tuning():
    cost = scale_cost().check_result(1, np.arange(N) * 2, lambda found, gold: found >= gold)
    for configuration, abort in (
        ({"WPT": 8, "LS": 2}, cost.abort_on_invalid_results),
        ({"WPT": 4, "LS": 5}, cost.abort_on_opencl_error),
    ):
        with pytest.raises(CostFunctionError):
            cost(configuration)
        abort(True)
        with pytest.raises(loopwright.Error):
            cost(configuration)


def test_opencl_limits():
    assert opencl.max_work_group_size() >= opencl.max_work_item_sizes()[0] > 0
    assert opencl.local_mem_size() > 0


def test_faults_in_a_kernels_description_are_named():
    with pytest.raises(TypeError, match=r"np\.int32"):
        scale_cost().kernel_args(4)
    with pytest.raises(ValueError, match="64 elements, but its gold data 3"):
        scale_cost().check_result(1, np.zeros(3))({"WPT": 4, "LS": 2})
    with pytest.raises(ValueError, match="kernels a, b"):
        cuda.CostFunction("__global__ void a() {} __global__ void __launch_bounds__(32) b() {}")
    with pytest.raises(loopwright.Error, match="CUDA"):
        cuda.CostFunction('extern "C" __global__ void a() {}').device_id(99).grid_dim(1).block_dim(1)({})


def test_the_manuals_example_runs():
    manual = (Path(__file__).parents[3] / "docs" / "reference/autotune-python.md").read_text()
    scope = {}
    exec(manual.split("```python")[1].split("```")[0].replace("Evaluations(5)", "Evaluations(2)"), scope)
    assert scope["data"].number_of_evaluated_valid_configurations == 2


def test_a_program_gets_bools_as_pyatf_spells_them():
    assert generic.CostFunction("test $F = True")({"F": True}) > 0


def test_a_checkpoint_holds_one_kind_of_cost():
    made, cost = tuner(TP("N", Set(1))).checkpoint("run.jsonl"), generic.CostFunction("echo 1 > cost")
    made.tune(cost)
    with pytest.raises(loopwright.Error, match="wall time in nanoseconds"):
        made.tune(cost.cost_file("cost"))


def test_arguments_and_gold_data_are_in_one_order():
    copy = "kernel void copy(global int* a, global int* b) { b[get_global_id(0)] = a[get_global_id(0)]; }"
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    cost = opencl.CostFunction(copy).kernel_args(x.T, np.zeros((3, 2), np.int32)).check_result(1, x.T)
    assert cost.global_size(6).local_size(1)({}) >= 0


def test_commands_and_sizes_of_the_wrong_type_are_named():
    with pytest.raises(TypeError, match="must be a string for the shell"):
        generic.CostFunction(["true"])
    with pytest.raises(TypeError, match="a launch size must be a number"):
        scale_cost().global_size("256 // WPT")
    with pytest.raises(TypeError, match="each dimension is an argument"):
        scale_cost().global_size(lambda WPT: (N // WPT, 1))({"WPT": 4, "LS": 2})
