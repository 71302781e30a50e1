import json
import os
import pickle
import random
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from loopwright.autotune import TP, Interval, Set, Tuner
from loopwright.autotune import abort_conditions as until
from loopwright.autotune import search_techniques as techniques
from loopwright.autotune.search_space import SearchSpace, SearchSpaceError
from loopwright.autotune.search_techniques.opentuner import OpenTuner
from loopwright.autotune.tuning_data import CostFunctionError


def tuner(technique=None):
    made = Tuner().tuning_parameters(TP("B", Interval(1, 8), lambda A, B: B <= A), TP("A", Interval(1, 8)))
    return made.search_technique(technique or techniques.Exhaustive()).verbosity(0)


def bowl(configuration):
    return (configuration["A"] - 6) ** 2 + (configuration["B"] - 2) ** 2 + 1


def visits(data):
    return [(entry.configuration["A"], entry.configuration["B"]) for entry in data.history]


class Batches(techniques.SearchTechnique):
    def initialize(self, dimensionality):
        self.dimensionality, self.reports, self.finalized = dimensionality, [], False

    def get_next_coordinates(self):
        self.asked = {tuple(1 - random.random() for _ in range(self.dimensionality)) for _ in range(3)}
        return self.asked

    def report_costs(self, costs):
        assert set(costs) == self.asked
        self.reports += costs.values()

    def finalize(self):
        self.finalized = True


class Backwards(techniques.SearchTechnique1D):
    def initialize(self, search_space_size):
        self.index = search_space_size

    def get_next_indices(self):
        return {max(self.index - 1, 0)}

    def report_costs(self, costs):
        self.index = next(iter(costs))


class Watched(techniques.SimulatedAnnealing):
    reports = 0

    def report_costs(self, costs):
        self.reports += 1
        super().report_costs(costs)


BUILT_IN = [
    getattr(techniques, name) for name in techniques.__all__ if not name.startswith("SearchTechnique")
]


@pytest.mark.parametrize(
    "make",
    [
        *BUILT_IN,
        OpenTuner,
        Batches,
        Backwards,
        Watched,
        lambda: techniques.RoundRobin([Batches(), techniques.Random(), Backwards()]),
        lambda: techniques.AUCBandit([Backwards(), techniques.RoundRobin([Batches()])], c=0.1, window_size=9),
    ],
)
def test_each_technique_measures_everything_once_and_follows_pythons_seed(make):
    runs = []
    for _ in range(2):
        random.seed(3)
        configuration, cost, data = tuner(make()).tune(bowl)
        runs.append(visits(data))
    assert (configuration, cost) == ({"A": 6, "B": 2}, 1)
    assert len(set(runs[0])) == len(runs[0]) == 36
    assert runs[0] == runs[1]


def test_seed():
    first, again, other = (visits(tuner(techniques.Random()).seed(seed).tune(bowl)[2]) for seed in (1, 1, 2))
    assert first == again != other


def test_the_users_techniques_get_the_costs():
    def cost(configuration):
        if configuration["B"] == 1:
            raise CostFunctionError("no")
        return 2.5

    batches, watched = Batches(), Watched()
    tuner(techniques.RoundRobin([batches, watched])).tune(cost)
    assert set(batches.reports) == {None, 2.5}
    assert batches.finalized
    assert watched.reports > 0
    assert visits(tuner(Backwards()).tune(bowl, until.Evaluations(2))[2]) == [(8, 8), (8, 7)]


class FoundFive(until.AbortCondition):
    def stop(self, tuning_data):
        return any(entry.configuration["A"] == 5 for entry in tuning_data.history[-1:])


@pytest.mark.parametrize(
    ("condition", "evaluations"),
    [
        (until.Evaluations(5), 5),
        (until.Evaluations(2**70), 36),
        (until.ValidEvaluations(5), 7),
        (until.Fraction(0.5), 18),
        (until.ValidFraction(0.25), 11),
        (until.Cost(2), 12),
        (until.Duration(timedelta()), 0),
        (until.Speedup(1.01, evaluations=6), 23),
        (FoundFive(), 11),
        (until.Evaluations(3) | FoundFive(), 3),
        (until.Evaluations(13) & FoundFive(), 13),
        (until.And(until.Evaluations(3), until.Or(until.Cost(2), until.Duration(3600))), 12),
    ],
)
def test_abort_conditions(condition, evaluations):
    def cost(configuration):
        if configuration["A"] == 2:
            raise CostFunctionError("two")
        return bowl(configuration)

    data = tuner().tune(cost, condition)[2]
    assert data.number_of_evaluated_configurations == evaluations
    assert not data.terminated_early
    assert condition.stop(data) == (evaluations < 36)


def test_the_result_also_answers_as_a_configuration():
    result = Tuner().tuning_parameters(TP("A", Set(1, 6)), TP("B", Set(2))).verbosity(0).tune(bowl)
    assert (result["A"], dict(result), bowl(result)) == (6, {"A": 6, "B": 2}, 1)
    assert result[2].search_technique == {"kind": "ModelGuided"}
    assert pickle.loads(pickle.dumps(result))[2].min_cost() == 1


def test_later_objectives_break_ties():
    configuration, cost, _ = tuner().tune(lambda c: (abs(c["A"] - 4), np.float32(-c["B"])))
    assert (configuration, cost) == ({"A": 4, "B": 4}, (0, -4))


def test_nothing_valid(capsys):
    configuration, cost, data = tuner().verbosity(1).tune(lambda _: float("nan"))
    assert (configuration, cost, data.number_of_evaluated_invalid_configurations) == (None, None, 36)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "no configuration was valid" in printed.err


def test_the_log_takes_any_value():
    values = TP("V", Set(np.int8(3), {1}, float("inf")), lambda V: V is not None)
    Tuner().tuning_parameters(values).search_technique(techniques.Exhaustive()).verbosity(0).log_file(
        "logs/run.json"
    ).tune(lambda _: np.float32(2), until.Evaluations(2) | until.Duration(60))
    log = json.loads(Path("logs/run.json").read_text(), parse_constant=pytest.fail)
    assert log["tuning_parameters"] == [
        {
            "name": "V",
            "range": {"kind": "Set", "values": [3, "{1}", "inf"]},
            "constraint": "lambda V: V is not None",
        }
    ]
    assert log["abort_condition"]["conditions"][1] == {"kind": "Duration", "duration": "0:01:00.000000"}
    assert [entry["configuration"] for entry in log["history"]] == [{"V": 3}, {"V": "{1}"}]
    assert (log["min_cost"], log["evaluations_to_min_cost"]) == (2, 1)
    assert os.listdir("logs") == ["run.json"]


def test_an_exception_loses_nothing():
    fault = KeyError("mine")

    def cost(configuration):
        if configuration["A"] == 3:
            raise fault
        return bowl(configuration)

    made = tuner().log_file("run.json").checkpoint("run.jsonl")
    with pytest.raises(KeyError, match="for A = 3, B = 1") as raised:
        made.tune(cost)
    assert raised.value is fault
    assert visits(made.get_tuning_data()) == [(1, 1), (2, 1), (2, 2)]
    log = json.loads(Path("run.json").read_text())
    assert (len(log["history"]), log["terminated_early"]) == (3, True)

    measured = []
    data = (
        tuner().checkpoint("run.jsonl").tune(lambda c: measured.append(c) or bowl(c), until.Evaluations(5))[2]
    )
    assert (len(measured), len(data.history)) == (2, 5)


def test_a_cost_must_be_a_number():
    with pytest.raises(TypeError, match="must be a number"):
        tuner().tune(lambda _: None)


def test_ctrl_c_returns_the_results_so_far():
    def cost(configuration):
        if configuration["A"] == 3:
            signal.raise_signal(signal.SIGINT)
        return bowl(configuration)

    configuration, _, data = tuner().tune(cost)
    assert (configuration, len(data.history), data.terminated_early) == ({"A": 2, "B": 2}, 3, True)


def test_a_killed_run_resumes():
    script = """
import os
from loopwright.autotune import TP, Interval, Tuner
calls = []
def cost(configuration):
    calls.append(configuration)
    return configuration["A"] if len(calls) < 8 else os._exit(9)
data = Tuner().tuning_parameters(TP("A", Interval(1, 10))).checkpoint("run.jsonl").verbosity(0).tune(cost)[2]
print(len(calls), len(data.history))
"""
    first, second = (subprocess.run([sys.executable, "-c", script], capture_output=True) for _ in range(2))
    assert (first.returncode, second.stdout, second.stderr) == (9, b"3 10\n", b"")


def test_a_cost_function_that_hangs_is_interrupted():
    def cost(configuration):
        while configuration["A"] == 1:
            pass
        if configuration == {"A": 2, "B": 1}:
            time.sleep(1000)
        return 1

    handler = signal.getsignal(signal.SIGALRM)
    data = tuner().timeout(0.3).tune(cost, until.Evaluations(3))[2]
    assert [entry.valid for entry in data.history] == [False, False, True]
    assert "timed out" in data.history[0].message
    assert "the limit is 0.3 s" in data.history[0].message
    assert signal.getsignal(signal.SIGALRM) == handler


def test_steps_go_on_with_the_best_when_nothing_is_left():
    made, ran = tuner().log_file("run.json"), []
    for _ in range(38):
        made.make_step(lambda c: ran.append(c) or bowl(c))
    assert len(made.get_tuning_data().history) == 36
    assert ran[36:] == [{"A": 6, "B": 2}] * 2
    del made
    assert len(json.loads(Path("run.json").read_text())["history"]) == 36


def tuner_of(*values):
    return Tuner().tuning_parameters(TP("V", Set(*values))).checkpoint("new/run.jsonl").verbosity(0)


def test_a_checkpoint_knows_objects_whatever_their_order():
    values = [None, "None", 8, (1, bowl), bowl, Batches, {"a", "b"}, Path("p")]
    tuner_of(*values).tune(lambda c: values.index(c["V"]))
    data = tuner_of(4, *reversed(values)).tune(lambda _: -1)[2]
    assert [values[int(entry.cost)] for entry in data.history[:-1]] == [
        entry.configuration["V"] for entry in data.history[:-1]
    ]
    assert (len(data.history), data.configuration_of_min_cost()) == (9, {"V": 4})


@pytest.mark.parametrize("values", [[object()], [(1, object())], [lambda: 1], [None, "<None>"]])
def test_a_checkpoint_refuses_values_that_it_could_mix_up(values):
    with pytest.raises(ValueError, match="a checkpoint cannot hold V = "):
        tuner_of(*values).tune(lambda _: 1)


def test_a_log_file_never_replaces_a_checkpoint():
    early = tuner().log_file("run.jsonl")
    tuner().checkpoint("run.jsonl").tune(bowl)
    for attempt in (lambda: early.tune(bowl), lambda: tuner().log_file("run.jsonl")):
        with pytest.raises(ValueError, match="would spoil the checkpoint"):
            attempt()


def test_a_proposal_of_the_wrong_shape_is_named():
    class Bare(Batches):
        def get_next_coordinates(self):
            return (0.5, 0.5)

    with pytest.raises(TypeError, match="Bare must propose a set of coordinate tuples"):
        tuner(Bare()).tune(bowl)


def test_faults_in_parameters_say_what_to_mend():
    with pytest.raises(TypeError, match=r"Set\(\*values\)"):
        TP("X", [1, 2, 4])
    with pytest.raises(SearchSpaceError, match="Interval"):
        Interval(0.0, 1.0, 1e-9)
    with pytest.raises(KeyError, match=r"in the constraint lambda X: .*, for X = None"):
        SearchSpace(TP("X", Set(1, None), lambda X: {1: True}[X]))


def test_tuning_continues_the_steps():
    made, ran = tuner(), []
    for _ in range(4):
        made.make_step(lambda c: ran.append(c) or bowl(c))
    assert len(made.tune(lambda c: ran.append(c) or bowl(c))[2].history) == len(ran) == 36


def test_a_call_that_hangs_in_c_is_reported():
    script = """
import itertools
from loopwright.autotune import TP, Set, Tuner
Tuner().tuning_parameters(TP("A", Set(7))).timeout(0.2).verbosity(0).tune(lambda _: sum(itertools.repeat(0)))
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "for A = 7, in a call that cannot be stopped" in process.stderr.readline()
        finally:
            process.kill()
