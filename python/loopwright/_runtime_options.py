"""What scripts for ONNX Runtime set up before they make a session."""

from dataclasses import dataclass, field
from enum import IntEnum

from ._ort_value import OrtValue


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True)
class SessionOptions:
    """`intra_op_num_threads`, the dimensions and the initializers count. The rest steer only ONNX Runtime."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    use_per_session_threads: bool = True
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = ""
    optimized_model_filepath: str = ""
    _dims: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _values: dict[str, OrtValue] = field(default_factory=dict, init=False, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        self._dims[name] = size

    def add_initializer(self, name: str, value: OrtValue, /) -> None:
        self._values[name] = value

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        return self._entries[key]


@dataclass(slots=True)
class RunOptions:
    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        return self._entries[key]


def disable_telemetry_events() -> None:
    """Loopwright sends nothing."""


def enable_telemetry_events() -> None:
    """Loopwright sends nothing."""


def preload_dlls(*args: object, **kwargs: object) -> None:
    """Loopwright loads a GPU's libraries when it first needs them."""


def set_default_logger_verbosity(verbosity: int, /) -> None:
    """Loopwright logs nothing."""


def set_default_logger_severity(severity: int, /) -> None:
    """Loopwright logs nothing."""
