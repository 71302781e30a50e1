"""Schedules and templates for kernel files, through the command."""

import json
from pathlib import Path

import numpy as np
import pytest

from command import call, error_of, json_of, records_in, text_of

MATMUL = """\
size M = 20, N = 32, K = 24
input A: f32[M, K]
const B: f32[K, N]
output C[i < M, j < N] = sum(k < K) A[i, k] * B[k, j]
"""
KERNELS = {
    "matmul": MATMUL,
    "epilogue": MATMUL.replace("output C", "C") + "output D[i < M, k < N] = max(C[i, k], 0)\n",
    "softmax": """\
input X: f32[16, 100]
Top[i < 16] = max(k < 100) X[i, k]
E[i < 16, j < 100] = exp(X[i, j] - Top[i])
output S[i < 16, j < 100] = E[i, j] / sum(k < 100) E[i, k]
""",
    "window": """\
input X: f32[12, 12, 32]
const W: f32[3, 3, 32]
P[y < 14, x < 14, c < 32] = select(y >= 1 && y < 13 && x >= 1 && x < 13, X[y - 1, x - 1, c], 0)
output Y[y < 12, x < 12, c < 32] = sum(r < 3, s < 3) P[y + r, x + s, c] * W[r, s, c]
""",
    "canonical names, swapped": "input y0: f32[64, 48]\noutput x0[i1 < 48, i0 < 64] = y0[i0, i1]\n",
}
BY_HAND = "split C.j by 8 into jo, ji\nreorder C.k, ji\nvectorize ji\n"
TEMPLATE = """\
hole V in {1, 8, 16}
hole P in 0..1
where V * P < 16
split C.j by V into jo, ji
reorder C.k, ji
vectorize ji
parallel C.k when P == 1
"""


def write(name, kernel, schedule=None):
    Path(name).write_text(kernel if schedule is None else f"{kernel}schedule:\n{schedule}")
    return name


def shown(model, form, *options):
    [task] = json_of("show", model, f"--{form}", *options)["tasks"]
    return task[form]


def test_a_schedule_runs_from_the_kernel_file_or_from_its_own():
    write("m.lw", MATMUL, "unroll C.i\n")
    Path("m.schedule").write_text(BY_HAND)
    own = ["--schedule-file", "m.schedule"]
    assert shown("m.lw", "schedule") == "unroll C.i\n"
    assert shown("m.lw", "schedule", *own) == BY_HAND
    assert json_of("verify", "m.lw", *own)["matches"]
    assert "written" in text_of("bench", "m.lw", "--time", "10ms", *own)

    random = np.random.default_rng(0)
    a, b = random.random((20, 24), np.float32), random.random((24, 32), np.float32)
    np.save("a.npy", a)
    np.save("b.npy", b)
    text_of("run", "m.lw", "--input", "A=a.npy", "--input", "B=b.npy", *own)
    np.testing.assert_allclose(np.load("C.npy"), a @ b, rtol=1e-5)


@pytest.mark.parametrize("verb", ["run", "tune", "bench", "verify", "show"])
def test_a_schedule_file_must_exist_and_needs_kernel_text(verb, dense):
    assert "cannot read none" in error_of(verb, write("m.lw", MATMUL), "--schedule-file", "none")
    assert error_of(verb, dense, "--schedule-file", "none").endswith("dense.onnx is not a .lw file")


def test_a_refused_step_is_shown_with_a_caret():
    Path("bad.schedule").write_text("unroll C.i\n\tunroll C.z  # \x1b[2J\n")
    result = call("show", write("m.lw", MATMUL), "--schedule-file", "bad.schedule")
    message, source, caret = result.stderr.splitlines()
    assert result.returncode == 1
    assert message.startswith("loopwright: bad.schedule:2:")
    assert source[caret.index("^") :].startswith(("unroll C.z", "C.z"))
    assert "\x1b" not in source


def test_tuning_a_fixed_schedule_says_how_to_get_a_search():
    result = call("tune", write("m.lw", MATMUL, BY_HAND), "--json")
    [line] = result.stderr.splitlines()
    assert (result.returncode, json.loads(result.stdout)["trials"]) == (0, 0)
    assert "nothing to search: remove the schedule, or make a number a hole" in line


def test_a_template_is_searched_whole_and_its_winner_replays():
    write("m.lw", MATMUL, TEMPLATE)
    assert shown("m.lw", "sketches").startswith("hole V in {1, 8, 16}\n")
    result = json_of("tune", "m.lw", "--db", "m.db")
    assert (result["trials"], result["failed_trials"]) == (4, 2)
    assert records_in("m.db") >= 4  # a withdrawal is a record too
    winner = shown("m.lw", "schedule", "--db", "m.db")
    assert result["winners"] == [{"name": "m", "schedule": winner}]
    assert text_of("tune", "m.lw", "--db", "m.db").endswith(winner)
    assert shown(write("won.lw", MATMUL, winner), "loops") == shown("m.lw", "loops", "--db", "m.db")
    assert not json_of("show", write("plain.lw", MATMUL), "--db", "m.db")["tasks"][0]["tuned"]


def test_a_template_may_name_a_stage_that_the_parser_made():
    write("s.lw", KERNELS["softmax"], "hole T in {2, 4}\nsplit S.sum0.k by T into ko, ki\n")
    result = json_of("tune", "s.lw")
    assert (result["trials"], result["failed_trials"], result["warnings"]) == (1, 0, [])


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_what_show_prints_can_be_pasted_after_the_kernel(kernel):
    write("k.lw", kernel)
    write("pasted.lw", kernel, text_of("show", "k.lw", "--schedule"))
    assert shown("pasted.lw", "loops") == shown("k.lw", "loops")
    assert json_of("verify", "pasted.lw")["matches"]
    first_sketch = shown("k.lw", "sketches").split("# sketch 2")[0]
    assert json_of("verify", write("template.lw", kernel, first_sketch))["matches"]


def test_show_prints_the_loops_after_any_step_or_pass():
    write("m.lw", MATMUL, BY_HAND)
    assert len({shown("m.lw", "loops", "--after-step", str(step)) for step in range(4)}) == 4
    assert text_of("show", "m.lw", "--after-step", "1") == text_of(
        "show", "m.lw", "--after-step", "1", "--loops"
    )
    assert error_of("show", "m.lw", "--after-step", "4").endswith("from 0 (before any step) to 3")

    passes = error_of("show", "m.lw", "--after-pass", "other").split("choose from ")[1].split(", ")
    programs = {shown("m.lw", "loops", "--after-pass", name) for name in passes}
    assert len(programs) > 1
    assert all(programs)
    assert "excludes" in error_of("show", "m.lw", "--after-step", "0", "--after-pass", passes[0], status=2)


def test_an_import_names_a_bad_schedule_in_one_line():
    text_of("tune", write("m.lw", MATMUL, TEMPLATE), "--trials", "1")
    text_of("db", "export", "all.jsonl")
    Path("bad.jsonl").write_text(Path("all.jsonl").read_text().replace('"split', '"spl1t'))
    line = error_of("db", "import", "bad.jsonl")
    assert "bad.jsonl:2: schedule:1:1: " in line
    assert "^" not in line
