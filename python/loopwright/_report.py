"""The HTML report."""

from dataclasses import dataclass
from os import PathLike
from os.path import expanduser

from . import _core
from ._options import Dims, Shapes, StrPath, Values, make_options, model_path, require


@dataclass(frozen=True)
class ReportResult:
    """`speedup` is over the default schedules, estimated from the gains in the records."""

    latency_ms: float
    speedup: float
    trials: int


def write_report(
    model: StrPath,
    file: StrPath,
    *,
    db: StrPath | None = None,
    threads: int | None = None,
    dims: Dims | None = None,
    shapes: Shapes | None = None,
    values: Values | None = None,
    target: str = "host",
    schedule_file: StrPath | None = None,
    max_scratch_bytes: int | None = None,
    max_code_bytes: int | None = None,
    variants: bool = True,
    precision: str = "f32",
    tolerance: float | None = None,
) -> ReportResult:
    """Times the model and the machine, and writes one HTML page about them and the records in `db`.

    It refuses to replace a file that holds anything but HTML.
    """
    require("file", file, isinstance(file, str | PathLike), "a path")
    options = make_options(
        db,
        threads,
        target,
        shapes,
        dims,
        schedule_file,
        max_scratch_bytes,
        max_code_bytes,
        variants,
        precision,
        values,
        tolerance,
    )
    return ReportResult(*_core.write_report(model_path(model), expanduser(file), options))
