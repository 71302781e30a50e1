"""What users stored with a release must open in every later one, and their programs must keep working.

tests/releases has a folder for each release, with files that it wrote. Never regenerate them.
"""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from command import json_of
from loopwright.autotune import TP, Interval, Tuner
from loopwright.autotune.abort_conditions import Evaluations
from onnx_graphs import assert_close, noise

RELEASES = sorted((Path(__file__).parents[1] / "releases").iterdir())


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda folder: folder.name)
def stored_files(request, isolated):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    for packed in Path().glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))


def trials_in(export):
    fields = ("computation", "variant", "schedule", "holes", "target", "gain", "seconds", "measured_at")
    records = map(json.loads, Path(export).read_text().splitlines()[1:])
    return [[record[field] for field in fields] for record in records]


def test_the_database_is_read_whole_and_left_as_it_is():
    before = Path("records.db").read_bytes()
    json_of("db", "export", "again.jsonl", "--db", "records.db")
    assert trials_in("again.jsonl") == trials_in("records.jsonl") != []
    assert Path("records.db").read_bytes() == before


def test_the_export_and_the_database_hold_the_same_records():
    count = len(trials_in("records.jsonl"))
    assert json_of("db", "import", "records.jsonl", "--db", "new.db")["added"] == count
    assert json_of("db", "merge", "records.db", "--db", "new.db")["added"] == 0


def test_tuning_with_the_stored_cost_model_keeps_every_record():
    result = lw.tune("product.lw", trials=3, db="records.db", cost_model="trees.json", progress=False)
    json_of("db", "export", "again.jsonl", "--db", "records.db")
    old, new = trials_in("records.jsonl"), trials_in("again.jsonl")
    assert result.trials == 3
    assert new[: len(old)] == old
    assert len(new) >= len(old) + 3


def test_stored_schedules_give_right_answers():
    def scheduled(name):
        return lw.kernel(Path(f"{name}.lw").read_text(), schedule=Path(f"{name}.schedule").read_text())

    a, b = noise(100, 96), noise(96, 72, seed=1)
    assert_close(scheduled("product")(a, b), np.maximum(a @ b, 0), 1e-4)
    image, weights = noise(18, 18, 32), noise(3, 3, 32, 32, seed=1)
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (0, 1))
    assert_close(scheduled("conv")(image, weights), np.einsum("yxcrs,rscf->yxf", windows, weights), 1e-3)
    x = noise(64, 1024)
    assert_close(lw.kernel(Path("template.lw").read_text())(x), np.exp(x))


def test_the_dataset_trains_a_model():
    json_of("dataset", "train", "dataset", "--model", "xgboost", "--epochs", "2", "-o", "new.json")
    assert json.loads(Path("new.json").read_text())["format"] == "loopwright-trees"


def test_the_log_is_resumed():
    result = json_of(
        "autotune", "problem.json", "--run", "true", "--evaluations", "7", "--log", "autotune.log"
    )
    assert (result["resumed_evaluations"], result["evaluations"]) == (6, 7)


def test_the_programs_of_the_readme_still_run(dynamic):
    lw.tune(dynamic, trials=2, db="net.db", dims={"batch": 4}, progress=False)
    options = lw.SessionOptions()
    options.intra_op_num_threads = 2
    tuned = lw.InferenceSession(dynamic, options, providers=["CPUExecutionProvider"], db="net.db")
    (declared,) = tuned.get_inputs()
    feed = {declared.name: noise(4, *declared.shape[1:])}
    assert_close(tuned.run(None, feed)[0], lw.InferenceSession(dynamic).run(None, feed)[0], 1e-4)
    assert json_of("compile", dynamic, "--dim", "batch=4", "-o", "libnet.so")["header"] == "libnet.h"

    a = noise(8, 8)
    assert_close(lw.einsum("ik,kj->ij", a, a), a @ a)

    tile = TP("T", Interval(1, 24), "24 % T == 0")
    best, cost, _ = Tuner().tuning_parameters(tile).tune(lambda c: abs(c["T"] - 7.5), Evaluations(8))
    assert (best, cost) == ({"T": 8}, 0.5)
