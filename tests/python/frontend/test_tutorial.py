import subprocess
import sys

import numpy as np
import pytest

import loopwright as lw
from bench import ROOT
from bench.tutorial import steps as tutorial

TEXT, STEPS = tutorial.read_steps()


@pytest.mark.parametrize("title", STEPS)
@pytest.mark.parametrize(("m", "n", "k"), [(96, 64, 32), (103, 75, 41)])
def test_each_step_computes_the_product(title, m, n, k):
    random = np.random.default_rng(0)
    a, b = (random.integers(-9, 9, shape).astype(np.float32) for shape in [(m, k), (k, n)])
    product = lw.kernel(TEXT, schedule=STEPS[title], dims={"M": m, "N": n, "K": k}, threads=2)
    np.testing.assert_array_equal(product(a, b), a @ b)


def test_each_step_changes_the_loops():
    written = [schedule for schedule in STEPS.values() if not tutorial.is_template(schedule)]
    assert len({lw.kernel(TEXT, schedule=schedule).loops for schedule in written}) == 7


def test_the_reduction_loop_is_refused_threads():
    with pytest.raises(lw.Error, match=r"parallel ko.*reduction"):
        lw.kernel(TEXT, schedule=STEPS["7. Threads"].replace("parallel block", "parallel ko"))


def test_the_python_blocks_run():
    names = {"text": TEXT, "schedule": STEPS["8. A template"]}
    for block in tutorial.code_blocks(tutorial.PAGE.read_text(), "python"):
        exec(block, names)
    assert "Rows" not in names["product"].schedule
    np.testing.assert_allclose(names["again"](names["a"], names["b"]), names["a"] @ names["b"], rtol=1e-4)


def test_the_command_prints_a_line_for_each_step():
    command = [sys.executable, "-m", "bench.tutorial", "--size", "50", "--time", "0.5", "--block", "0"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert [line[:26].strip() for line in result.stdout.splitlines()] == [*STEPS, "With no schedule given"]
