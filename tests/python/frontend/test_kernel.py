from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from bench.tutorial import steps as tutorial
from command import DOCS

PRODUCT = """
size M = 40, N = 24, K = 33
input A: f32[M, K]
const B: f32[K, N]
C[i < M, j < N] = sum(k < K) A[i, k] * B[k, j]
output D[i < M, j < N] = max(C[i, j], 0)
"""
TEMPLATE = "hole T in {3, 5}\nsplit C.i by T into io, ii"

A, B = (np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32) for shape in [(40, 33), (33, 24)])
D = np.maximum(A @ B, 0)


def test_inputs_go_by_name_or_position():
    f = lw.kernel(PRODUCT, threads=2)
    for result in (f(B=B, A=A), f(A, B), f(np.asfortranarray(A), B=B)):
        np.testing.assert_array_equal(result, D, strict=True)


def test_several_outputs_are_a_tuple_and_any_name_is_a_keyword():
    f = lw.kernel("input self: i64[3]\noutput Twice[i < 3] = 2 * self[i]\noutput All[] = sum(i < 3) self[i]")
    result = f(self=[1, 2, 3])
    assert isinstance(result, tuple)
    assert [array.tolist() for array in result] == [[2, 4, 6], 6]


def test_dims_set_sizes():
    np.testing.assert_array_equal(lw.kernel(PRODUCT, dims={"M": 7})(A[:7], B), D[:7])


@pytest.mark.parametrize("schedule", [None, "", "split C.k by 8 into a, b\nvectorize b", TEMPLATE])
def test_the_schedule_replays(schedule):
    f = lw.kernel(PRODUCT, schedule=schedule)
    again = lw.kernel(PRODUCT, schedule=f.schedule)
    assert (again.schedule, again.loops) == (f.schedule, f.loops)
    np.testing.assert_array_equal(again(A, B), D)


def test_an_empty_schedule_leaves_the_loops_alone():
    assert lw.kernel(PRODUCT, schedule="").loops != lw.kernel(PRODUCT).loops
    assert "parallel" in lw.kernel(PRODUCT + "schedule:\nparallel C.i").loops
    assert "parallel" not in lw.kernel(PRODUCT + "schedule:\nparallel C.i", schedule="").loops


@pytest.mark.parametrize("schedule", [None, TEMPLATE])
def test_after_tuning_it_runs_what_the_database_holds(schedule):
    f = lw.kernel(PRODUCT, schedule=schedule, db="kernel.db")
    assert 0 < f.tune(trials=6, progress=False).trials <= 6
    assert f.schedule == lw.kernel(PRODUCT, schedule=schedule, db="kernel.db").schedule
    assert f.loops == lw.kernel(PRODUCT, schedule=f.schedule).loops
    np.testing.assert_array_equal(f(A, B), D)


def test_a_fixed_schedule_leaves_nothing_to_tune():
    with pytest.warns(RuntimeWarning, match="nothing to search"):
        assert lw.kernel(PRODUCT, schedule="parallel C.i").tune(progress=False).trials == 0


def test_a_session_and_the_tuner_take_a_schedule_file():
    Path("product.lw").write_text(PRODUCT)
    Path("good").write_text(TEMPLATE)
    Path("bad").write_text("parallel C.k")
    result = lw.tune("product.lw", schedule_file="good", trials=50, progress=False)
    assert 0 < result.trials <= 2
    assert result.winners[0]["schedule"].startswith(("split C.i by 3", "split C.i by 5"))
    session = lw.InferenceSession("product.lw", schedule_file=Path("good"))
    np.testing.assert_array_equal(session.run(None, {"A": A, "B": B})[0], D)
    with pytest.raises(lw.Error, match="reduction loop"):
        lw.InferenceSession("product.lw", schedule_file="bad")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: lw.kernel(Path("a.lw")), TypeError, "text must be a str"),
        (lambda: lw.kernel(PRODUCT, schedule=["inline C"]), TypeError, "schedule must be a str"),
        (lambda: lw.kernel("output Y[i < 3] = X[i]"), lw.Error, ":1:19: no tensor X"),
        (lambda: lw.kernel(PRODUCT, schedule="parallel C.k"), lw.Error, "reduction loop"),
        (lambda: lw.kernel(PRODUCT, dims={"Q": 1}), lw.Error, "'Q'"),
        (lambda: lw.kernel(PRODUCT)(A, B, B), TypeError, "too many arrays"),
        (lambda: lw.kernel(PRODUCT)(A, A=A), TypeError, "'A' is given both"),
        (lambda: lw.kernel(PRODUCT)(A), lw.Error, "'B'"),
        (lambda: lw.kernel(PRODUCT)(A, B, Z=B), lw.Error, "no input 'Z'"),
        (lambda: lw.kernel(PRODUCT)(A[:, :5], B), lw.Error, "K"),
        (lambda: lw.kernel(PRODUCT)(A.astype(float), B), lw.Error, "'A' has type f64"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_manuals_examples_run():
    names = {}
    for block in tutorial.code_blocks((DOCS / "reference/kernels-from-code.md").read_text(), "python"):
        exec(block, names)
    assert (names["scores"] == 8).all()


def test_a_constant_that_changes_in_place_is_packed_again():
    product = lw.kernel(
        "input A: f32[9, 20]\nconst B: f32[20, 33]\noutput C[i < 9, j < 33] = sum(k < 20) A[i, k] * B[k, j]"
    )
    a, b = np.ones((9, 20), np.float32), np.ones((20, 33), np.float32)
    for last in 1, 1, 5, 5, 1:
        b[-1, -1] = last
        np.testing.assert_array_equal(product(A=a, B=b), a @ b)
