"""The arguments that compiling and tuning share."""

from collections.abc import Mapping, Sequence
from os import PathLike

from . import _core

StrPath = str | PathLike[str]
Dims = Mapping[str, int]
Shapes = Mapping[str, Sequence[int]]


def model_path(model: StrPath) -> StrPath:
    if not isinstance(model, str | PathLike):
        raise TypeError(f"a model is given by the path of its file, not as {type(model).__name__}")
    return model


def make_options(
    db: StrPath | None, threads: int | None, target: str, shapes: Shapes | None, dims: Dims | None
) -> _core.Options:
    return _core.Options(db or "", threads or 0, target, dict(shapes or {}), dict(dims or {}))
