import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

import loopwright
from command import PROGRAM, call, error_of, json_of, records_in, text_of
from small_models import CONVNET_INPUT, assert_matches_onnxruntime, random, save

VERBS = ["tune", "run", "bench", "verify", "show", "db list", "db export", "db import", "db merge"]


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help(verb):
    text = text_of(*verb.split(), "--help")
    assert "--json" in text
    assert "--db" in text


def test_the_package_starts_the_command():
    version = subprocess.check_output([sys.executable, "-m", "loopwright", "--version"], text=True)
    assert version == f"loopwright {loopwright.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "a verb is required"),
        ("fly", "unknown verb 'fly'"),
        ("db fly", "unknown verb 'fly'"),
        ("run a.onnx --dim M=3,N=4", "repeat --dim"),
        ("run a.onnx --shape a=3,b=4", "repeat --shape"),
        ("db", "subcommand"),
        ("run", "MODEL is required"),
        ("run a.onnx b.onnx", "b.onnx"),
        ("run a.onnx --fast", "--fast"),
        ("run a.onnx --input x.npy", "--input: expected a name, '=' and a value, not 'x.npy'"),
        ("run a.onnx --threads 0", "--threads: expected a whole number of at least 1, not '0'"),
        ("run a.onnx --threads 99999999999", "--threads: 99999999999 is out of range"),
        ("run a.onnx --shape x=1x3x", "--shape: expected a shape such as 1x3x224x224, not '1x3x'"),
        ("run a.onnx --dim batch=-1", "--dim: expected a whole number of at least 0, not '-1'"),
        ("tune a.onnx --time soon", "--time: expected a positive duration"),
        ("tune a.onnx --time 5d", "--time: expected a positive duration"),
        ("tune a.onnx --time nan", "--time: expected a positive duration"),
        ("tune a.onnx --trials 1.5", "--trials: expected a whole number"),
    ],
)
def test_bad_usage_has_status_2(arguments, cause):
    assert cause in error_of(*arguments.split(), status=2)


def test_run_writes_each_output(convnet):
    x = random(*CONVNET_INPUT)
    np.save("x.npy", x)
    report = json_of("run", convnet, "--input", "x=x.npy", "--output-dir", "out/deep", "--threads", "2")
    assert report["outputs"] == [
        {"name": "scores", "shape": [1, 10], "file": "out/deep/scores.npy"},
        {"name": "features", "shape": [1, 24, 17, 17], "file": "out/deep/features.npy"},
    ]
    assert_matches_onnxruntime(convnet, {"x": x}, [np.load(output["file"]) for output in report["outputs"]])


def test_run_takes_open_dimensions_from_the_input(dynamic):
    x = random(7, 40)
    np.save("x.npy", x)
    assert text_of("run", dynamic, "--input", "x=x.npy") == "y [7, 56]: ./y.npy\n"
    assert_matches_onnxruntime(dynamic, {"x": x}, [np.load("y.npy")])


def test_output_names_stay_apart_and_inside_the_folder(tmp_path):
    names = ["../up", "a/b", "a_b", "a%2Fb", "..", "-r", "two\nlines", "é", "n" * 300, "n" * 301]
    nodes = [helper.make_node("Add", ["x", f"c{i}"], [name]) for i, name in enumerate(names)]
    weights = {f"c{i}": np.float32([i]) for i in range(len(names))}
    model = save(tmp_path / "names.onnx", nodes, {"x": [1]}, {name: [1] for name in names}, weights)
    np.save("x.npy", np.float32([0]))

    outputs = json_of("run", model, "--input", "x=x.npy", "--output-dir", "out")["outputs"]
    assert [output["name"] for output in outputs] == names
    assert [np.load(output["file"])[0] for output in outputs] == list(range(len(names)))
    assert {Path(output["file"]) for output in outputs} == set(Path("out").iterdir())
    assert len(text_of("run", model, "--input", "x=x.npy", "--output-dir", "out").splitlines()) == len(names)


def test_input_names_and_files_may_hold_an_equals_sign(tmp_path):
    model = save(tmp_path / "m.onnx", [helper.make_node("Relu", ["a=b"], ["y"])], {"a=b": [2]}, {"y": [2]})
    np.save("c=d.npy", np.float32([-1, 2]))
    text_of("run", model, "--input", "a=b=c=d.npy")
    assert np.load("y.npy").tolist() == [0, 2]


def test_a_kernel_file_is_a_model():
    Path("twice.lw").write_text("size N = 4\ninput A: f32[N]\noutput B[i < N] = A[i] * 2\n")
    np.save("a.npy", np.float32([1, 2, 3]))
    text_of("run", "twice.lw", "--dim", "N=3", "--input", "A=a.npy")
    assert np.load("B.npy").tolist() == [2, 4, 6]


@pytest.mark.parametrize("size", [["--dim", "batch=5"], ["--shape", "x=5x40"]])
def test_bench_times_the_model_and_its_kernels(dynamic, size):
    report = json_of("bench", *size, dynamic, "--time", "50ms")
    [kernel] = report["kernels"]
    assert report["latency_ms"] > 0
    assert kernel["gflops"] > 0
    assert (kernel["calls"], kernel["tuned"]) == (1, False)
    assert kernel["name"] in text_of("bench", dynamic, *size, "--time", "50ms")


def test_verify_passes_a_correct_model(convnet):
    report = json_of("verify", convnet)
    assert (report["matches"], report["first_difference"]) == (True, None)
    assert report["error"] < 1e-4
    assert "matches" in text_of("verify", convnet)


def test_show_lists_tasks_and_prints_their_forms(convnet):
    forms = ["computation", "sketches", "schedule", "loops", "assembly"]
    tasks = json_of("show", convnet, *(f"--{form}" for form in forms))["tasks"]
    heaviest = max(tasks, key=lambda task: len(task["assembly"]))
    assert all(heaviest[form] for form in forms)
    assert all(task["name"] in text_of("show", convnet) for task in tasks)

    text = text_of("show", convnet, "--task", heaviest["name"], "--computation")
    assert text == f"# {heaviest['name']}: computation (default)\n{heaviest['computation']}\n"
    assert "no task 'other'" in error_of("show", convnet, "--task", "other")


def test_records_travel_between_databases(dense):
    text_of("tune", dense, "--trials", "6", "--db", "a.db")
    listing = json_of("db", "list", "--db", "a.db")
    count = listing["records"]
    assert count == sum(task["records"] for task in listing["tasks"]) >= 6
    assert text_of("db", "--db", "a.db", "list").endswith(f"{count} records in a.db\n")

    assert json_of("db", "export", "a.jsonl", "--db", "a.db") == {"records": count}
    assert json_of("db", "import", "a.jsonl", "--db", "b.db") == {"added": count}
    assert json_of("db", "import", "a.jsonl", "--db", "b.db") == {"added": 0}
    assert json_of("db", "merge", "a.db", "b.db", "--db", "c.db") == {"added": count}
    assert records_in("c.db") == count
    assert "`db import`" in error_of("db", "merge", "a.jsonl", "--db", "c.db")
    assert "`db merge`" in error_of("db", "import", "a.db", "--db", "c.db")


def test_the_default_database_is_in_the_cache_folder(dense, tmp_path):
    text_of("tune", dense, "--trials", "2")
    listing = json_of("db", "list")
    assert listing["records"] >= 2
    assert Path(listing["db"]).is_relative_to(tmp_path / "cache")


def test_a_result_that_cannot_be_printed_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([PROGRAM, "db", "list"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr == "loopwright: cannot print the result: No space left on device\n"


@pytest.mark.parametrize(
    "verb", ["run {} --input x=x.npy", "bench {} --time 10ms", "verify {}", "show {}", "db list"]
)
def test_a_missing_database_gets_a_warning(dense, verb):
    np.save("x.npy", random(24, 40))
    arguments = verb.format(dense.name).split()
    result = call(*arguments, "--db", "typo.db")
    assert result.returncode == 0
    assert result.stderr == "loopwright: warning: the database typo.db does not exist, so nothing is tuned\n"
    assert call(*arguments).stderr == ""


def test_tasks_have_distinct_names_and_are_found_by_a_part():
    nodes = [helper.make_node("MatMul", ["x", "v"], ["h"]), helper.make_node("MatMul", ["h", "w"], ["y"])]
    save(
        "m.onnx",
        nodes,
        {"x": [4, 8]},
        {"h": [4, 16], "y": [4, 16]},
        {"v": random(8, 16), "w": random(16, 16)},
    )

    def found(text):
        return [task["name"] for task in json_of("show", "m.onnx", "--task", text)["tasks"]]

    assert found("MatMul") == ["MatMul 4x16", "MatMul 4x16 (2)"]
    assert found("MatMul 4x16") == ["MatMul 4x16"]


def test_a_conversion_comes_after_an_integer_division():
    Path("half.lw").write_text(
        "size S = 5\ninput A: f32[1]\noutput B[i < 1] = A[i] * f32(S / 2) + f32(S) / 2\n"
    )
    np.save("a.npy", np.float32([10]))
    text_of("run", "half.lw", "--input", "A=a.npy")
    assert np.load("B.npy").tolist() == [22.5]
