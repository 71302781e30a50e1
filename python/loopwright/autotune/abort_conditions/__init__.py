"""When tuning ends. Combine conditions with `&` and `|`."""

from .abort_condition import AbortCondition, And, Or
from .cost import Cost
from .duration import Duration
from .evaluations import Evaluations, ValidEvaluations
from .fraction import Fraction, ValidFraction
from .speedup import Speedup

__all__ = [
    "AbortCondition",
    "And",
    "Cost",
    "Duration",
    "Evaluations",
    "Fraction",
    "Or",
    "Speedup",
    "ValidEvaluations",
    "ValidFraction",
]
