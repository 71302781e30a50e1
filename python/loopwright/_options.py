"""The arguments that compiling and tuning share."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from os import PathLike
from os.path import expanduser

from numpy.typing import ArrayLike

from . import _core
from ._arrays import dense

StrPath = str | PathLike[str]
# A size, or a range: (least, most) or (least, typical, most).
Dims = Mapping[str, int | tuple[int, ...] | list[int]]
Values = Mapping[str, ArrayLike]
Shapes = Mapping[str, Sequence[int]]


def require(name: str, value: object, fits: bool, wanted: str) -> None:
    if not fits:
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def require_named(name: str, value: object, what: str) -> None:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict from names to {what}, not {type(value).__name__}")
    for key in value:
        require(f"each key of {name}", key, isinstance(key, str), "a str")


def integer(name: str, value: object) -> int:
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    return int(value)


def extents(name: str, shape: Sequence[int]) -> list[int]:
    listed = isinstance(shape, Collection) and not isinstance(shape, str | bytes)
    require(name, shape, listed, "a sequence of integers")
    return [integer(f"each size in {name}", size) for size in shape]


def size_range(name: str, sizes: Sequence[int]) -> tuple[int, int, int]:
    if len(sizes) not in (2, 3):
        raise TypeError(f"{name} must be a size, (least, most) or (least, typical, most), not {sizes}")
    least, *typical, most = extents(name, sizes)
    return least, sum(typical), most


def model_path(model: StrPath) -> StrPath:
    if not isinstance(model, str | PathLike):
        raise TypeError(f"a model is given by the path of its file, not as {type(model).__name__}")
    return expanduser(model)


def make_options(
    db: StrPath | None,
    threads: int | None,
    target: str,
    shapes: Shapes | None,
    dims: Dims | None,
    schedule_file: StrPath | None = None,
    max_scratch_bytes: int | None = None,
    max_code_bytes: int | None = None,
    variants: bool = True,
    precision: str = "f32",
    values: Values | None = None,
    tolerance: float | None = None,
) -> _core.Options:
    require("db", db, isinstance(db, str | PathLike | None), "a path")
    require("schedule_file", schedule_file, isinstance(schedule_file, str | PathLike | None), "a path")
    require("target", target, isinstance(target, str), "a str")
    require("variants", variants, isinstance(variants, bool), "True or False")
    require("precision", precision, isinstance(precision, str), "a str")
    shapes = {} if shapes is None else shapes
    dims = {} if dims is None else dims
    require_named("shapes", shapes, "shapes")
    require_named("dims", dims, "sizes")
    options = _core.Options(
        expanduser(db or ""),
        0 if threads is None else integer("threads", threads),
        target,
        {name: extents(f"shapes[{name!r}]", shape) for name, shape in shapes.items()},
        {
            name: integer(f"dims[{name!r}]", size)
            for name, size in dims.items()
            if not isinstance(size, tuple | list)
        },
    )
    for name, size in dims.items():
        if isinstance(size, tuple | list):
            options.add_range(name, *size_range(f"dims[{name!r}]", size))
    require_named("values", values or {}, "numbers or arrays")
    for name, value in (values or {}).items():
        options.add_value(name, dense(name, value))
    options.schedule_file = expanduser(schedule_file or "")
    options.variants = variants
    require("tolerance", tolerance, tolerance is None or isinstance(tolerance, Real), "a number")
    options.tolerance = None if tolerance is None else float(tolerance)
    options.precision = precision
    if options.precision_in_effect() != precision and tolerance is None:
        warnings.warn(
            f"the target {target} is no faster in {precision}, so the model runs in f32", stacklevel=3
        )
    if max_scratch_bytes is not None:
        options.max_scratch_bytes = integer("max_scratch_bytes", max_scratch_bytes)
    if max_code_bytes is not None:
        options.max_code_bytes = integer("max_code_bytes", max_code_bytes)
    return options
