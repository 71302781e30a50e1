from .._native import Until
from .._outcomes import objectives
from .abort_condition import BuiltIn


class Cost(BuiltIn):
    """The best cost is this or lower, in as many objectives as it gives."""

    def __init__(self, cost: float | tuple[float, ...]) -> None:
        super().__init__(Until.cost(objectives(cost)), cost=cost)
