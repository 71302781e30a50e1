"""Loopwright compiles, tunes and runs tensor programs."""

from . import capi
from ._core import Error
from ._core import version as __version__
from ._decoder import Decoder
from ._einsum import einsum, einsum_text
from ._io_binding import IOBinding
from ._kernel import Kernel, kernel
from ._ort_value import OrtValue
from ._precision import LayerPrecision, TunedPrecision
from ._providers import get_all_providers, get_available_providers, get_device
from ._replace import replace_onnxruntime
from ._report import ReportResult, write_report
from ._rules import DerivationRule, RuleResult, StageInfo
from ._runtime_options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    enable_telemetry_events,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from ._session import InferenceSession, ModelMetadata, NodeArg
from ._tuning import TuneProgress, TuneResult, tune

__all__ = [
    "Decoder",
    "DerivationRule",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "Kernel",
    "LayerPrecision",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "ReportResult",
    "RuleResult",
    "RunOptions",
    "SessionOptions",
    "StageInfo",
    "TuneProgress",
    "TuneResult",
    "TunedPrecision",
    "__version__",
    "capi",
    "disable_telemetry_events",
    "einsum",
    "einsum_text",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "kernel",
    "preload_dlls",
    "replace_onnxruntime",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "tune",
    "write_report",
]
