"""Loopwright compiles, tunes and runs tensor programs."""

from ._core import Error
from ._core import version as __version__
from ._einsum import einsum, einsum_text
from ._kernel import Kernel, kernel
from ._report import ReportResult, write_report
from ._rules import DerivationRule, RuleResult, StageInfo
from ._runtime_options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from ._session import InferenceSession, ModelMetadata, NodeArg
from ._tuning import TuneProgress, TuneResult, tune

__all__ = [
    "DerivationRule",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Kernel",
    "ModelMetadata",
    "NodeArg",
    "ReportResult",
    "RuleResult",
    "RunOptions",
    "SessionOptions",
    "StageInfo",
    "TuneProgress",
    "TuneResult",
    "__version__",
    "einsum",
    "einsum_text",
    "get_available_providers",
    "get_device",
    "kernel",
    "set_default_logger_severity",
    "tune",
    "write_report",
]
