from .._arguments import Time, as_count, as_duration
from .._native import Until
from .abort_condition import BuiltIn


class Speedup(BuiltIn):
    """The last window has lowered the cost by less than the factor `speedup`."""

    def __init__(
        self,
        speedup: float,
        time: Time | None = None,
        evaluations: int | None = None,
        valid_evaluations: int | None = None,
    ) -> None:
        if sum(window is not None for window in (time, evaluations, valid_evaluations)) != 1:
            raise ValueError("Speedup needs exactly one window: time, evaluations or valid_evaluations")
        factor = float(speedup)
        if time is not None:
            window = as_duration("time", time)
            super().__init__(Until.speedup_over_time(factor, window), speedup=speedup, time=window)
        elif evaluations is not None:
            until = Until.speedup_over_evaluations(factor, as_count("evaluations", evaluations, 1))
            super().__init__(until, speedup=speedup, evaluations=evaluations)
        else:
            count = as_count("valid_evaluations", valid_evaluations, 1)
            until = Until.speedup_over_valid_evaluations(factor, count)
            super().__init__(until, speedup=speedup, valid_evaluations=valid_evaluations)
