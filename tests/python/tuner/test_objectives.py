import pytest

import loopwright as lw
from command import call, json_of


def test_models_that_are_fast_enough_get_no_trials(convnet, dense):
    required = ["--required", "1h", "--required", "1h"]
    assert json_of("tune", convnet, dense, "--trials", "8", "--db", "t.db", *required)["trials"] == 0
    assert lw.tune([convnet, dense], trials=8, db="t.db", required_ms=[1e6, 0]).trials == 8


def test_patience_ends_tuning(dense):
    options = ["--trials", "1000", "--patience", "1", "--objective", "speedup"]
    assert 0 < json_of("tune", dense, "--db", "t.db", *options)["trials"] < 1000
    assert lw.tune(dense, trials=1000, db="p.db", patience=1, objective="speedup").trials < 1000


def test_a_function_gets_a_latency_for_each_model_and_may_raise(convnet, dense):
    seen = []

    def second(latencies_ms):
        seen.append(latencies_ms)
        return latencies_ms[1]

    assert lw.tune([convnet, dense], trials=8, db="t.db", objective=second).trials == 8
    assert {len(latencies) for latencies in seen} == {2}
    with pytest.raises(IndexError):
        lw.tune(dense, trials=8, db="t.db", objective=second)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"objective": "fast"}, ValueError, "'latency', 'speedup' or a function"),
        ({"objective": 1}, TypeError, "a str or a function"),
        ({"objective": lambda ms: None}, TypeError, "result must be a number"),
        ({"objective": lambda ms: -ms[0]}, lw.Error, "negate it"),
        ({"required_ms": 5}, TypeError, "a number for each model"),
        ({"required_ms": [5, 5]}, lw.Error, "1 needed, 2 given"),
        ({"patience": 0}, lw.Error, "at least 1 trial"),
    ],
)
def test_a_bad_objective_is_refused(dense, options, error, cause):
    with pytest.raises(error, match=cause):
        lw.tune(dense, trials=8, db="t.db", **options)


@pytest.mark.parametrize("options", [["--objective", "fast"], ["--required", "1ms"], ["--patience", "0"]])
def test_a_bad_objective_is_bad_usage(convnet, dense, options):
    done = call("tune", convnet, dense, "--db", "t.db", *options)
    assert done.returncode == 2
    assert options[0] in done.stderr
