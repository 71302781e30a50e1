"""What tuning within a tolerance takes and gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from numpy.typing import ArrayLike

from . import _core
from ._arrays import dense
from ._options import require, require_named

Samples = Iterable[Mapping[str, ArrayLike]]


@dataclass(frozen=True)
class LayerPrecision:
    """One convolution or matrix product. `error` estimates what it alone adds to the outputs' error."""

    name: str
    format: str
    f32_ms: float
    ms: float
    error: float


@dataclass(frozen=True)
class TunedPrecision:
    """`error` is the largest relative L2 error of a float output on a sample, and `speedup` is over f32."""

    tolerance: float
    error: float
    speedup: float
    layers: list[LayerPrecision]


def precision_from(fields: "_core.PrecisionFields | None") -> TunedPrecision | None:
    if fields is None:
        return None
    tolerance, error, speedup, layers = fields
    return TunedPrecision(tolerance, error, speedup, [LayerPrecision(*layer) for layer in layers])


def add_samples(goal: _core.Goal, samples: Samples) -> None:
    are_several = isinstance(samples, Iterable) and not isinstance(samples, Mapping | str)
    require("samples", samples, are_several, "a list of feeds, each as `run` takes it")
    for sample in samples:
        require_named("each of samples", sample, "arrays")
        goal.add_sample({name: dense(name, value) for name, value in sample.items()})
