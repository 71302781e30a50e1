"""Optimising a graph changes no element by more than the rounding of its own terms."""

import os

import numpy as np
import pytest

from random_graphs import Network, awkward_images

# For a longer hunt: LOOPWRIGHT_RANDOM_GRAPHS=1000 pytest -k random_graphs
COUNT = int(os.environ.get("LOOPWRIGHT_RANDOM_GRAPHS", "40"))
TOLERANCE = 2e-5


@pytest.mark.parametrize("seed", range(COUNT))
@np.errstate(all="ignore")
def test_the_optimised_plan_agrees_with_the_plain_one(seed):
    random = np.random.default_rng(seed)
    network = Network(random)
    images = awkward_images(random, network.shapes["x"])
    results = zip(images, network.optimised(images.values()), network.plain(images.values()), strict=True)
    for kind, actual, plain in results:
        expected = plain.elements
        is_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        is_near = np.abs(actual - expected) <= TOLERANCE * plain.terms
        # Such an element is so ill-conditioned, or so far beyond f32, that any result is as good as another.
        is_open = ~np.isfinite(plain.terms) & (np.isfinite(expected) | np.isfinite(images[kind]).all())
        wrong = np.argwhere(~(is_same | is_near | is_open))
        assert not wrong.size, (kind, [step.op for step in network.steps.values()], wrong[0], len(wrong))
