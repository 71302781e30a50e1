"""Loopwright compiles, tunes and runs tensor programs."""

from ._core import Error
from ._core import version as __version__
from ._einsum import einsum, einsum_text
from ._kernel import Kernel, kernel
from ._report import ReportResult, write_report
from ._rules import DerivationRule, RuleResult, StageInfo
from ._session import InferenceSession, NodeArg
from ._tuning import TuneProgress, TuneResult, tune

__all__ = [
    "DerivationRule",
    "Error",
    "InferenceSession",
    "Kernel",
    "NodeArg",
    "ReportResult",
    "RuleResult",
    "StageInfo",
    "TuneProgress",
    "TuneResult",
    "__version__",
    "einsum",
    "einsum_text",
    "kernel",
    "tune",
    "write_report",
]
