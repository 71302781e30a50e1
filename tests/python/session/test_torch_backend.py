"""Each test compares `torch.compile` with eager PyTorch, and checks that Loopwright did the work."""

import copy
import logging
import math
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils._pytree import tree_leaves

import loopwright
from loopwright._torch import export, piece, session, weights
from loopwright._torch.signature import Signature

pytestmark = pytest.mark.filterwarnings("error:PyTorch runs a part")


@pytest.fixture(autouse=True)
def seen(monkeypatch, caplog):
    """Counts the sessions and their runs, and lists the operators that were left to PyTorch."""
    counts = SimpleNamespace(sessions=0, runs=0)
    counts.left = lambda: {str(each.args[0]) for each in caplog.records if each.name == "loopwright.torch"}

    class Counted(loopwright.InferenceSession):
        def __init__(self, model, **options):
            super().__init__(model, **options)
            counts.sessions += not isinstance(model, bytes)

        def run(self, *arguments):
            counts.runs += 1
            return super().run(*arguments)

    monkeypatch.setattr(session, "InferenceSession", Counted)
    caplog.set_level(logging.INFO, "loopwright.torch")
    torch.manual_seed(0)
    torch.compiler.reset()
    with torch.no_grad():
        yield counts


@pytest.fixture
def model():
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.SiLU(inplace=True), nn.Flatten(), nn.Linear(72, 5)
    return nn.Sequential(*layers).eval()


def compiled(function, **settings):
    return torch.compile(function, backend="loopwright", **settings)


def assert_same(got, wanted, tolerance=1e-4):
    """In values, types and strides."""
    for position, pair in enumerate(zip(tree_leaves(got), tree_leaves(wanted), strict=True)):
        exact = isinstance(pair[1], torch.Tensor) and not pair[1].is_floating_point()
        torch.testing.assert_close(
            *pair,
            rtol=0 if exact else tolerance,
            atol=0 if exact else tolerance,
            equal_nan=True,
            check_stride=True,
            msg=lambda text, position=position: f"result {position}: {text}",
        )


def check(function, *calls, **settings):
    fast = compiled(function, **settings)
    for arguments in calls:
        assert_same(fast(*arguments), function(*arguments))


def test_new_batches_and_inference_mode(model, seen):
    fast = compiled(model, options={"threads": 1})
    for batch, mode in ((2, torch.no_grad), (3, torch.inference_mode), (3, torch.no_grad)):
        with mode():
            x = torch.randn(batch, 3, 5, 5)
            assert_same(fast(x), model(x))
    assert (seen.runs, seen.left()) == (3, set())


@pytest.fixture
def exports(monkeypatch):
    made = []
    monkeypatch.setattr(piece, "export", lambda *arguments: made.append(1) or export.export(*arguments))
    return made


def test_a_symbolic_shape_is_exported_once(seen, exports):
    layer = nn.Linear(8, 8)

    def step(x, cache):
        keys = torch.cat([cache, layer(x)], 1)
        scores = (x @ keys.mT + torch.arange(keys.shape[1]) / cache.shape[1]).softmax(-1)
        return (scores @ keys).flatten(0, 1), keys.transpose(0, 1) * 2

    sizes = [(2, 3, 4), (3, 5, 9), (7, 2, 2), (4, 4, 4), (2, 17, 40)]
    check(step, *((torch.randn(b, n, 8), torch.randn(b, past, 8)) for b, n, past in sizes), dynamic=True)
    assert (len(exports), seen.sessions, seen.runs) == (1, 1, len(sizes))


def test_sizes_that_an_export_assumed_are_checked(seen):
    def function(x):
        return torch.stack([part.sum(0) for part in x.split(4)]) + x[:6].sum(0), x[::3] * x.shape[0] ** -0.5

    check(function, *((torch.randn(n, 3),) for n in (5, 7, 8, 6, 12, 9)), dynamic=True)
    assert seen.runs >= 6


def test_matrices_are_not_copied_and_graphs_share_the_other_weights(model):
    fast = compiled(model)
    for batch in (2, 3):
        fast(torch.randn(batch, 3, 5, 5))
    assert model[4].weight.data_ptr() not in weights.SNAPSHOTS
    kept = weights.SNAPSHOTS[model[0].weight.data_ptr()]
    users = [each for part in piece.PIECES for each in part.instances.values()]
    assert sum(kept in each.weights.snapshots.values() for each in users) == 2


def test_every_way_to_change_a_weight_is_followed(model, seen):
    fast, x = compiled(model), torch.randn(2, 3, 5, 5)
    through_numpy = model[0].bias.detach().numpy()
    changes = [
        lambda: None,
        lambda: model[4].weight.data[3, 41].fill_(50),
        lambda: through_numpy.put(5, 9),
        lambda: model[1].running_mean.data[7].fill_(-3),
        lambda: setattr(model[0].weight, "data", torch.randn(8, 3, 3, 3)),
        lambda: setattr(model[4], "bias", nn.Parameter(torch.randn(5))),
        lambda: setattr(model[1], "running_var", torch.rand(8) + 1),
        lambda: model.load_state_dict({name: value + 1 for name, value in model.state_dict().items()}),
    ]
    for change in changes:
        change()
        assert_same(fast(x), model(x))
    assert seen.runs == len(changes)


def test_any_byte_of_a_large_or_strided_weight_counts():
    large, strided = torch.full((3 << 20,), math.nan), torch.rand(6, 8)[1:, ::2].T
    snapshots = {0: weights.Snapshot(large), 1: weights.Snapshot(strided)}
    assert weights.find_changed(snapshots, [large, strided], threads=3) == set()
    strided[-1, -1] += 1
    for index in (0, (1 << 20) - 1, 1 << 20, -1):
        large[index] = 0
        assert weights.find_changed(snapshots, [large, strided], threads=3) == {0, 1}
        large[index] = math.nan


@pytest.mark.parametrize("replace", [False, True])
def test_a_weight_that_keeps_changing_stops_costing_sessions(replace, seen):
    layer, x = nn.Conv1d(4, 3, 1), torch.randn(2, 4, 5)
    fast = compiled(layer)
    for _ in range(8):
        if replace:
            layer.weight = nn.Parameter(torch.randn(3, 4, 1))
        else:
            layer.weight.data.normal_()
        assert_same(fast(x), layer(x))
    assert (seen.sessions, seen.runs) == (3, 8)


def test_modules_of_one_class_keep_their_own_weights(seen):
    layers, x = [nn.Linear(4, 4) for _ in range(3)], torch.randn(2, 4)
    fast = compiled(lambda layer, x: layer(x))
    for layer in layers * 3:
        assert_same(fast(layer, x), layer(x))
    assert seen.sessions == 3


def test_tied_weights_change_together_and_can_be_untied(seen):
    model, tokens = nn.Sequential(nn.Embedding(7, 4), nn.Linear(4, 7)), torch.tensor([1, 6])
    model[1].weight = model[0].weight
    fast = compiled(model)
    fast(tokens)
    model[0].weight.data[6, 2] = 30
    assert_same(fast(tokens), model(tokens))
    model[1].weight = nn.Parameter(torch.randn(7, 4))
    assert_same(fast(tokens), model(tokens))
    assert seen.runs == 3


def test_results_share_memory_as_in_eager_mode(seen):
    def function(x, bias):
        y = x * 2
        return y, y[1:], y.T, y.split(2, 1)[1], y.clone(), x * 2, x, x[0], x.clone(), bias.expand(2, 4)

    def after_writes(function):
        x, bias = torch.arange(12.0).view(3, 4), nn.Parameter(torch.ones(4))
        results = function(x, bias)
        for position, result in enumerate(results):
            result[-1] += 100 * position
        return *results, x, bias

    assert_same(after_writes(compiled(function)), after_writes(function))
    assert seen.runs == 1


def test_a_view_survives_a_graph_break(seen):
    clear = torch.compiler.disable(lambda view: view.zero_())

    def function(x):
        y = x * 2
        clear(y[:2])
        return y + 1

    assert compiled(function)(torch.ones(4)).tolist() == [1, 1, 3, 3]
    assert seen.runs == 2


def test_strides_are_those_of_eager_mode(seen):
    def function(x, kernel):
        y = x + 1
        flat = y.permute(0, 2, 3, 1).reshape(2, -1) * 2
        return (
            F.interpolate(x, scale_factor=2),
            F.conv2d(x, kernel),
            y.contiguous(),
            y.as_strided((5,), (3,), 2),
            flat,
        )

    channels_last, expanded = (
        torch.rand(2, 4, 5, 3).permute(0, 3, 1, 2),
        torch.rand(3, 1, 5).expand(2, 3, 4, 5),
    )
    sliced = torch.rand(3, 3, 8, 5)[1:, :, ::2]
    check(function, *((x, torch.rand(2, 3, 1, 1)) for x in (channels_last, expanded, sliced)))
    assert seen.runs == 3


def test_inputs_and_results_can_still_be_resized():
    x = torch.ones(2)
    y = compiled(lambda x: x + 1)(x)
    assert (x.resize_(50)[:2].tolist(), y.resize_(50)[:2].tolist()) == ([1, 1], [2, 2])


def test_inputs_and_buffers_are_changed_in_place(seen):
    class Accumulate(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(3))

        def forward(self, x):
            x[1].mul_(2)
            self.total += x.sum(0)
            return x.relu_(), self.total * 2

    eager, module = Accumulate(), Accumulate()
    fast = compiled(module)
    for _ in range(3):
        x = torch.randn(2, 3)
        mine = x.clone()
        results = fast(mine)
        assert_same((results, mine, module.total), (eager(x), x, eager.total))
        assert results[0] is mine
    assert (seen.sessions, seen.runs) == (1, 3)


@pytest.mark.parametrize("starts", [(None, 0, 1), (1, 2, None)])
def test_a_write_to_an_input_shows_in_one_that_overlaps_it(starts):
    def function(a, b):
        a.add_(10)
        return a * b

    def call(function, start):
        memory = torch.arange(8.0)
        return function(memory[:4], torch.ones(4) if start is None else memory[start : start + 4]), memory

    fast = compiled(function)
    for start in starts:
        assert_same(call(fast, start), call(function, start))


@pytest.mark.parametrize("dynamic", [None, True])
def test_numbers_may_change_on_every_call(dynamic, seen):
    def function(x, scale, count):
        return (x * scale + count)[count].tanh(), count + 1

    x = torch.randn(14, 4)
    check(function, *((x, 0.1 + step, step) for step in range(2, 14)), dynamic=dynamic)
    assert seen.runs >= 12
    assert seen.sessions <= 3


def test_numbers_that_are_compiled_in(seen):
    def function(x, eps, flag, rows):
        y = F.layer_norm(x, (4,), eps=eps)
        return {"top": y[:rows].T * (2 if flag else 3) + flag, "rows": x.shape[0] + 1}

    x = torch.randn(5, 4)
    check(function, (x, 0.5, True, 3), (x, 1.5, True, 2), (x[:4], 2.5, False, 2), dynamic=True)
    assert seen.runs == 3


def test_tensors_with_one_element_or_none(seen):
    def function(x, scale, flag):
        return torch.where(flag, x * scale, x).sum(), scale + 1, x[:0] * 2

    x = torch.randn(3)
    fast = compiled(lambda *arguments: function(*arguments)[:2])
    for arguments in (
        (x, torch.tensor(2.0), torch.tensor(True)),
        (x, torch.tensor(3.0), torch.tensor(False)),
    ):
        assert_same(fast(*arguments), function(*arguments)[:2])
    assert seen.runs == 2
    check(function, (x, torch.tensor(2), torch.tensor(True)), (x[:0], torch.tensor(2), torch.tensor(True)))


@pytest.mark.parametrize("mode", ["reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"])
def test_any_mode(mode, seen):
    check(lambda x: x.relu(), (torch.randn(3),), mode=mode)
    assert seen.runs == 1


def padding_and_causal_masks():
    return torch.tensor([[False] * 5, [False] * 3 + [True] * 2]), torch.ones(5, 5, dtype=torch.bool).triu(1)


@pytest.mark.parametrize("settings", [{}, {"norm_first": True, "activation": "gelu"}, {"batch_first": False}])
def test_an_encoder_layer_as_it_comes(settings, seen):
    layer = nn.TransformerEncoderLayer(8, 2, 16, **{"batch_first": True} | settings).eval()
    for parameter in layer.parameters():
        parameter.normal_(std=0.5)
    padding, causal = padding_and_causal_masks()
    x = torch.randn((2, 5, 8) if layer.self_attn.batch_first else (5, 2, 8))
    check(lambda x: (layer(x, src_key_padding_mask=padding), layer(x, causal * -2.5)), (x,))
    assert (seen.runs, seen.left()) == (1, set())


def test_an_encoder_layer_with_dynamic_shapes(seen):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    check(layer, (torch.randn(2, 3, 8),), (torch.randn(5, 4, 8).transpose(0, 1),), dynamic=True)
    assert (seen.runs, seen.left()) == (2, set())


def test_multi_head_attention_as_it_comes(seen):
    attend = nn.MultiheadAttention(8, 2, batch_first=True).eval()
    attend.in_proj_bias.normal_()
    padding, causal = padding_and_causal_masks()

    def function(x, memory):
        return (
            attend(x, x, x),
            attend(x, x, x, padding, attn_mask=causal, average_attn_weights=False),
            attend(x, x, x, padding, need_weights=False),
            attend(x, memory, memory),
        )

    check(function, (torch.randn(2, 5, 8), torch.randn(2, 3, 8)))
    assert (seen.runs, seen.left()) == (1, set())


def test_attention_with_masked_rows_and_shared_keys(seen):
    def function(query, key, mask):
        attend = F.scaled_dot_product_attention
        return (
            attend(query, key, key, mask, enable_gqa=True),
            attend(query, key, key, is_causal=True, scale=0.3, enable_gqa=True),
            attend(query[0, 0], key[0, 0], key[0, 0], mask),
        )

    mask = torch.rand(3, 5) > 0.3
    mask[1] = False
    check(function, (torch.randn(1, 4, 3, 8), torch.randn(1, 2, 5, 8), mask))
    assert (seen.runs, seen.left()) == (1, set())


@pytest.mark.parametrize("training", [False, True])
def test_gradients_are_those_of_eager_mode(model, training, seen):
    model.append(nn.Dropout()).train(training)
    twin, x = copy.deepcopy(model), torch.randn(2, 3, 5, 5)

    def step(module, function):
        torch.manual_seed(1)
        leaf = x.clone().requires_grad_()
        with torch.enable_grad():
            y = function(leaf)
            y.square().sum().backward()
        return y, leaf.grad, [each.grad for each in module.parameters()], list(module.buffers())

    assert_same(step(model, compiled(model)), step(twin, twin))
    assert seen.runs == (0 if training else 1)


def test_pytorch_runs_what_loopwright_cannot(seen):
    @torch.library.custom_op("loopwright_test::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    twice.register_fake(torch.empty_like)

    def function(x):
        y = x.exp()
        noise = torch.rand_like(y), torch.rand(2)
        return twice(y) + noise[0], noise[1], y.bfloat16() * 3, y.double() / 3, y.max(0), y[y > 1].sum() * 2

    def seeded(function):
        torch.manual_seed(1)
        return function(torch.linspace(-1, 1, 6))

    assert_same(seeded(compiled(function)), seeded(function))
    assert seen.runs >= 2
    assert {"aten.rand_like.default", "aten.max.dim"} <= seen.left()


def test_an_index_out_of_range_raises_what_pytorch_does():
    fast, x = compiled(lambda x, index: x[index] + 1), torch.arange(3.0)
    assert fast(x, torch.tensor([-1, 0])).tolist() == [3, 1]
    with pytest.raises(IndexError, match="out of bounds"):
        fast(x, torch.tensor([3, 0]))


def test_threads_share_a_compiled_model(model, seen):
    fast, images = torch.no_grad()(compiled(model)), torch.randn(8, 2, 3, 5, 5).unbind()
    fast(images[0])
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(fast, images)), list(map(model, images)))
    assert (seen.sessions, seen.runs) == (1, 9)


def test_bad_requests_name_their_cause():
    with pytest.raises(TypeError, match="thread_count"):
        compiled(lambda x: x + 1, options={"thread_count": 1})(torch.ones(2))
    with pytest.raises(loopwright.Error, match="abacus"):
        compiled(lambda x: x + 2, options={"target": "abacus"})(torch.ones(2))
    with pytest.raises(RuntimeError, match="a tensor is on meta"):
        compiled(lambda x: x + 3)(torch.ones(2, device="meta"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_child_of_a_fork_finds_no_lock_held():
    held = piece.Piece(torch.fx.symbolic_trace(nn.ReLU()), Signature([]), [], {"threads": 1})
    with held.lock:
        child = os.fork()
        if child == 0:
            os._exit(int(held.lock.locked() or export.EXPORTING.locked()))
    assert os.waitpid(child, 0)[1] == 0
    assert not export.EXPORTING.locked()


def test_a_scalar_is_rounded_before_it_is_compared_with_float16(seen):
    def compare(h, scalar):
        return h == 0.1, h > 0.3, h < 0.9, h.clamp(max=0.3) == 0.3, h >= scalar

    check(compare, (torch.tensor([0.1, 0.3, 0.9]).half(), torch.tensor(0.9)))
    assert not seen.left()


def test_a_power_of_a_half_is_a_root():
    check(lambda x: (1 / x**0.5, x**-0.5, x**1.5, 2**x), (torch.tensor([-0.0, -math.inf, 4]),))
