"""Fourier transforms and random numbers."""

import numpy as np
import pytest

import loopwright
from onnx_graphs import assert_close, from_text, noise, session_that_matches


@pytest.mark.parametrize("length", [1, 7, 400, 1024, 1030])
@pytest.mark.parametrize("inverse", [0, 1])
def test_a_transform_of_any_length(length, inverse):
    model = from_text(f"(float[3, {length}, 2] x) => (float[?,?,?] y)", f"y = DFT<inverse = {inverse}>(x)")
    x = noise(3, length, 2)
    expected = (np.fft.ifft if inverse else np.fft.fft)(x.view(np.complex64)[..., 0].astype(complex))
    [y] = loopwright.InferenceSession(model).run(None, {"x": x})
    assert abs(y.view(np.complex64)[..., 0] - expected).max() <= 2e-6 * abs(expected).max()


def test_a_spectrogram_of_any_duration():
    model = from_text(
        "(float[1, n, 1] x) => (float[?,?,?,?] y)",
        "w = HannWindow(length) y = STFT(x, step, w)",
        length=np.int64(64),
        step=np.int64(24),
    )
    feeds = [{"x": noise(1, n, 1)} for n in (300, 411, 64, 1500)]
    assert session_that_matches(model, feeds).compilations == 2


def test_a_long_prime_length_is_refused():
    with pytest.raises(loopwright.Error, match="prime factor 4099"):
        loopwright.InferenceSession(from_text("(float[1, 4099, 1] x) => (float[?,?,?] y)", "y = DFT(x)"))


def draws(body, runs=1, threads=2):
    session = loopwright.InferenceSession(
        from_text("(float[n, 4] x) => (float[?,?] y)", body), threads=threads
    )
    x = np.tile(np.float32([0.1, 0.2, 0.3, 0.4]), (25000, 1))
    return [session.run(None, {"x": x})[0] for _ in range(runs)]


@pytest.mark.parametrize(
    ("body", "mean", "deviation"),
    [
        ("y = RandomNormalLike<seed = 1.0, mean = 2.0, scale = 3.0>(x)", 2, 3),
        ("y = RandomUniformLike<seed = 2.0, low = 1.0, high = 3.0>(x)", 2, 3**-0.5),
        ("y = Bernoulli<seed = 3.0>(x)", 0.25, 0.1875**0.5),
        ("l = Log(x) m = Multinomial<seed = 4.0, sample_size = 4>(l) y = Cast<to = 1>(m)", 2, 1),
    ],
)
def test_draws_have_their_distribution(body, mean, deviation):
    [y] = draws(body)
    assert_close(np.array([y.mean(), y.std()]), [mean, deviation], 0.015)
    assert abs(np.corrcoef(y[:-1, 0], y[1:, 0])[0, 1]) < 0.03


def test_a_seed_repeats_a_sessions_draws_and_each_run_has_new_ones():
    first, second = draws("y = RandomNormalLike<seed = 5.0>(x)", runs=2)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.02
    assert_close(np.array(draws("y = RandomNormalLike<seed = 5.0>(x)", runs=2, threads=1)), [first, second])


def test_without_a_seed_sessions_and_nodes_differ():
    body = "a = RandomUniformLike(x) b = RandomUniformLike(x) y = Sub(a, b)"
    [one], [other] = draws(body), draws(body)
    assert one.std() > 0.4
    assert (one != other).mean() > 0.99
