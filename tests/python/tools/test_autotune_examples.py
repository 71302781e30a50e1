"""The examples in examples/autotune, on the first OpenCL device."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import case_study_spaces
import harness
from command import PATIENCE_SECONDS, json_of
from conv import conv
from gemm import gemm
from loopwright.autotune.search_space import SearchSpace

EXAMPLES = Path(harness.__file__).parent


@pytest.mark.parametrize(
    ("space", "parameters", "size"),
    [
        (case_study_spaces.ccsd_t_space, 39, 8_805_321_756_000_000_000),
        (case_study_spaces.conv_space, 15, 202_500_000),
        (case_study_spaces.prl_space, 14, 23_111_088),
        (case_study_spaces.gemm_space, 19, 108_486_000),
    ],
)
def test_a_case_study_has_its_published_size(space, parameters, size):
    generated = SearchSpace(*space(), verbosity=0)
    assert (generated.num_tps, generated.constrained_size) == (parameters, size)


@pytest.mark.parametrize("script", ["saxpy", "blocked_matmul", "gemm", "conv", "ccsd_t", "prl"])
def test_a_script_tunes_without_a_wrong_result(script):
    command = [sys.executable, EXAMPLES / f"{script}.py", "--evaluations", "2"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert result.returncode == 0, result.stderr
    assert re.search(r"^2 of [\d,]+ configurations measured, 0 failed$", result.stdout, re.MULTILINE)
    first, best = map(float, re.findall(r"^(?:first|best): (\S+) ms", result.stdout, re.MULTILINE))
    assert 0 < best <= first


def test_the_t1_problem_tunes():
    result = json_of("autotune", EXAMPLES / "transpose.json", "--evaluations", "2")
    assert result["size"] == 254
    assert result["best_cost"] > 0


def test_a_reduction_is_right_wherever_it_accumulates():
    study = gemm(48, 72, 128)
    cost = harness.cost_function(study)
    names = [tp.name for tp in study.parameters]
    # Every loop of the kernel takes several steps, and several work-groups and work-items share each sum.
    tiling = (2, 12, 3, 2, 2, 0, 12, 2, 3, 3, 1, 8, 2, 8, 2)
    caches_and_levels = [(1, 1, 0, 0), (1, 0, 1, 0), (0, 1, 1, 1), (0, 0, 2, 0), (1, 1, 2, 1), (1, 0, 2, 2)]
    for memories in caches_and_levels:
        assert cost(dict(zip(names, memories + tiling, strict=True))) > 0


def test_the_filter_is_right_with_and_without_caches():
    study = conv(52, 76)
    cost = harness.cost_function(study)
    names = [tp.name for tp in study.parameters]
    tiling = (2, 2, 2, 2, 3, 2, 3, 2, 3, 2)
    for cached in (0, 1):
        assert cost(dict(zip(names, (cached,) * 5 + tiling, strict=True))) > 0
