from ._built_in import BuiltIn


class Torczon(BuiltIn):
    """Reflects, expands and contracts a whole simplex about its best corner."""

    _name = "torczon"
