"""What the kernels compute, in NumPy. Floats are computed in double precision, and rounded at the end."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BINOMIAL = (1, 4, 6, 4, 1)


def correlate(array: Array, taps: Sequence[int], axis: int) -> Array:
    """Only where all the taps fit, and in the array's own type."""
    windows = np.lib.stride_tricks.sliding_window_view(array, len(taps), axis)
    total = np.zeros(windows.shape[:-1], array.dtype)
    for offset, tap in enumerate(taps):
        total += tap * windows[..., offset]
    return total


def separable(image: Array, down: Sequence[int], across: Sequence[int]) -> Array:
    return correlate(correlate(image, down, 0), across, 1)


def atax(a: Array, x: Array) -> list[Array]:
    return [(a @ x) @ a]


def attention(q: Array, k: Array, v: Array) -> list[Array]:
    scores = q.astype(np.float64) @ k.transpose(0, 2, 1) * 0.125
    scores = np.where(np.tri(q.shape[1], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    return [(weights @ v / weights.sum(axis=2, keepdims=True)).astype(np.float32)]


def bilateral(image: Array) -> list[Array]:
    """The pixels must lie between 0 and 1."""
    values = image.astype(np.float64)
    height, width = image.shape
    y, x = np.arange(height)[:, None], np.arange(width)
    levels = values * 10
    z = levels.astype(int)

    shape = (height // 8 + 5, width // 8 + 5, 16)
    cells = np.ravel_multi_index((y // 8 + 2, x // 8 + 2, (levels + 0.5).astype(int) + 2), shape).ravel()
    y_shares, x_shares, z_shares = ((1 - part, part) for part in (y % 8 / 8, x % 8 / 8, levels - z))

    def smoothed(channel: Array) -> Array:
        grid: Array = np.bincount(cells, channel.ravel(), np.prod(shape)).reshape(shape)
        for axis in range(3):
            grid = correlate(grid, BINOMIAL, axis)
        total = np.zeros(image.shape)
        for p, q, u in itertools.product(range(2), repeat=3):
            total += y_shares[p] * x_shares[q] * z_shares[u] * grid[y // 8 + p, x // 8 + q, z + u]
        return total

    return [(smoothed(values) / smoothed(np.ones_like(values))).astype(np.float32)]


def blur_u8(image: Array) -> list[Array]:
    padded = np.pad(image.astype(np.int32), 2, "edge")
    return [((separable(padded, BINOMIAL, BINOMIAL) + 128) // 256).astype(np.uint8)]


def covariance(data: Array) -> list[Array]:
    return [np.cov(data.T)]


def fft(real: Array, imaginary: Array) -> list[Array]:
    spectrum = np.fft.fft(real.astype(np.float64) + 1j * imaginary)
    return [spectrum.real.astype(np.float32), spectrum.imag.astype(np.float32)]


def harris(image: Array) -> list[Array]:
    red, green, blue = image.astype(np.float64)
    gray = 0.299 * red + 0.587 * green + 0.114 * blue
    smooth, differ, box = (1, 2, 1), (-1, 0, 1), (1, 1, 1)
    ix, iy = separable(gray, smooth, differ) / 12, separable(gray, differ, smooth) / 12
    xx, yy, xy = (separable(product, box, box) for product in (ix * ix, iy * iy, ix * iy))
    return [(xx * yy - xy * xy - 0.04 * (xx + yy) ** 2).astype(np.float32)]


def histeq(image: Array) -> list[Array]:
    table = np.bincount(image.ravel(), minlength=256).cumsum() * 255 // image.size
    return [table.astype(np.uint8)[image]]


def stencil_chain(image: Array) -> list[Array]:
    ramp = (1, 2, 3, 4, 5)
    for _ in range(8):
        image = separable(image, ramp, ramp)
    return [image]


def syrk(a: Array, c: Array) -> list[Array]:
    return [np.where(np.tri(len(c), dtype=bool), 1.2 * c + 1.5 * a @ a.T, c)]
