"""Users' derivation rules, and hints, as a user meets them."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from bench.tutorial import steps as tutorial
from command import DOCS

SCAN = "input X: f32[64, 256]\noutput S[i < 64, j < 256]: f32 = select(i >= 1, S[i - 1, j], 0) + X[i, j]"


def tune_with(apply, trials=2):
    return lw.kernel(SCAN).tune(trials=trials, progress=False, rules=[lw.DerivationRule("mine", apply)])


def test_the_example_runs():
    example = Path(__file__).parents[3] / "examples" / "add_rule.py"
    output = subprocess.check_output([sys.executable, example], text=True)
    assert re.search("name='scan columns', sketches=1, trials=[1-8], failed_trials=0", output)
    assert "The result matches" in output


def test_the_manuals_example_runs():
    names = {}
    (block,) = tutorial.code_blocks((DOCS / "reference/rules.md").read_text(), "python")
    exec(block, names)
    assert names["result"].rules[0].trials > 0


def test_a_rule_sees_the_stage_and_is_told_of_when_it_fits_none():
    seen = []
    with pytest.warns(RuntimeWarning, match="the rule 'mine' fitted no stage"):
        result = tune_with(lambda stage: seen.append(stage) or [])
    assert result.rules == [lw.RuleResult("mine", 0, 0, 0, 0)]
    stage = seen[0]
    assert stage.is_output
    assert stage.is_recurrence
    assert stage.spatial_loops[1] == lw.StageInfo.Loop("y0.i1", "i1", 256)
    assert lw.StageInfo.Read("y0", ["i0 - 1", "i1"], [64, 256], is_constant=False, is_own=True) in stage.reads


def test_a_rules_winner_replays_without_it():
    def vectors(stage):
        yield f"hole n in {{8, 16}}\nsplit {stage.spatial_loops[1].name} by n into jo, ji\nvectorize ji"

    (rule,) = tune_with(vectors, trials=4).rules
    assert (rule.sketches, rule.trials > 0, rule.failed_trials) == (1, True, 0)
    later = lw.kernel(SCAN)
    assert ("vectorize ji" in later.schedule) == (rule.improvements > 0)
    schedule = later.schedule
    later.tune(trials=1, progress=False)
    assert later.schedule == schedule
    x = np.ones((64, 256), np.float32)
    assert (later(x) == x.cumsum(axis=0)).all()


@pytest.mark.parametrize("error", [KeyError("lost"), KeyboardInterrupt()])
def test_what_a_rule_raises_comes_back_as_itself(error):
    def raising(_stage):
        raise error

    with pytest.raises(type(error)) as caught:
        tune_with(raising)
    assert caught.value is error
    assert error.__notes__ == ["in the rule 'mine', for the stage y0"]


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        (None, TypeError, "must return a list of str.*not NoneType"),
        ("unroll y0.i1", TypeError, "must return a list of str.*not str"),
        ([3], TypeError, "a fragment must be a str"),
        (
            ["unrol y0.i1"],
            lw.Error,
            "the rule 'mine' fails for the stage y0: fragment 1:1:1: expected a step",
        ),
    ],
)
def test_bad_results_are_named(result, error, message):
    with pytest.raises(error, match=message):
        tune_with(lambda _stage: result)


def test_a_bare_function_is_not_a_rule():
    with pytest.raises(TypeError, match="a DerivationRule"):
        lw.kernel(SCAN).tune(trials=1, rules=[lambda _stage: []])


def test_hints_reach_the_tuner_and_keep_records_apart():
    text = "input A: f32[64, 3]\noutput B[i < 64, c < 3] = 2 * A[i, c]\n"
    hinted = lw.kernel(text + "hint B unroll c\nhint B vectorize i")
    result = hinted.tune(trials=3, progress=False)
    assert result.trials > 0
    assert result.failed_trials == 0
    assert "unroll B.c" in hinted.schedule
    assert "unroll B.c" not in lw.kernel(text).schedule
