import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import loopwright as lw
from command import PATIENCE_SECONDS, PROGRAM, call, json_of, records_in, text_of, wait_until
from small_models import CONVNET_INPUT, assert_matches_onnxruntime, random


@pytest.fixture
def start():
    """Starts a process in a group of its own, as a shell does, and ends it with the test."""
    started = []

    def start(*command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, **pipes, text=True, start_new_session=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate(timeout=PATIENCE_SECONDS)


def living_members(leader):
    """The processes in the session that `leader` started, which orphans stay in."""
    members = []
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _parent, _group, session, *_ = file.read_text().rpartition(")")[2].split()
            if int(session) == leader.pid and state != "Z":
                members.append(int(file.parent.name))
    return members


def exported(db):
    text_of("db", "export", "records.jsonl", "--db", db)
    _heading, *records = Path("records.jsonl").read_text().splitlines()
    return set(records)


def test_tuning_keeps_the_answer_and_resumes(convnet):
    first = json_of("tune", convnet, "--trials", "20", "--db", "t.db", "--seed", "3")
    assert (first["trials"], first["failed_trials"], first["stopped"]) == (20, 0, False)
    assert min(first["seconds"], first["latency_ms_before"], first["latency_ms_after"]) > 0
    earlier = exported("t.db")

    assert lw.tune(convnet, trials=10, db="t.db", seed=3).trials == 10
    assert len(exported("t.db") - earlier) >= 10
    inputs = {"x": random(*CONVNET_INPUT)}
    assert_matches_onnxruntime(convnet, inputs, lw.InferenceSession(convnet, db="t.db").run(None, inputs))


def test_several_models_tune_together(convnet, dense):
    def tasks(db):
        return {task["task"] for task in json_of("db", "list", "--db", db)["tasks"]}

    text_of("tune", dense, "--trials", "1", "--db", "dense.db")
    text_of("tune", convnet, dense, "--trials", "20", "--db", "command.db")
    lw.tune([convnet, dense], trials=20, db="python.db")
    assert tasks("dense.db") < tasks("command.db")
    assert tasks("dense.db") < tasks("python.db")


def test_progress_goes_to_standard_error(convnet, capsys):
    line = r"tuning: 0:\d\d left, \d+ trials, best [\d.e-]+ ms\n"
    result = call("tune", convnet, "--time", "50s", "--trials", "12")
    assert re.search(line, result.stderr)
    assert re.fullmatch(
        r"Ran 12 trials \(0 failed\) in .* s\nLatency: .* ms before, .* ms after\n", result.stdout
    )

    lw.tune(convnet, time=50, trials=12)
    assert re.search(r"tuning: 00:\d\d left, \d+ trials, best [\d.e-]+ ms\n", capsys.readouterr().err)
    lw.tune(convnet, trials=2, progress=False)
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_one_updating_line(convnet):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [PROGRAM, "tune", convnet, "--trials", "12"], stdout=subprocess.DEVNULL, stderr=theirs
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how a terminal reports its end
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert shown.startswith(b"\r\x1b[Ktuning: ")
    assert shown.endswith(b"\r\x1b[K")
    assert b"\n" not in shown


@pytest.mark.filterwarnings("ignore:the time went on compiling")
def test_the_time_limit_ends_tuning(convnet):
    result = lw.tune(convnet, time=0.5, progress=False)
    assert not result.stopped


def test_a_progress_function_can_stop_tuning_or_raise(convnet):
    result = lw.tune(convnet, time=3600, db="t.db", progress=lambda progress: progress.trials < 3)
    assert result.stopped
    assert records_in("t.db") >= result.trials >= 3

    with pytest.raises(ZeroDivisionError):
        lw.tune(convnet, time=3600, progress=lambda progress: 1 / 0)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"time": -1}, "-1 seconds"), ({"time": float("nan")}, "nan seconds"), ({"trials": -1}, "-1 trials")],
)
def test_a_senseless_limit_is_refused(dense, limit, cause):
    with pytest.raises(lw.Error, match=cause):
        lw.tune(dense, **limit)


@pytest.mark.parametrize("request_to_stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_prints_the_result_so_far(convnet, start, request_to_stop):
    tuner = start(PROGRAM, "tune", convnet, "--time", "1h", "--db", "t.db", "--json")
    wait_until(lambda: records_in("t.db") >= 5)
    os.killpg(tuner.pid, request_to_stop)
    output, errors = tuner.communicate(timeout=PATIENCE_SECONDS)

    assert tuner.returncode == 0, errors
    result = json.loads(output)
    assert (result["stopped"], result["failed_trials"]) == (True, 0)
    assert records_in("t.db") >= result["trials"] > 0
    assert result["latency_ms_after"] > 0
    assert living_members(tuner) == []


def test_ctrl_c_raises_keyboard_interrupt_in_python(convnet, start):
    script = """
import signal, sys, loopwright
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    loopwright.tune(sys.argv[1], time=3600, db="t.db", progress=False)
except KeyboardInterrupt:
    print("interrupted")
"""
    tuner = start(sys.executable, "-c", script, convnet)
    wait_until(lambda: records_in("t.db") >= 5)
    os.killpg(tuner.pid, signal.SIGINT)
    assert tuner.communicate(timeout=PATIENCE_SECONDS) == ("interrupted\n", "")
    assert records_in("t.db") >= 5
    assert living_members(tuner) == []


def test_a_killed_tuner_loses_nothing_and_leaves_no_worker(convnet, start):
    tuner = start(PROGRAM, "tune", convnet, "--time", "1h", "--db", "t.db")
    wait_until(lambda: records_in("t.db") >= 5)
    finished = exported("t.db")
    assert len(living_members(tuner)) > 1
    tuner.kill()
    wait_until(lambda: not living_members(tuner))

    kept = exported("t.db")
    assert kept >= finished
    assert json_of("tune", convnet, "--trials", "5", "--db", "t.db")["trials"] == 5
    assert exported("t.db") > kept


def test_tuning_goes_on_when_the_worker_dies(convnet, start):
    tuner = start(PROGRAM, "tune", convnet, "--time", "1h", "--db", "t.db", "--json")
    wait_until(lambda: records_in("t.db") >= 5)
    for worker in set(living_members(tuner)) - {tuner.pid}:
        os.kill(worker, signal.SIGKILL)
    before = records_in("t.db")
    wait_until(lambda: records_in("t.db") >= before + 10)
    tuner.send_signal(signal.SIGINT)
    assert json.loads(tuner.communicate(timeout=PATIENCE_SECONDS)[0])["failed_trials"] <= 1


def test_two_tuners_share_a_database(convnet, start):
    command = [PROGRAM, "tune", convnet, "--trials", "20", "--db", "t.db", "--json"]
    for tuner in [start(*command, "--seed", seed) for seed in "12"]:
        output, errors = tuner.communicate(timeout=PATIENCE_SECONDS)
        assert tuner.returncode == 0, errors
        assert json.loads(output)["trials"] == 20
    assert records_in("t.db") >= 40
    assert json_of("verify", convnet, "--db", "t.db")["matches"]


def test_too_little_time_for_a_trial_is_explained(dense):
    result = json_of("tune", dense, "--time", "0.001ms")
    assert result["trials"] == 0
    assert result["warnings"] == ["the time went on compiling before any trial could finish: allow more time"]


def test_a_latency_that_is_not_known_is_none(convnet):
    # Enough models that the first report comes while they are still being compiled.
    result = lw.tune([convnet] * 200, progress=lambda progress: False)
    assert (result.stopped, result.latency_ms_before, result.latency_ms_after) == (True, None, None)


def test_paths_may_start_at_home(dense, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    lw.tune("~/dense.onnx", trials=1, db="~/new/t.db", progress=False)
    assert records_in(tmp_path / "new/t.db") >= 1
    assert lw.InferenceSession("~/dense.onnx", db="~/new/t.db").get_inputs()[0].name == "x"
