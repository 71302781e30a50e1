"""The graph's decisions. Which of them pay depends on the machine, so the tests set them."""

import json
from pathlib import Path

import numpy as np
import onnx

import loopwright as lw
from command import text_of
from onnx_graphs import from_text, noise

# It has a place for each optional pass.
BODY = """
    a = Conv(x, w) n = BatchNormalization(a, s, s, s, s) z = Sigmoid(x) j = Concat<axis=1>(n, z)
    r = Relu(j) d = Conv(r, wide) p = AveragePool<kernel_shape=[2,2], strides=[2,2]>(d)
    e = Conv(p, w) m = MaxPool<kernel_shape=[2,2]>(e)
    b = Conv(x, v) c = Conv(x, u) f = GlobalMaxPool(b) g = GlobalMaxPool(c) y = Sum(m, f, g)
"""
PASSES = [
    *("group_for_tiling", "fuse_horizontally", "fuse_prologues", "commute_linear_nodes"),
    *("concatenate_in_place", "fold_scale_into_weights", "channels_last"),
]


def test_each_optional_pass_can_be_kept_from_nodes_and_only_at_the_tuned_shape():
    weights = {name: noise(16, 16, 1, 1, seed=seed) for seed, name in enumerate("wvu")}
    weights |= {"wide": noise(16, 32, 1, 1), "s": np.linspace(1, 2, 16, dtype=np.float32)}
    Path("net.onnx").write_bytes(from_text("(float[n,16,12,12] x) => (float[] y)", BODY, **weights))
    feed = {"x": noise(1, 16, 12, 12)}
    [expected] = lw.InferenceSession("net.onnx").run(None, feed)

    lw.tune("net.onnx", dims={"n": 1}, time=600, db="t.db", progress=lambda now: now.latency_ms == 0)
    text_of("db", "export", "t.jsonl", "--db", "t.db")
    record = json.loads(Path("t.jsonl").read_text().splitlines()[-1])
    nodes = [node.output[0] for node in onnx.load("net.onnx").graph.node]

    def plan(batch, db):
        return text_of("show", "net.onnx", "--computation", "--dim", f"n={batch}", "--db", db)

    usual = plan(1, "none.db")
    for name in PASSES:
        header = {"format": "loopwright-records", "version": 2, "records": 1}
        lines = [header, record | {"exceptions": {name: nodes}}]
        Path("set.jsonl").write_text("\n".join(map(json.dumps, lines)))
        text_of("db", "import", "set.jsonl", "--db", f"{name}.db")
        assert plan(1, f"{name}.db") != usual, name
        [result] = lw.InferenceSession("net.onnx", db=f"{name}.db").run(None, feed)
        np.testing.assert_allclose(result, expected, atol=1e-5 * abs(expected).max(), err_msg=name)
    assert plan(2, "channels_last.db") == plan(2, "none.db")
