from .._arguments import Time, as_duration
from .._native import Until
from .abort_condition import BuiltIn


class Duration(BuiltIn):
    """A timedelta, or seconds. Generating the space does not count."""

    def __init__(self, duration: Time) -> None:
        limit = as_duration("a Duration", duration)
        super().__init__(Until.duration(limit), duration=limit)
