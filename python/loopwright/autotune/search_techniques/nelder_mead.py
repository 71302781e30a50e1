from ._built_in import BuiltIn


class NelderMead(BuiltIn):
    """Moves the worst corner of a simplex."""

    _name = "nelder-mead"
