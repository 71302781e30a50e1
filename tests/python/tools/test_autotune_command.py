import gzip
import json
import signal
import subprocess
from pathlib import Path

import pytest

from command import PATIENCE_SECONDS, PROGRAM, call, error_of, json_of, text_of, wait_until

VALID = [(x, y) for x in (1, 2, 4, 8) for y in range(1, 5) if x % y == 0]
WRITE_COST = ("--run", "echo $((100 - 10 * x + y)) > cost.txt", "--cost-file", "cost.txt")


def problem(values=None, conditions=("x % y == 0",), **sections):
    values = values or {"x": "[2**i for i in range(4)]", "y": "list(range(1, 5))"}
    space = {
        "TuningParameters": [{"Name": name, "Type": "int", "Values": text} for name, text in values.items()],
        "Conditions": [{"Parameters": [], "Expression": text} for text in conditions],
    }
    Path("p.json").write_text(json.dumps({"ConfigurationSpace": space, **sections}))
    return "p.json"


def recording(configurations=None):
    """With the quirks of published files. The configuration that would be best has failed."""
    results = [
        {
            "configuration": configuration,
            "times": {"compilation": 1.5},
            "invalidity": "compile" if failed else "correct",
            "correctness": int(not failed),
            "measurements": [
                {"name": "time", "value": "CompilationFailedConfig" if failed else time, "unit": ""}
            ],
            "objectives": ["time"],
        }
        for configuration in configurations or [{"y": y, "x": x} for x, y in VALID]
        for time in [configuration.get("y", 1) / configuration["x"] ** 2]
        for failed in [time == 1 / 64]
    ]
    text = json.dumps({"metadata": {"timeunit": "miliseconds"}, "results": results})
    Path("r.json.gz").write_bytes(gzip.compress(text.encode()))
    return "r.json.gz"


def results_in(file):
    return json.loads(Path(file).read_text())["results"]


def test_counts_whatever_the_other_sections_hold():
    file = problem(KernelSpecification={"Language": 7}, Search={"Name": "?"}, Budget=3)
    assert json_of("autotune", file, "--count")["size"] == len(VALID)
    assert text_of("autotune", file, "--count") == f"{len(VALID)} valid configurations of 16\n"


def test_a_size_past_64_bits_is_an_exact_integer():
    file = problem(dict.fromkeys("abc", "list(range(10**9 + 1))"), conditions=())
    assert json_of("autotune", file, "--count")["size"] == (10**9 + 1) ** 3


def test_reads_a_file_as_windows_saves_it():
    file = Path(problem())
    text = json.dumps(json.loads(file.read_text()), indent=1).replace("\n", "\r\n")
    file.write_bytes(text.encode("utf-8-sig"))
    assert json_of("autotune", file, "--count")["size"] == len(VALID)
    file.write_bytes(text.encode("utf-16"))
    assert "save it as UTF-8" in error_of("autotune", file, "--count")


def test_points_at_bad_json():
    Path("p.json").write_text('{\n "Budget": NaN}')
    result = call("autotune", "p.json")
    assert result.returncode == 1
    assert "p.json is not valid JSON" in result.stderr
    assert result.stderr.splitlines()[1:] == [' "Budget": NaN}', "           ^"]


def test_replays_in_the_unit_of_the_recording():
    found = json_of("autotune", problem(KernelSpecification={}), "--replay", recording(), "-o", "out.json")
    assert (found["best_cost"], found["unit"]) == (2 / 64, "milliseconds")
    assert found["best_configuration"] == {"x": 8, "y": 2}
    assert (found["evaluations"], found["failed_evaluations"]) == (len(VALID), 1)
    assert json_of("autotune", "p.json", "--replay", "out.json")["best_cost"] == 2 / 64


def test_a_seed_fixes_the_search():
    def order(seed):
        text_of("autotune", problem(), "--replay", recording(), "--seed", seed, "-o", "out.json")
        return [result["configuration"] for result in results_in("out.json")]

    assert order("1") == order("1") != order("2")


def test_follows_the_problem_unless_an_option_says_otherwise():
    file = problem(
        Search={"Name": "brute_force"},
        Budget=[
            {"Type": "TuningDuration", "BudgetValue": 999},
            {"Type": "ConfigurationCount", "BudgetValue": 3},
        ],
        General={"OutputFile": "Results", "OutputFormat": "JSON"},
    )
    text_of("autotune", file, "--replay", recording())
    assert not Path("Results.json").exists()
    text_of("autotune", file, "--run", "true")
    assert [tuple(result["configuration"].values()) for result in results_in("Results.json")] == VALID[:3]
    assert json_of("autotune", file, "--replay", "Results.json")["output"] is None
    assert json_of("autotune", file, "--replay", recording(), "--evaluations", "5")["evaluations"] == 5


def test_an_error_in_mid_run_keeps_the_results_so_far():
    run = "if test $x = 1; then echo 1 > cost; else mkdir cost; fi"
    options = ("--run", run, "--cost-file", "cost", "--technique", "exhaustive", "-o", "out.json")
    result = call("autotune", problem(), *options)
    assert result.returncode == 1
    assert "must be a plain file" in result.stderr
    assert len(results_in("out.json")) == 2


def test_a_replay_searches_only_what_the_file_covers():
    covered = [{"x": 2, "y": 10**8}, {"x": 2, "y": 7}, {"x": 5, "y": 7}]
    file = problem(dict.fromkeys("xy", "range(10**9)"), conditions=())
    result = call("autotune", file, "--replay", recording(covered), "--json")
    assert result.returncode == 0
    assert f"covers only 3 of the {10**18} configurations" in result.stderr
    found = json.loads(result.stdout)
    assert (found["evaluations"], found["best_configuration"]) == (3, covered[2])


@pytest.mark.parametrize(
    ("configurations", "cause"),
    [
        ([{"x": 1}], "no parameter y: these are the results of another problem"),
        (
            [{"x": 1, "y": 1, "z": z} for z in (1, 2)],
            "no parameter z: these are the results of another problem",
        ),
        ([{"x": 3, "y": 1}], "no result for any configuration"),
    ],
)
def test_refuses_the_results_of_another_problem(configurations, cause):
    assert cause in error_of("autotune", problem(), "--replay", recording(configurations))


def test_refuses_a_recording_that_is_cut_short():
    file = Path(recording())
    file.write_bytes(file.read_bytes()[:-20])
    assert "cut short" in error_of("autotune", problem(), "--replay", file)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("[]", "TuningParameters[0].Values: there are no values"),
        ("[0.5]", "0.5 is not of the parameter's Type"),
        ("7", "expected a list, a tuple or a range but found an int"),
        ("[n]", "'n' is not defined"),
    ],
)
def test_names_what_is_wrong_with_values(values, cause):
    assert cause in error_of("autotune", problem({"x": values}, conditions=()), "--count")


def test_points_at_bad_syntax():
    result = call("autotune", problem(conditions=["x = 1"]), "--count")
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "loopwright: p.json: ConfigurationSpace.Conditions[0].Expression: column 3: "
        "write '==' instead of '='",
        "x = 1",
        "  ^",
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--technique luck", "there are model-guided"),
        ("--evaluations 0", "at least 1"),
        ("--compile make", "requires --run"),
        ("--run true --replay r.json", "excludes"),
        ("--replay r.json -o ./r.json", "would replace the replayed file"),
        ("--run true --cost-file p.json", "would replace p.json"),
    ],
)
def test_bad_usage(options, cause):
    assert cause in error_of("autotune", problem(), *options.split(), status=2)


@pytest.mark.parametrize(("output", "cause"), [("p.json", "not replaced"), ("no/out.json", "No such file")])
def test_refuses_a_bad_output_before_tuning(output, cause):
    assert cause in error_of("autotune", problem(), "--run", "touch ran", "-o", output)
    assert not Path("ran").exists()


def test_tunes_a_program_and_resumes():
    options = ("--compile", "echo noise; echo >> built; test $y != 1", *WRITE_COST, "--log", "log")
    assert json_of("autotune", problem(), *options, "--evaluations", "6")["evaluations"] == 6
    found = json_of("autotune", problem(), *options)
    assert (found["best_cost"], found["failed_evaluations"]) == (22, 4)
    assert len(Path("built").read_text()) == len(VALID)


def test_fails_if_every_evaluation_does():
    result = call(
        "autotune", problem(), "--run", "sleep 99", "--timeout", "20ms", "--evaluations", "2", "-o", "o"
    )
    assert result.returncode == 1
    assert "every evaluation failed" in result.stderr
    assert [entry["invalidity"] for entry in results_in("o")] == ["timeout"] * 2


def test_ctrl_c_keeps_the_results_so_far():
    run = "if test $x = 4; then touch waiting; sleep 999; fi"
    options = ["--run", run, "--technique", "exhaustive", "-o", "out.json", "--json"]
    with subprocess.Popen([PROGRAM, "autotune", problem(), *options], stdout=subprocess.PIPE) as process:
        wait_until(Path("waiting").exists)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert (process.returncode, json.loads(output)["stopped"]) == (0, True)
    assert len(results_in("out.json")) == 3


def test_runs_and_checks_an_opencl_kernel():
    Path("scale.cl").write_text("""
        __kernel void scale(float a, __global float* v) {
          for (int k = 0; k < min(x, 2); ++k) v[get_global_id(0) * x + k] *= a;  // wrong if x is 4
        }""")
    vector = {"Name": "v", "Type": "float", "MemoryType": "Vector", "Size": 64}
    kernel = {
        "Language": "OpenCL",
        "KernelName": "scale",
        "KernelFile": "scale.cl",
        "GlobalSize": {"X": "64 // x"},
        "LocalSize": {"X": "4"},
        "Arguments": [
            {"Type": "float", "MemoryType": "Scalar", "FillValue": 3},
            {**vector, "FillType": "Generator", "DataSource": "i"},
        ],
        "ReferenceArguments": [{"TargetName": "v", "FillType": "Generator", "DataSource": "3 * i"}],
    }
    file = problem({"x": "[2, 4]"}, (), KernelSpecification=kernel, General={"TimeUnit": "Microseconds"})
    found = json_of("autotune", file, "-o", "out.json")
    assert (found["best_configuration"], found["unit"]) == ({"x": 2}, "microseconds")
    assert {entry["invalidity"] for entry in results_in("out.json")} == {"correct", "correctness"}

    file = problem(KernelSpecification={**kernel, "Device": {"Name": "Abacus"}})
    assert "no device has 'Abacus' in its name; found: " in error_of("autotune", file)


def test_a_kernel_gets_the_macros_of_kernel_tuner():
    source = """
        #ifndef kernel_tuner
        #define block_size_x 1
        #endif
        kernel void sizes(global int* v) {
          bool right = block_size_x == get_local_size(0) && block_size_y == 2 && block_size_z == 1;
          right &= grid_size_x == get_num_groups(0) && grid_size_y == 3 && grid_size_z == 1;
          #pragma unroll loop_unroll_factor_i
          for (int i = 0; i < 4; ++i) v[i] = right * kernel_tuner;
        }"""
    Path("sizes.cl").write_text(source)
    kernel = {
        "Language": "OpenCL",
        "KernelName": "sizes",
        "KernelFile": "sizes.cl",
        "ProblemSize": [10, 6],
        "LocalSize": {"X": "block_size_x", "Y": "2"},
        "Arguments": [{"Name": "v", "Type": "int32", "MemoryType": "Vector", "Size": 4}],
        "ReferenceArguments": [{"TargetName": "v", "FillType": "Constant", "FillValue": 1}],
    }
    file = problem(
        {"block_size_x": "[2, 4]", "loop_unroll_factor_i": "[0, 2]"}, (), KernelSpecification=kernel
    )
    found = json_of("autotune", file)
    assert (found["evaluations"], found["failed_evaluations"]) == (4, 0)

    Path("sizes.cl").write_text(source.replace("#ifndef", "#ifdef"))
    refused = call("autotune", file)
    assert refused.returncode == 1
    assert "redefines the parameter block_size_x" in refused.stderr


def test_a_mistake_in_the_set_up_costs_neither_the_log_nor_old_results():
    text_of("autotune", problem(), "--run", "true", "-o", "out.json")
    good = Path("out.json").read_text()
    options = (
        "autotune",
        "p.json",
        "--run",
        "test -e program && sh program",
        "--log",
        "log",
        "-o",
        "out.json",
    )
    assert call(*options).returncode == 1
    assert Path("out.json").read_text() == good
    Path("program").write_text("echo one; echo two; test $x != 1")
    failure = "First failure: x = 1, y = 1: the run command failed: exit status 1\n  one\n  two\n"
    assert failure in text_of(*options)
    assert f"Resumed {len(VALID)} from log\n" in text_of(*options)


def test_shows_a_failed_programs_output_as_lines():
    result = call("autotune", problem(), "--run", r"printf 'a\r\nb\033'; false")
    assert result.stderr.splitlines()[1:] == ["  a", r"  b\x1b"]


def test_a_log_holds_one_kind_of_cost():
    text_of("autotune", problem(), "--run", "true", "--log", "log")
    for other in (WRITE_COST, ("--replay", recording())):
        assert 'its costs are "wall time in milliseconds"' in error_of(
            "autotune", "p.json", *other, "--log", "log"
        )


def test_refuses_an_unknown_key_in_the_space():
    file = Path(problem())
    file.write_text(file.read_text().replace("Conditions", "Constraints"))
    assert "'Constraints' is unknown; the keys here are" in error_of("autotune", file, "--count")


def test_a_missing_program_is_an_error_until_one_has_run():
    options = ("autotune", problem(), "--technique", "exhaustive", "--json", "--run")
    result = call(*options, "./missing")
    assert (result.returncode, json.loads(result.stdout)["evaluations"]) == (1, 0)
    assert "exit status 127" in result.stderr
    assert json.loads(call(*options, "test $x = 1 || ./missing").stdout)["evaluations"] == len(VALID)


def test_every_objective_is_reported():
    run = ("--run", "test $x != 1 && echo $x $y > cost", "--cost-file", "cost", "-o", "out.json")
    assert json_of("autotune", problem(), *run)["best_costs"] == [2, 1]
    assert {len(result["objectives"]) for result in results_in("out.json")} == {2}
