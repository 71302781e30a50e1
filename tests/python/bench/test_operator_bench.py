import pytest

from bench.common import paired
from bench.operators import in_onnxruntime, table
from bench.operators.cases import CASES, FOLDER, SEARCH_CASES, SHAPES, Case
from bench.operators.problems import as_problem, restored
from bench.operators.timing import LIBRARIES, OURS, TVM, Timing, run_on_random_inputs

TINY = {
    "C1D": (11, 3, 5, 3, 2, 1),
    "C2D": (7, 16, 24, 3, 2, 1),
    "C3D": (5, 2, 3, 3, 2, 1),
    "DIL": (8, 3, 5, 3, 1, 1),
    "GRP": (5, 8, 12, 3, 2, 1),
    "GMM": (5, 7, 9),
    "DEP": (7, 16, 3, 2, 1),
    "T2D": (3, 4, 5),
    "CAP": (5, 2, 3, 3, 2, 1),
    "NRM": (9, 13),
    "ConvLayer": (7, 3, 5, 3, 2, 1),
    "TBG": (5, 3, 7),
}


def test_each_file_has_four_cases():
    assert sorted(case.file for case in CASES) == sorted(4 * list(FOLDER.glob("*.lw")))
    assert set(SEARCH_CASES) <= set(CASES)


@pytest.mark.parametrize("operator", SHAPES)
def test_each_kernel_matches_every_form_in_onnx_runtime(operator):
    case = Case(operator, TINY[operator])
    inputs, ours = run_on_random_inputs(case, db=None, threads=2)
    problem = as_problem(case, inputs)
    errors = [
        paired.relative_error([ours], [restored(problem, make().output())])
        for make in in_onnxruntime.forms(problem, threads=1).values()
    ]
    assert errors
    assert all(error < 1e-5 for error in errors), errors


def timings(first, second, ours):
    times = zip([*LIBRARIES, OURS], (first, second, ours), strict=True)
    return {name: Timing(0, {"form": "", "trials": 0, "seconds": 0}, latencies) for name, latencies in times}


def cells(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def test_the_means_are_over_the_faster_library_and_leave_out_cap_and_short_cases():
    results = {
        Case("GMM", (1,)): timings([9, 9, 9], [2, 8, 6], [2, 4, 2]),
        Case("GMM", (2,)): timings([8], [9], [1]),
        Case("GMM", (3,)): timings([0.04], [1], [0.08]),
        Case("CAP", (1,)): timings([2], [3], [1]),
    }
    assert cells(table.means_table(results)) == [
        ["GMM", "2 of 3", "4.00x", "2.00x"],
        ["CAP", "0 of 1", "-", "2.00x"],
        ["All", "2 of 4", "4.00x", "2.00x"],
    ]


def test_metaschedule_is_compared_on_its_own():
    result = timings([1], [1], [2]) | {TVM: Timing(0, {"trials": 256, "seconds": 99}, [6])}
    [row, mean] = cells(table.tvm_table({SEARCH_CASES[0]: result}))
    assert row[1:3] == ["6,000", "256 trials, 99 s"]
    assert mean[-1] == "3.00x"
