import gzip
import json
import shutil
import sys
from pathlib import Path

import pytest
import torch

import loopwright as lw
import loopwright.dataset
import small_models
from command import call, error_of, json_of, text_of
from loopwright._training.export import to_onnx
from loopwright._training.network import CostNetwork
from loopwright._training.time_network import TimeNetwork

HELD_OUT = {"resnet50", "mobilenet-v2", "resnext50", "bert-tiny", "bert-base"}
SMALL = ("--programs", "6", "--held-out-programs", "24", "--threads", "1")


def lines_of(folder):
    files = sorted(Path(folder).glob("*.jsonl.gz"))
    return [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]


def surveys_in(folder):
    return [line for line in lines_of(folder) if "programs" in line]


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    """Six tasks to learn from, and one of a network that is held out."""
    root = tmp_path_factory.mktemp("dataset")
    mine = small_models.dense(root / "mine.onnx", rows="batch")
    assert json_of("dataset", "add", root / "data", mine, "--dim", "batch=2,5,8,16,32,48") == {"added": 6}
    assert json_of("dataset", "add", root / "data", small_models.dense(root / "bert-tiny.onnx")) == {
        "added": 1
    }
    result = json_of("dataset", "collect", root / "data", *SMALL)
    assert (result["tasks"], result["wanted_tasks"], result["programs"]) == (7, 7, 6 * 6 + 24)
    return root / "data"


def test_the_best_20_of_a_held_out_task_are_timed_again(collected):
    [held_out] = [survey for survey in surveys_in(collected) if len(survey["programs"]) == 24]
    by_first_timing = sorted(held_out["programs"], key=lambda program: -program["speedups"][0])
    assert [len(program["speedups"]) for program in by_first_timing[:20]] == [3] * 20
    assert held_out["suggested"] == 0


def test_adding_and_collecting_again_change_nothing(collected):
    before = lines_of(collected)
    assert json_of("dataset", "add", collected, collected.parent / "bert-tiny.onnx") == {"added": 0}
    assert json_of("dataset", "collect", collected, *SMALL)["programs"] == 0
    assert lines_of(collected) == before


def test_a_range_lists_its_kernel_at_the_typical_size(dynamic):
    assert json_of("dataset", "add", "data", dynamic, "--dim", "batch=1..32..500") == {"added": 1}
    [task] = lines_of("data")[1:]
    assert task["uses"][0]["dims"] == {"batch": 0}
    assert task["variants"][0].startswith("input x0: f32[32, ")
    assert json_of("dataset", "collect", "data", *SMALL)["programs"] == 6


def test_shards_divide_the_tasks_and_a_stopped_one_resumes(dynamic):
    text_of("dataset", "add", "data", dynamic, "--dim", "batch=1,2,3,4,5")
    small = {"programs": 3, "threads": 1}
    [first] = lw.dataset.collect("data", shard=(1, 2), progress=lambda now: now.tasks < 1, **small).values()
    assert (first.tasks, first.wanted_tasks) == (1, 3)
    [rest] = lw.dataset.collect("data", shard=(1, 2), **small).values()
    assert (rest.tasks, rest.programs) == (3, 6)
    lw.dataset.collect("data", shard=(2, 2), **small)
    tasks = [survey["task"] for survey in surveys_in("data")]
    assert len(tasks) == len(set(tasks)) == 5


@pytest.mark.parametrize("model", ["xgboost", "mlp-rank", "mlp-mse", "mlp-both", "mlp-time", "lstm"])
def test_a_trained_model_is_scored_and_tunes(collected, dense, model, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_PYTHON", sys.executable)
    file = "model.json" if model == "xgboost" else "model.onnx"
    trained = json_of("dataset", "train", collected, "--model", model, "--epochs", "3", "-o", file)
    assert trained["programs"] == 6 * trained["tasks"] > 0
    scores = json_of("dataset", "eval", collected, "--cost-model", file)
    assert (scores["tasks"], scores["programs"]) == (1, 24)
    assert 0 < scores["networks"]["bert-tiny"]["top1"] <= scores["networks"]["bert-tiny"]["top5"] <= 1
    assert lw.tune(dense, trials=12, cost_model=file, progress=False).trials == 12


def test_an_exported_network_scores_as_pytorch_does():
    torch.manual_seed(0)
    features, middle, scale = torch.randn(4, 3, 5), torch.randn(5), torch.rand(5)
    for recurrent in (False, True):
        network = CostNetwork(5, recurrent=recurrent)
        expected = network(((features - middle) * scale).view(-1, 5), torch.full((4,), 3))
        model = to_onnx(network, list("abcde"), middle, scale).SerializeToString()
        [scores] = lw.InferenceSession(model).run(None, {"features": features.numpy()})
        assert scores == pytest.approx(expected.detach().numpy(), abs=1e-5)

        rows, counts = features.view(-1, 5), [2, 6, 1, 3]
        alone = [network(own, torch.tensor([len(own)])).item() for own in rows.split(counts)]
        assert network(rows, torch.tensor(counts)).tolist() == pytest.approx(alone, abs=1e-5)


def test_a_time_network_adds_up_its_statements_and_is_exported_alike():
    torch.manual_seed(0)
    features, middle, scale = torch.randn(4, 3, 5), torch.randn(5), torch.rand(5)
    network, rows = TimeNetwork(torch.eye(5)[2]).eval(), ((features - middle) * scale).view(-1, 5)
    speeds = network(rows, torch.full((4,), 3))
    times = (-network(rows, torch.full((12,), 1))).exp().view(4, 3, -1)
    torch.testing.assert_close((-speeds).exp(), times.sum(1))
    model = to_onnx(network, list("abcde"), middle, scale).SerializeToString()
    [scores] = lw.InferenceSession(model).run(None, {"features": features.numpy()})
    assert scores == pytest.approx(speeds.mean(1).detach().numpy(), abs=1e-5)


def test_the_shipped_model_beats_chance_and_the_count_of_cycles_on_each_held_out_network():
    scores = json_of("dataset", "eval")
    assert {name for name in scores["networks"] if not name.startswith("held-out-")} == HELD_OUT
    for name in HELD_OUT:
        for baseline in ("analytic", "random"):
            assert scores["networks"][name]["top1"] > scores["baselines"][baseline]["networks"][name]["top1"]


def test_tuning_can_learn_from_nothing(dense):
    assert json_of("tune", dense, "--trials", "12", "--cost-model", "none")["trials"] == 12


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"format": "loopwright-dataset", "version": 2}', "newer version"),
        ('{"format": "loopwright-records", "version": 1}', "not a dataset"),
        ('{"name": "x"}', "needs a variant"),
        ("[1, 2", "extra.jsonl.gz:1"),
    ],
)
def test_a_bad_line_is_refused_by_its_place(collected, line, cause):
    shutil.copytree(collected, "data")
    Path("data/extra.jsonl.gz").write_bytes(gzip.compress(line.encode()))
    assert cause in error_of("dataset", "eval", "data")


def test_bad_requests_name_their_cause(collected, dense):
    assert "no model 'forest'" in error_of("dataset", "train", collected, "--model", "forest", "-o", "m.onnx")
    assert "ends in .onnx" in error_of("dataset", "train", collected, "-o", "m.json")
    assert "cannot read the dataset" in error_of("dataset", "eval", "missing")
    assert "2/8" in error_of("dataset", "collect", "data", "--shard", "2", status=2)
    assert "not a cost model" in error_of("tune", dense, "--cost-model", dense)
    Path("other.json").write_text("{}")
    assert "not a cost model" in error_of("tune", dense, "--cost-model", "other.json")


def test_training_without_python_says_what_it_needs(collected, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_PYTHON", "false")
    result = call("dataset", "train", collected, "-o", "model.onnx")
    assert result.returncode == 1
    assert "loopwright[train]" in result.stderr
    assert not Path("model.onnx").exists()


def test_training_replaces_only_a_cost_model(collected):
    train = ("dataset", "train", collected, "--model", "xgboost", "--epochs", "1", "-o")
    Path("notes.json").write_text("mine")
    assert "not a cost model" in error_of(*train, "notes.json")
    assert Path("notes.json").read_text() == "mine"
    assert json_of(*train, "model.json") == json_of(*train, "model.json")


def test_hidden_files_are_no_part_of_a_dataset(collected):
    shutil.copytree(collected, "copy")
    Path("copy/._tasks.jsonl.gz").write_bytes(b"\0\5\26\7")
    assert json_of("dataset", "collect", "copy", *SMALL)["programs"] == 0
