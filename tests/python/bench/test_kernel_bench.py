import subprocess
import sys

import numpy as np
import pytest

import loopwright as lw
from bench import ROOT
from bench.common import paired
from bench.kernels import compare, peers

STENCIL = (compare.FOLDER / "gauss_seidel.lw").read_text()
SMALL_SIZES = {
    "transpose": ({"N": 75}, [(75, 75)]),
    "blur": ({"H": 50, "W": 71}, [(50, 71)]),
    "distances": ({"M": 21, "N": 35, "K": 19}, [(21, 19), (35, 19)]),
    "min_plus": ({"N": 43}, [(43, 43), (43, 43)]),
    "contraction": ({"L": 5, "S": 4}, [(5, 5, 5, 4), (4, 4, 5, 4)]),
}


def gauss_seidel(x, sweeps):
    u = x.astype(np.float64)
    for _ in range(sweeps):
        for i in range(1, len(u) - 1):
            for j in range(1, len(u) - 1):
                u[i, j] = (u[i, j] + u[i, j + 1] + u[i + 1, j] + u[i - 1, j] + u[i, j - 1]) / 5
    return u


@pytest.mark.parametrize("loop", ["U.t", "U.i", "U.j"])
def test_gauss_seidel_is_refused_threads_as_written(loop):
    with pytest.raises(lw.Error, match=rf"parallel {loop}.*U\[t, i, j\] reads U\["):
        lw.kernel(STENCIL, schedule=f"parallel {loop}", dims={"T": 5, "N": 20})


def test_gauss_seidel_is_refused_tiles_without_the_skew():
    wavefront = (compare.FOLDER / "gauss_seidel_wavefront.schedule").read_text()
    with pytest.raises(lw.Error, match="out of order"):
        lw.kernel(STENCIL, schedule=wavefront.replace("skew U.i", "# skew U.i"), dims={"T": 9, "N": 70})


@pytest.mark.parametrize("name", ["serial", "wavefront"])
@pytest.mark.parametrize(("sweeps", "size"), [(1, 3), (18, 75)])
def test_gauss_seidel_is_right(name, sweeps, size):
    schedule = (compare.FOLDER / f"gauss_seidel_{name}.schedule").read_text()
    f = lw.kernel(STENCIL, schedule=schedule, dims={"T": sweeps, "N": size}, threads=2)
    if size > 3:
        assert ("parallel" in f.loops) == (name == "wavefront")
    x = np.random.default_rng(0).standard_normal((size, size), np.float32)
    np.testing.assert_allclose(f(x), gauss_seidel(x, sweeps), atol=1e-5)


@pytest.mark.parametrize("name", peers.NUMPY)
def test_each_kernel_matches_numpy(name):
    dims, shapes = SMALL_SIZES[name]
    random = np.random.default_rng(0)
    inputs = [random.standard_normal(shape, np.float32) for shape in shapes]
    f = lw.kernel((compare.FOLDER / f"{name}.lw").read_text(), dims=dims, threads=2)
    assert paired.relative_error([f(*inputs)], [peers.NUMPY[name](*inputs)]) < 1e-5


def test_ratios_are_over_the_faster_peer_within_each_round():
    def results(*times):
        return [paired.Result("", 0, 0, latencies_ms=latencies) for latencies in times]

    text = compare.table(
        {"a": results([9, 9, 9], [2, 8, 6], [2, 4, 2]), "b": results([8, 8, 8], [9, 9, 9], [1, 1, 1])}
    )
    ratios = [line.split("|")[5].strip() for line in text.splitlines()[2:]]
    assert ratios == ["2.00x (1.00-3.00)", "8.00x (8.00-8.00)", "4.00x"]


def test_the_benchmark_runs():
    command = [sys.executable, "-m", "bench.kernels", "--kernels", "blur", "--rounds", "1", "--block", "0"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "| blur " in result.stdout
