"""The recurrences and sparse kernels: their inputs, and what they compute in NumPy or SciPy."""

import numpy as np
import scipy.linalg
import scipy.signal
import scipy.sparse
from numpy.random import Generator

from bench.pipelines.references import Array

JACOBI_STEPS = 50


def jacobi2d(start: Array) -> list[Array]:
    grid = start.copy()
    for _ in range(JACOBI_STEPS):
        around = grid[1:-1, :-2] + grid[1:-1, 2:] + grid[:-2, 1:-1] + grid[2:, 1:-1]
        grid[1:-1, 1:-1] = 0.2 * (grid[1:-1, 1:-1] + around)
    return [grid]


def floyd(lengths: Array) -> list[Array]:
    for node in range(len(lengths)):
        lengths = np.minimum(lengths, lengths[:, node, None] + lengths[node])
    return [lengths]


def dominant_diagonal(random: Generator, size: int) -> Array:
    """Elimination then needs no pivoting, and LAPACK does none."""
    return random.random((size, size)) + size * np.eye(size)


def lu(matrix: Array) -> list[Array]:
    return [scipy.linalg.lu_factor(matrix, check_finite=False)[0]]


def nussinov(bases: Array) -> list[Array]:
    pairs = np.zeros((len(bases), len(bases)), np.int32)
    for i in reversed(range(len(bases))):
        for j in range(i + 1, len(bases)):
            closed = pairs[i + 1, j - 1] + (bases[i] + bases[j] == 3) if j > i + 1 else 0
            pairs[i, j] = max(closed, (pairs[i, i:j] + pairs[i + 1 : j + 1, j]).max())
    return [pairs]


def iir_blur(image: Array) -> list[Array]:
    result = image.astype(np.float64)
    for axis in (0, 0, 1, 1):
        first = 0.9 * result.take([0], axis)
        result = np.flip(scipy.signal.lfilter([0.1], [1, -0.9], result, axis, zi=first)[0], axis)
    return [result.astype(np.float32)]


def scan_inputs(random: Generator) -> dict[str, Array]:
    inputs = {
        "X": random.standard_normal((512, 512)),
        "Dt": random.random((512, 512)) / 10,
        "A": -4 * random.random((512, 16)),
        "B": random.standard_normal((512, 16)),
        "C": random.standard_normal((512, 16)),
    }
    return {name: array.astype(np.float32) for name, array in inputs.items()}


def selective_scan(x: Array, dt: Array, a: Array, b: Array, c: Array) -> list[Array]:
    state, y = np.zeros(a.shape), np.empty_like(x)
    for t in range(len(x)):
        state = np.exp(dt[t, :, None].astype(np.float64) * a) * state + np.outer(dt[t] * x[t], b[t])
        y[t] = state @ c[t]
    return [y]


def sparse_inputs(random: Generator) -> dict[str, Array]:
    """A few rows are far longer than the rest, as in a graph of links."""
    rows, entries = 20_000, 320_000
    weights = np.minimum(random.pareto(2.0, rows) + 0.5, 18)
    lengths = random.multinomial(entries, weights / weights.sum())
    return {
        "Ptr": np.concatenate([[0], lengths.cumsum()]).astype(np.int32),
        "Col": random.integers(0, rows, entries, np.int32),
        "Val": random.standard_normal(entries).astype(np.float32),
        "X": random.standard_normal(rows).astype(np.float32),
    }


def spmv_csr(pointers: Array, columns: Array, values: Array, x: Array) -> list[Array]:
    return [scipy.sparse.csr_array((values, columns, pointers), (len(pointers) - 1, len(x))) @ x]


def positive_definite(random: Generator, size: int) -> Array:
    factor = random.random((size, size))
    return np.asarray(factor @ factor.T + size * np.eye(size))


def cholesky(matrix: Array) -> list[Array]:
    # The transpose of a symmetric matrix is the same one, in the order that LAPACK wants.
    return [scipy.linalg.cholesky(matrix.T, check_finite=False).T]


def trisolve(upper: Array, right_side: Array) -> list[Array]:
    return [scipy.linalg.solve_triangular(upper, right_side, check_finite=False)]


def viterbi(start: Array, move: Array, emit: Array) -> list[Array]:
    scores = [emit[0] + start]
    for row in emit[1:]:
        scores.append(row + (scores[-1][:, None] + move).max(0))
    path = [scores[-1].argmax()]
    for row in scores[-2::-1]:
        path.append((row + move[:, path[-1]]).argmax())
    return [np.array(path[::-1], np.int32)]


def rnn(x: Array, u: Array, w: Array) -> list[Array]:
    states = x @ u.T
    state = np.zeros_like(states[0])
    for t in range(len(states)):
        state = states[t] = np.tanh(states[t] + w @ state)
    return [states]


def edit_distance(a: Array, b: Array) -> list[Array]:
    steps = np.arange(len(b) + 1)
    row = steps
    for i, letter in enumerate(a, 1):
        row = np.concatenate([[i], np.minimum(row[1:] + 1, row[:-1] + (b != letter))])
        row = np.minimum.accumulate(row - steps) + steps
    return [np.array(row[-1], np.int32)]
