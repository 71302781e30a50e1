"""Results that a fused multiply-add, a long sum or a reordered one could spoil."""

import numpy as np
import pytest

from onnx_graphs import integers, model_of, node, noise, run, run_one

LOWEST = np.finfo(np.float32).min


def result_of(nodes, inputs, weights=None):
    return run(model_of(nodes, inputs, weights), inputs)[0]


def test_a_scaled_mask_is_the_same_to_the_maximum_and_the_difference():
    nodes = [node("Mul", ["x", "scale"], ["scores"]), node("Softmax", ["scores"], ["y"])]
    y = result_of(nodes, {"x": np.full((3, 32), LOWEST)}, {"scale": np.float32(0.37)})
    np.testing.assert_array_equal(y, np.full((3, 32), 1 / 32, np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equal_squares_cancel(dtype):
    nodes = [node("Mul", ["a", "a"], ["p"]), node("Mul", ["b", "b"], ["q"]), node("Sub", ["p", "q"], ["y"])]
    a = noise(5, 37).astype(dtype) * dtype(100 / 3)
    inputs = {"a": a, "b": a.copy()}
    assert not run(model_of(nodes, inputs, output_type=dtype), inputs)[0].any()


@pytest.mark.parametrize("axes", [(2, 3), (1, 2), (0, 1, 2, 3)])
def test_the_means_of_a_large_image(axes):
    x = np.full((1, 3, 1024, 1024), 0.7, np.float32)
    np.testing.assert_allclose(run_one("ReduceMean", x, integers(*axes)), 0.7, rtol=1e-6)


def test_a_nearly_flat_image_is_normalised():
    x = 0.6 + noise(1, 2, 512, 512) / 1000
    y = run_one("InstanceNormalization", x, np.ones(2, np.float32), np.zeros(2, np.float32))
    centred = x - x.mean((2, 3), np.float64, keepdims=True)
    np.testing.assert_allclose(y, centred / np.sqrt(centred.var((2, 3), keepdims=True) + 1e-5), atol=1e-4)


@pytest.mark.parametrize("depth", [20_000, 500_000])
def test_a_deep_product(depth):
    y = run_one("MatMul", np.full((7, depth), 0.1, np.float32), np.full((depth, 17), 0.3, np.float32))
    np.testing.assert_allclose(y, 0.03 * depth, rtol=1e-4)


def test_a_long_running_sum():
    y = run_one("CumSum", np.full(200_000, 0.1, np.float32), np.array(0))
    np.testing.assert_allclose(y, np.arange(1, 200_001) / 10, rtol=1e-6)


def test_a_product_of_many_factors():
    x = np.full(1_000_000, 1 + 2**-23, np.float32)
    np.testing.assert_allclose(run_one("ReduceProd", x), (1 + 2**-23) ** x.size, rtol=1e-4)


def test_attention_takes_a_mean_of_huge_values():
    nodes = [
        node("MatMul", ["q", "k"], ["scores"]),
        node("Softmax", ["scores"], ["weights"]),
        node("MatMul", ["weights", "v"], ["y"]),
    ]
    inputs = {"q": noise(2, 24, 16) / 9, "k": noise(2, 16, 40), "v": np.full((2, 40, 16), 2e38, np.float32)}
    np.testing.assert_allclose(result_of(nodes, inputs), 2e38, rtol=1e-5)


def test_a_pool_that_moves_before_a_convolution_takes_huge_values():
    nodes = [
        node("Conv", ["x", "w"], ["c"]),
        node("AveragePool", ["c"], ["y"], kernel_shape=[2, 2], strides=[2, 2]),
    ]
    inputs = {"x": np.full((1, 16, 8, 8), 2e38, np.float32)}
    y = result_of(nodes, inputs, {"w": np.full((8, 16, 1, 1), 1e-3, np.float32)})
    np.testing.assert_allclose(y, 3.2e36, rtol=1e-5)


def test_so_does_a_convolution_that_moves_before_a_pool():
    nodes = [
        node("AveragePool", ["x"], ["p"], kernel_shape=[1, 2]),
        node("Conv", ["p", "w"], ["y"]),
    ]
    x = np.full((1, 32, 8, 9), 1e38, np.float32)
    x[..., 1::2] *= -1
    y = result_of(nodes, {"x": x}, {"w": np.full((2, 32, 1, 1), 4, np.float32)})
    np.testing.assert_array_equal(y, np.zeros((1, 2, 8, 8)))
