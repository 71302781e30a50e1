from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

version: str

PrecisionFields: TypeAlias = tuple[float, float, float, list[tuple[str, str, float, float, float]]]
TuneFields: TypeAlias = tuple[
    int,
    int,
    float,
    float,
    float,
    bool,
    list[str],
    list[dict[str, str]],
    list[Any],
    PrecisionFields | None,
    str,
]

class Error(RuntimeError): ...

class Options:
    schedule_file: str | PathLike[str]
    max_scratch_bytes: int
    max_code_bytes: int
    variants: bool
    precision: str
    tolerance: float | None
    def add_range(self, name: str, least: int, typical: int, most: int, /) -> None: ...
    def add_value(self, name: str, value: NDArray[Any], /) -> None: ...
    def precision_in_effect(self) -> str: ...
    def __init__(
        self,
        db: str | PathLike[str],
        threads: int,
        target: str,
        shapes: Mapping[str, Sequence[int]],
        dims: Mapping[str, int],
        /,
    ) -> None: ...

class KernelText:
    def __init__(self, text: str, schedule: str, takes_sizes_from_inputs: bool, /) -> None: ...

class TensorInfo:
    @property
    def name(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def shape(self) -> list[int | str]: ...
    @property
    def is_sequence(self) -> bool: ...
    @property
    def is_optional(self) -> bool: ...

class Session:
    def __init__(self, model: str | PathLike[str] | KernelText, options: Options, /) -> None: ...
    @staticmethod
    def from_bytes(model: bytes, options: Options, /) -> Session: ...
    def metadata(self) -> dict[str, Any]: ...
    def tuned_precision(self) -> PrecisionFields | None: ...
    def compilations(self) -> int: ...
    def schedule(self) -> str: ...
    def loops(self) -> str: ...
    def inputs(self) -> list[TensorInfo]: ...
    def outputs(self) -> list[TensorInfo]: ...
    def overridable_initializers(self) -> list[TensorInfo]: ...
    def finish_compiling(self) -> None: ...
    def run(self, inputs: dict[str, Any], /) -> list[Any]: ...
    def run_into(self, inputs: dict[str, Any], outputs: list[Any], /) -> None: ...
    def run_in_place(self, inputs: dict[str, Any], places: dict[str, str], /) -> list[Any]: ...

class Decoder:
    def __init__(self, path: str | PathLike[str], options: Options, context: int, /) -> None: ...
    def step(self, tokens: list[int], /) -> Any: ...
    def generate(self, tokens: list[int], most: int, stop: list[int], /) -> list[int]: ...
    def reset(self) -> None: ...
    def length(self) -> int: ...
    def context(self) -> int: ...

def has_target(name: str, /) -> bool: ...

class DerivationRule:
    def __init__(self, name: str, apply: Callable[[dict[str, Any]], list[str]], /) -> None: ...

class Objective(Enum):
    latency = 0
    speedup = 1

class Goal:
    objective: Objective | Callable[[list[float]], float]
    required_ms: list[float]
    patience: int | None
    cost_model: str | PathLike[str]
    def add_sample(self, arrays: dict[str, NDArray[Any]], /) -> None: ...

class JobRunner:
    def run(self, job: list[bytes], /) -> list[tuple[int, float, float, str]]: ...

class CollectOptions:
    def __init__(
        self,
        target: str,
        threads: int,
        tasks: int,
        programs: int,
        held_out_programs: int,
        max_gflop: float,
        shard: int,
        shards: int,
        seed: int,
        /,
    ) -> None: ...

def describe_hardware(target: str, threads: int, /) -> tuple[str, list[bytes]]: ...
def collect(
    folder: str, options: CollectOptions, progress: Callable[[int, int, int, float], bool], group: object, /
) -> tuple[int, int, int, float, list[str]]: ...
def tune(
    models_and_group: tuple[Sequence[str | PathLike[str]], object],
    options: Options,
    goal: Goal,
    seconds: float | None,
    trials: int | None,
    seed: int,
    progress: Callable[[float, float | None, int, float], bool],
    rules: Sequence[DerivationRule],
    /,
) -> TuneFields: ...
def tune_kernel(
    kernel: KernelText,
    options: Options,
    goal: Goal,
    seconds: float | None,
    trials: int | None,
    seed: int,
    progress: Callable[[float, float | None, int, float], bool],
    rules: Sequence[DerivationRule],
    /,
) -> TuneFields: ...
def write_report(
    model: str | PathLike[str], file: str | PathLike[str], options: Options, /
) -> tuple[float, float, int]: ...
def einsum_text(subscripts: str, operands: Sequence[NDArray[Any]], /) -> str: ...

class SearchLimits:
    def __init__(self, nodes: int, seconds: float, memory_bytes: int, /) -> None: ...

class EGraphSize:
    seconds: float
    nodes: int
    classes: int

class RiseProgram:
    def __init__(self, text: str, dims: dict[str, int], /) -> None: ...
    @staticmethod
    def open(file: str, dims: dict[str, int], /) -> RiseProgram: ...
    def reach(self, sketch: str, limits: SearchLimits, /) -> RewriteStep: ...
    def apply(self, strategy: str, /) -> RewriteStep: ...
    def guides_toward(self, goal: str, /) -> list[str]: ...
    def rewrite(self, limits: SearchLimits, guides: bool, /) -> list[RewriteStep]: ...
    def term(self) -> str: ...
    def type(self) -> str: ...
    def loops(self) -> list[str]: ...
    def kernel(self) -> list[str]: ...

class RewriteStep:
    sketch: str
    stop: str
    unmatched: str
    advice: str
    growth: list[EGraphSize]
    rewrites: dict[str, int]
    seconds: float
    program: RiseProgram | None
