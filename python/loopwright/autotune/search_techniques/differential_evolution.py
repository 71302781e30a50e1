from ._built_in import BuiltIn


class DifferentialEvolution(BuiltIn):
    """Breeds a population from the differences of its members."""

    _name = "differential-evolution"
