from .._native import Until
from .abort_condition import BuiltIn


class Fraction(BuiltIn):
    """This share of the space has been measured."""

    def __init__(self, fraction: float) -> None:
        super().__init__(Until.fraction(float(fraction)), fraction=fraction)


class ValidFraction(BuiltIn):
    """This share of the space has got a cost."""

    def __init__(self, fraction: float) -> None:
        super().__init__(Until.valid_fraction(float(fraction)), fraction=fraction)
