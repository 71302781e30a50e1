"""RISE programs, through the command and from Python."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from command import call, error_of, json_of, text_of
from loopwright.rewrite import Limits, Program
from onnx_graphs import assert_close, noise

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples" / "rewrite"
# Unequal, and divided by no tile.
M, N, K = 70, 45, 38
BLOCKS = "m / 32, for n / 32, reduce k / 4"
STORED = "t0: parallel n / 32, for k, vector 32"
PRODUCTS = {
    "baseline": ["C: for m, for n, reduce k"],
    "blocking": [f"C: for {BLOCKS}, reduce 4, for 32, for 32"],
    "strategy": [f"C: for {BLOCKS}, reduce 4, for 32, for 32"],
    "vectorization": [f"C: for {BLOCKS}, reduce 4, for 32, vector 32"],
    "loop-perm": [f"C: for {BLOCKS}, for 32, reduce 4, vector 32"],
    "array-packing": [STORED, f"C: for {BLOCKS}, for 32, reduce 4, vector 32"],
    "cache-blocks": [STORED, f"C: for {BLOCKS}, for 32, unrolled reduce 4, vector 32"],
    "parallel": [STORED, f"C: parallel {BLOCKS}, for 32, unrolled reduce 4, vector 32"],
}
PRODUCT = (EXAMPLES / "matmul-baseline.rise").read_text().partition("goal:")[0]


def run(name, dims, **inputs):
    return lw.InferenceSession(EXAMPLES / f"{name}.rise", dims=dims).run(None, inputs)[0]


@pytest.mark.parametrize(("goal", "loops"), PRODUCTS.items())
def test_each_goal_has_its_loops_and_gives_the_product(goal, loops):
    found = json_of("rewrite", EXAMPLES / f"matmul-{goal}.rise")
    assert (found["found"], found["loops"]) == (True, loops)
    a, b = noise(M, K), noise(K, N, seed=1)
    assert_close(run(f"matmul-{goal}", {"m": M, "n": N, "k": K}, A=a, B=b), a @ b, 1e-4)


def test_the_compiled_loops_are_the_goals():
    listing = text_of("show", EXAMPLES / "matmul-parallel.rise", "--loops", "--after-step", "12")
    assert re.findall(r"(\w+) C\.(\S+) in 0 \.\. (\d+)", listing) == [
        ("parallel", "i0.o", "32"),
        ("for", "i1.o", "32"),
        ("for", "k0.o", "256"),
        ("for", "i0.i", "32"),
        ("unrolled", "k0.i", "4"),
        ("vector", "i1.i", "32"),
    ]


@pytest.mark.parametrize("goal", ["blocking", "parallel"])
def test_guides_are_derived_from_the_goal(goal):
    text = re.sub(
        r"^guide:.*\n( .*\n)*", "", (EXAMPLES / f"matmul-{goal}.rise").read_text(), flags=re.MULTILINE
    )
    steps = Program(text).rewrite()
    assert len(steps) > 1
    assert steps[-1].program.loops == PRODUCTS[goal]


def test_a_batched_product():
    a, b = noise(3, M, K), noise(3, K, N, seed=1)
    assert_close(run("batched-matmul", {"b": 3, "m": M, "n": N, "k": K}, A=a, B=b), a @ b, 1e-4)


def test_a_convolution():
    x, w = noise(7, 15, 5), noise(3, 3, 5, 20, seed=1)
    expected = np.einsum("hwcyx,yxcf->hwf", np.lib.stride_tricks.sliding_window_view(x, (3, 3), (0, 1)), w)
    assert_close(run("convolution", {"h": 5, "w": 13, "c": 5, "f": 20}, X=x, W=w), expected, 1e-4)
    assert json_of("rewrite", EXAMPLES / "convolution.rise")["loops"] == [
        "Y: parallel h, for f / 16, for w / 6, reduce 3, reduce 3, reduce c, unrolled 6, vector 16"
    ]


def test_a_binomial_filter_is_separated():
    x, row = noise(15, 27), np.array([1, 6, 15, 20, 15, 6, 1]) / 64
    expected = np.lib.stride_tricks.sliding_window_view(x, (7, 7)) @ row @ row
    assert_close(run("binomial", {"h": 9, "w": 21}, X=x), expected)
    assert text_of("show", EXAMPLES / "binomial.rise", "--computation").count("sum(k0 < 7)") == 2


def test_the_normal_equations_take_one_pass():
    a, x = noise(46, 35).astype(np.float64), noise(35, seed=1).astype(np.float64)
    assert_close(run("normal-equations", {"m": 46, "n": 35}, A=a, x=x), a.T @ (a @ x), 1e-12)
    assert "compute t0 at" in text_of("show", EXAMPLES / "normal-equations.rise", "--schedule")


def test_the_tuner_fills_holes_and_every_verb_takes_the_file():
    model = (EXAMPLES / "matmul-tuned.rise", f"--dim=m={M}", f"--dim=n={N}", f"--dim=k={K}", "--db", "t.db")
    tuned = json_of("tune", *model, "--trials", "6")
    assert (tuned["trials"], tuned["failed_trials"]) == (6, 0)
    assert re.search(r"pack t0 dim 0 by (16|24|32)", tuned["winners"][0]["schedule"])
    assert json_of("verify", *model)["matches"]
    assert json_of("bench", *model, "--time", "50ms")["latency_ms"] > 0
    assert json_of("report", *model, "-o", "r.html")["trials"] > 0
    assert json_of("compile", *model, "-o", "libc2.a")["prefix"] == "c2"


def test_verify_catches_a_rule_that_is_no_law():
    Path("p.rise").write_text(PRODUCT + "rule wrong: ?a * ?b = ?a - ?b\ngoal: contains(sub)")
    assert call("verify", "p.rise", "--dim=m=4", "--dim=n=4", "--dim=k=4").returncode == 1


def test_a_goal_that_is_not_reached_names_its_part():
    Path("p.rise").write_text(PRODUCT + "goal: containsMap(m, containsMap(n, contains(exp)))")
    result = call("rewrite", "p.rise", "--json")
    assert (result.returncode, json.loads(result.stdout)["found"]) == (1, False)
    assert "(saturated); nothing matched exp" in result.stderr
    assert "nothing matched exp" in error_of("show", "p.rise")


def test_plain_saturation_stops_at_its_cap():
    result = call(
        "rewrite", EXAMPLES / "matmul-parallel.rise", "--no-guides", "--max-nodes", "5000", "--json"
    )
    [step] = json.loads(result.stdout)["steps"]
    assert step["stop"] == "node limit"
    assert [size["nodes"] for size in step["growth"]] == sorted(size["nodes"] for size in step["growth"])


def test_a_file_from_another_editor_reads_like_a_clean_one():
    text = (EXAMPLES / "matmul-parallel.rise").read_text().replace("  ", "\t").replace("\n", "  # größer\r\n")
    Path("p.rise").write_bytes(b"\xef\xbb\xbf" + text.rstrip().encode())
    assert json_of("rewrite", "p.rise")["loops"] == PRODUCTS["parallel"]


def test_a_step_that_fails_leaves_the_program_to_try_again_from():
    start = Program(PRODUCT)
    failed = start.reach("containsMap(m / 8, containsMap(8, contains(div)))", limits=Limits(nodes=10))
    assert (failed.found, failed.stop, failed.unmatched) == (False, "node limit", "div")
    with pytest.raises(lw.Error, match="nothing matched div"):
        _ = failed.program
    assert start.reach("containsMap(m / 8, containsMap(8))").program.loops == [
        "C: for m / 8, for 8, for n, reduce k"
    ]
    with pytest.raises(lw.Error, match="sketch:1:13: q is not a size"):
        start.reach("containsMap(q)")


def test_the_manuals_examples_run(monkeypatch):
    pages = "".join((ROOT / "docs/reference" / name).read_text() for name in ("rise.md", "rewriting.md"))
    programs = re.findall(r"```rise\n(.*?)```", pages, re.DOTALL)
    assert programs
    for text in programs:
        assert all(step.found for step in Program(text if "output" in text else PRODUCT + text).rewrite())
    monkeypatch.chdir(ROOT)
    for code in re.findall(r"```python\n(.*?)```", pages, re.DOTALL):
        exec(code, {})
