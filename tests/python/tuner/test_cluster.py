"""A real scheduler and real worker processes, on 127.0.0.1."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import loopwright as lw
import loopwright.dataset
import small_models
from command import json_of, records_in, text_of
from loopwright import _cluster


@pytest.fixture
def client(tmp_path):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def tune(model, client, **options):
    return lw.tune(model, db="net.db", threads=1, client=client, **{"progress": False} | options)


def test_workers_on_one_machine_count_once_and_their_records_serve_a_session(client, dense):
    [group], notes = _cluster.groups_of(client, "host", 1)
    assert (len(group.machines), notes) == (1, [])
    result = tune(dense, client, trials=24)
    assert result.trials == records_in("net.db") == 24
    assert list(result.hardware) == [group.name]
    assert 0 < result.latency_ms_after <= result.latency_ms_before
    inputs = {"x": small_models.random(*small_models.DENSE_INPUT)}
    outputs = lw.InferenceSession(dense, db="net.db", threads=1).run(None, inputs)
    small_models.assert_matches_onnxruntime(dense, inputs, outputs)


def test_a_killed_worker_loses_no_recorded_result(client, convnet):
    survivors = list(client.run(os.getpid).values())
    recorded = []

    def kill_both_once(now):
        if now.trials >= 16 and survivors:
            recorded.append(records_in("net.db"))
            while survivors:
                os.kill(survivors.pop(), signal.SIGKILL)

    result = tune(convnet, client, trials=64, progress=kill_both_once)
    assert 16 <= recorded[0] < 64
    assert result.trials == records_in("net.db") == 64
    assert result.failed_trials == 0


def test_each_kind_of_machine_gets_records_of_its_own(client, dense, monkeypatch):
    narrow = min(client.run(os.getpid).values())
    identify = _cluster.identify

    def as_two_kinds(target, threads):
        return replace(
            identify("sse2" if os.getpid() == narrow else target, threads), machine=str(os.getpid())
        )

    monkeypatch.setattr(_cluster, "identify", as_two_kinds)
    result = tune(dense, client, trials=8)
    assert [kind.trials for kind in result.hardware.values()] == [8, 8]
    tasks = json_of("db", "list", "--db", "net.db")["tasks"]
    assert sorted(task["target"].startswith("sse2") for task in tasks) == [False, True]


def test_a_worker_that_cannot_measure_is_left_out(client, dense, monkeypatch):
    broken = next(iter(client.run(os.getpid, workers=list(client.nthreads())[:1]).values()))
    measure = _cluster.measure

    def fail_on_one(job, trials):
        if os.getpid() == broken:
            raise OSError("the disk is full")
        return measure(job, trials)

    monkeypatch.setattr(_cluster, "measure", fail_on_one)
    with pytest.warns(RuntimeWarning, match="left out: OSError: the disk is full"):
        assert tune(dense, client, trials=8).trials == 8


def test_collecting_and_refusals(client, dynamic, dense):
    text_of("dataset", "add", "data", dynamic, "--dim", "batch=8,16,24")
    [result] = lw.dataset.collect("data", client=client, programs=4, threads=1).values()
    assert (result.tasks, result.programs) == (3, 12)
    assert len(list(Path("data").glob("*threads.jsonl.gz"))) == 1

    with pytest.raises(lw.Error, match=r"no worker can measure.*vax"):
        tune(dense, client, target="vax")
    with pytest.raises(TypeError, match="client must be"):
        tune(dense, "tcp://127.0.0.1:8786")
    client.close()
    with pytest.raises(lw.Error, match="client is closed"):
        tune(dense, client)
