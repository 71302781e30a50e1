"""Runs where PyTorch is installed, as it is after `make bench`."""

import pytest

import loopwright

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def model():
    torch.manual_seed(0)
    torch.compiler.reset()
    layers = (
        torch.nn.Conv2d(3, 8, 3),
        torch.nn.BatchNorm2d(8),
        torch.nn.SiLU(),
        torch.nn.Flatten(),
        torch.nn.Linear(72, 5),
    )
    return torch.nn.Sequential(*layers)


def test_new_batches_and_new_weights_are_followed(model):
    compiled = torch.compile(model.eval(), backend="loopwright", options={"threads": 1})
    for batch, mode in ((2, torch.no_grad), (3, torch.inference_mode), (3, torch.no_grad)):
        with mode():
            x = torch.randn(batch, 3, 5, 5)
            torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)
        model[1].running_mean += 1


def test_numbers_among_the_arguments_and_results():
    def function(x, count):
        return {"top": x[:count].T * 2, "rows": x.shape[0] + 1}

    compiled = torch.compile(function, backend="loopwright", dynamic=True)
    x = torch.randn(5, 4)
    torch.testing.assert_close(compiled(x, 3), function(x, 3))


def test_training_is_refused(model):
    with pytest.raises(loopwright.Error, match="call eval"):
        torch.compile(model.train(), backend="loopwright")(torch.randn(2, 3, 5, 5))


def test_a_weight_that_changes_behind_its_version_is_followed(model):
    compiled = torch.compile(model.eval(), backend="loopwright")
    x = torch.randn(2, 3, 5, 5)
    with torch.no_grad():
        compiled(x)
        model[0].weight.data.mul_(2)
        torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)
